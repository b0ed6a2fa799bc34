package targethost

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strconv"

	"github.com/hostlink-sdk/hostlink/internal/ssh/handshake"
	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
	"github.com/hostlink-sdk/hostlink/internal/ssh/tunnel"
	"github.com/hostlink-sdk/hostlink/targethost/linkevent"
)

// Listen has the server listen at address. The network is "tcp" or "unix". As in
// package net, an address with no host means every interface, where the server
// allows that; port 0 picks a free one, which Addr gives.
//
// The listener outlives ctx. After the link is lost it reconnects by itself and
// listens at the same address again, while Accept waits. Accept fails only when
// the listener or the link is closed, or the server's key or the sign-in is
// refused. Connections are as those of [Link.DialContext], and each start of
// listening is a [linkevent.Forward] event.
func (l *Link) Listen(ctx context.Context, network, address string) (net.Listener, error) {
	if err := checkEndpoint(network, address); err != nil {
		return nil, err
	}
	port := &serverPort{link: l, network: network, address: address}
	listener, err := tunnel.Listen(ctx, tunnel.Source{Open: port.open, Final: isFinal})
	if err != nil {
		return nil, err
	}
	return &linkListener{Listener: listener, forget: l.onClose(func() { _ = listener.Close() })}, nil
}

type linkListener struct {
	net.Listener
	forget func()
}

func (l *linkListener) Close() error {
	defer l.forget()
	return l.Listener.Close()
}

// A serverPort is one address on the server, through the link's connections.
type serverPort struct {
	link             *Link
	network, address string
	opened           bool
}

func (p *serverPort) open(ctx context.Context) (net.Listener, error) {
	main, err := p.link.pool.Main(ctx)
	if err != nil {
		return nil, err
	}
	if p.opened {
		p.removeSocket(ctx)
	}
	listener, err := tunnel.ListenOnce(ctx, main, p.network, p.address, p.removeSocket)
	if err != nil {
		if p.opened && errors.Is(err, ErrPermissionDenied) {
			p.knock(ctx, main)
		}
		return nil, err
	}
	if tcp, ok := listener.Addr().(*net.TCPAddr); ok {
		host, _, _ := net.SplitHostPort(p.address) // checked by Listen
		p.address = net.JoinHostPort(host, strconv.Itoa(tcp.Port))
	}
	p.opened = true
	p.link.observe(linkevent.Forward, "from "+p.network+" "+p.address)
	return listener, nil
}

// knock connects to the port, which the server may hold for a dead connection for
// hours. Passing the news down that connection is how it finds out.
func (p *serverPort) knock(ctx context.Context, main *handshake.Conn) {
	host, port, err := net.SplitHostPort(p.address)
	if p.network == "unix" || err != nil {
		return
	}
	if conn, err := tunnel.Dial(ctx, main, p.network, net.JoinHostPort(cmp.Or(host, "localhost"), port)); err == nil {
		_ = conn.Close()
	}
}

// removeSocket deletes the file that OpenSSH leaves, and then refuses to reuse.
// Where the account cannot, the next attempt to listen says that it is in the way.
func (p *serverPort) removeSocket(ctx context.Context) {
	if p.network == "unix" {
		path := remote.Quote(p.address)
		_, _ = p.link.commands.Report(ctx, "[ -S "+path+" ]&&rm -f -- "+path)
	}
}

// isFinal reports whether connecting again would meet the same refusal.
func isFinal(err error) bool {
	for _, passing := range []error{ErrLinkLost, ErrUnreachable, ErrPermissionDenied} {
		if errors.Is(err, passing) {
			return false
		}
	}
	return true
}
