package tunnel

import (
	"context"
	"errors"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/wait"
)

// Join carries each connection that listener accepts to one from dial, until
// ctx ends or the listener fails. It then closes the listener and every
// connection, and returns the listener's error, or nil if ctx ended it.
func Join(ctx context.Context, listener net.Listener, dial func(context.Context) (net.Conn, error)) error {
	var carriers sync.WaitGroup
	defer carriers.Wait()
	defer listener.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = listener.Close() })

	for ctx.Err() == nil {
		near, err := listener.Accept()
		switch {
		case err == nil:
			carriers.Go(func() { carry(ctx, near, dial) })
		case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
			wait.For(ctx, 100*time.Millisecond) // a burst of clients must not end the forward
		case ctx.Err() == nil:
			return err
		}
	}
	return nil
}

func carry(ctx context.Context, near net.Conn, dial func(context.Context) (net.Conn, error)) {
	far, err := dial(ctx)
	if err != nil {
		abort(near)
		return
	}
	near, far = withoutPipes(near), withoutPipes(far)
	// A relay that is left behind ends with its channel, at the latest with the link.
	clean := make(chan bool, 2)
	go func() { clean <- relay(near, far) }()
	go func() { clean <- relay(far, near) }()
	for range 2 {
		select {
		case ok := <-clean:
			if ok {
				continue
			}
		case <-ctx.Done():
		}
		abort(near)
		abort(far)
		return
	}
	_, _ = near.Close(), far.Close()
}

// relay copies one direction to its end, and reports whether src ended cleanly.
func relay(dst, src net.Conn) bool {
	source := &watched{Conn: src}
	if pump(dst, source) != nil {
		// When only dst has stopped listening, its answer may still be on its way.
		return !source.failed
	}
	if half, ok := dst.(Stream); ok {
		_ = half.CloseWrite() // if this fails, so does the other direction
	} else {
		_ = dst.Close()
	}
	return true
}

// A watched connection remembers whether its last Read failed.
type watched struct {
	net.Conn
	failed bool
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	w.failed = err != nil
	return n, err
}

// abort closes conn, with a reset where it can, so that its peer does not take
// a cut stream for a whole one.
func abort(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}
