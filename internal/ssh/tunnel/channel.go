package tunnel

import (
	"context"
	"errors"
	"net"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/handshake"
)

const (
	openLimit  = 30 * time.Second
	closeLimit = 5 * time.Second
)

// Dial has the server behind client connect to address.
func Dial(ctx context.Context, client *handshake.Conn, network, address string) (net.Conn, error) {
	limited, cancel := context.WithTimeout(ctx, openLimit)
	defer cancel()
	conn, err := client.DialContext(limited, network, address)
	refusal, refused := errors.AsType[*ssh.OpenChannelError](err)
	switch {
	case err == nil:
		return adopt(client, conn), nil
	case refused && refusal.Reason == ssh.ConnectionFailed:
		return nil, fault.Unreachable.Errorf("the server could not connect to %s: %.200s", address, refusal.Message).
			Next("Check that something listens there")
	case refused && refusal.Reason == ssh.UnknownChannelType:
		return nil, fault.Unsupported.Errorf("the server cannot forward to a %s address", network).
			Next("Forward to a TCP port instead")
	case refused:
		return nil, fault.PermissionDenied.
			Errorf("the server refused to forward to %s: %.200s", address, refusal.Message).
			Next("Check its AllowTcpForwarding and PermitOpen, and the key's options")
	case ctx.Err() != nil:
		return nil, fault.From(ctx.Err())
	case limited.Err() != nil:
		return nil, fault.Unreachable.Errorf("the server did not reach %s within %s", address, openLimit).
			Next("Check its firewall")
	}
	return nil, errLost()
}

func adopt(client *handshake.Conn, conn net.Conn) net.Conn {
	return WithDeadlines(conn.(Stream), func() error { // x/crypto's connections are channels
		if client.Broken() {
			return errLost()
		}
		return nil
	})
}

func errLost() error {
	return fault.LinkLost.Errorf("the link was lost, and the forwarded connection with it").Next("Connect again")
}

// ListenOnce has the server listen at address for as long as client lasts.
// Closing the listener calls tidy, if the server is still there.
func ListenOnce(
	ctx context.Context, client *handshake.Conn, network, address string, tidy func(context.Context),
) (net.Listener, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, openLimit,
		fault.Unreachable.Errorf("the server did not answer the request to listen at %s within %s", address, openLimit).
			Next("Check its load, and try again"))
	defer cancel()
	opened, failed := make(chan net.Listener), make(chan struct{})
	go func() { // x/crypto takes no context here; the end of the connection ends this
		inner, err := client.Listen(network, address)
		if err != nil {
			close(failed) // the protocol gives no reason
			return
		}
		listener := &channelListener{Listener: inner, client: client, tidy: tidy}
		select {
		case opened <- listener:
		case <-ctx.Done():
			_ = listener.Close()
		}
	}()
	select {
	case listener := <-opened:
		return listener, nil
	case <-ctx.Done():
		return nil, fault.From(context.Cause(ctx))
	case <-failed:
	}
	if client.Broken() {
		return nil, errLost()
	}
	return nil, fault.PermissionDenied.Errorf("the server refused to listen at %s", address).
		Next("Check that the address is free and open to this account, and that the server allows such forwards")
}

type channelListener struct {
	net.Listener
	client *handshake.Conn
	tidy   func(context.Context)
}

func (l *channelListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return adopt(l.client, conn), nil
}

func (l *channelListener) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeLimit)
	defer cancel()
	go func() {
		defer cancel()
		if l.Listener.Close() == nil {
			l.tidy(ctx)
		}
	}()
	<-ctx.Done()
	return nil
}
