//go:build linux

package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"time"
)

// forwarded times one request, on a new connection, through "hostlink forward"
// and through ssh. The flag is -L or -R. Web server and client are both in this
// process, each with its sockets on its own side of the link.
func forwarded(flag string, size int) sides {
	r, entrance, exit := route{}, onClient, onServer
	if flag == "-R" {
		entrance, exit = exit, entrance
	}
	return func(s *scene) []side {
		body := s.bytes(random, size)
		site := s.serve(listen(exit), body)
		client := clientAt(entrance)
		through := func(name string, argv func(spec string) []string) side {
			address := freeAddress(entrance)
			url := "http://" + address
			s.background(command(s.ctx, argv(address+":"+site)...))
			s.await(func() { s.fetch(client, http.MethodHead, url, "") })
			return timed(name, func() step {
				return step{func() { s.fetch(client, http.MethodGet, url, body) }, func() {}} // fetch compares as it reads
			})
		}
		return []side{
			through("", func(spec string) []string { return s.hostlink("forward", r, "--run-dir", s.fresh(s.local), flag, spec) }),
			through("`ssh "+flag+"`", func(spec string) []string { return openSSH{route: r}.with("ssh", "-N", flag, spec, r.host()) }),
		}
	}
}

// A place runs a function in the client's network or in the server's.
type place func(func())

func onClient(f func()) { f() }

func freeAddress(at place) string {
	listener := listen(at)
	defer listener.Close()
	return listener.Addr().String()
}

func listen(at place) (listener net.Listener) {
	at(func() { listener = must(net.Listen("tcp", "127.0.0.1:0")) })
	return listener
}

func clientAt(at place) *http.Client {
	dial := func(ctx context.Context, network, address string) (conn net.Conn, err error) {
		err = attempt(func() { at(func() { conn = must(new(net.Dialer).DialContext(ctx, network, address)) }) })
		return conn, err
	}
	return &http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}
}

// serve answers every GET with body until the row ends, and returns its address.
func (s *scene) serve(listener net.Listener, body string) string {
	data := []byte(body)
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(data) // the client notices a failure
	})}
	go func() { _ = server.Serve(listener) }() // Close ends it
	s.cleanup(func() { check(server.Close()) })
	return listener.Addr().String()
}

func (s *scene) fetch(client *http.Client, method, url, want string) {
	response, err := client.Do(must(http.NewRequestWithContext(s.ctx, method, url, nil)))
	check(err)
	defer response.Body.Close()
	rest := expected(want)
	must(io.Copy(&rest, response.Body))
	expectSame("", string(rest))
}

// expected is the rest of what a stream must hold.
type expected string

func (e *expected) Write(p []byte) (int, error) {
	expect(len(p) <= len(*e) && string(p) == string((*e)[:len(p)]), "wrong bytes, %d before the end", len(*e))
	*e = (*e)[len(p):]
	return len(p), nil
}
