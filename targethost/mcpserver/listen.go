package mcpserver

import (
	"crypto/rand"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/mask"
)

// An Endpoint is where an agent on this computer reaches a [Server].
type Endpoint struct {
	URL   string
	Token mask.Secret // to be sent as a bearer token

	server *Server
	http   *http.Server
	ended  chan struct{}
}

// Listen serves streamable HTTP on a free loopback port, behind a new token,
// until the endpoint is closed.
func (s *Server) Listen() (*Endpoint, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fault.Failed.Errorf("the tools cannot be served: %w", err).
			Next("Check that the loopback interface is up")
	}
	e := &Endpoint{
		URL:    "http://" + listener.Addr().String() + "/mcp",
		Token:  mask.NewSecret("token", rand.Text()),
		server: s,
		ended:  make(chan struct{}),
	}
	e.http = &http.Server{
		Handler:           RequireToken(e.Token.Reveal(), s),
		ReadHeaderTimeout: 10 * time.Second,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	go func() {
		defer close(e.ended)
		_ = e.http.Serve(listener) // it outlasts passing failures, and ends with Close
	}()
	return e, nil
}

// Close drops the endpoint's connections, and closes its server.
func (e *Endpoint) Close() error {
	err := errors.Join(e.http.Close(), e.server.Close())
	<-e.ended
	return err
}
