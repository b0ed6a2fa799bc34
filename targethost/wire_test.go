package targethost_test

import (
	"context"
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/hostlink-sdk/hostlink/targethost"
)

// A tappedWire is a link's connection that can die without a word to the server,
// as in a long outage.
type tappedWire struct {
	net.Conn
	near      net.Conn
	abandoned atomic.Bool
}

// abandon ends the link's side. The server learns of it only by sending something.
func (w *tappedWire) abandon() {
	w.abandoned.Store(true)
	_ = w.near.Close()
}

func (w *tappedWire) carry(dst, src net.Conn) {
	_, _ = io.Copy(dst, src)
	if src == w.Conn || !w.abandoned.Load() {
		_, _ = dst.Close(), src.Close()
	}
}

// tapWires has config's link send each connection that it makes.
func tapWires(t *testing.T, config *targethost.Config) chan *tappedWire {
	t.Helper()
	wires, dial := make(chan *tappedWire, 100), config.Dial
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		far, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		conn, near := net.Pipe()
		w := &tappedWire{Conn: far, near: near}
		t.Cleanup(func() { _ = far.Close() })
		go w.carry(far, near)
		go w.carry(near, far)
		wires <- w
		return conn, nil
	}
	return wires
}
