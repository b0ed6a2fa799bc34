package tunnel

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/wait"
)

const (
	backlog    = 128
	firstRetry = 100 * time.Millisecond
	lastRetry  = 5 * time.Second
)

// A Source opens a listener on the server, first and after each loss of the link.
type Source struct {
	// Open starts to listen. Its listener's Accept fails when the link is lost,
	// and its Close returns within a limit.
	Open func(context.Context) (net.Listener, error)
	// Final reports whether an error of Open is one that waiting cannot mend.
	Final func(error) bool
}

// A listener outlives the SSH connections that it listens through.
type listener struct {
	addr     net.Addr
	accepted chan net.Conn
	life     context.Context // its cause is what Accept returns
	end      context.CancelCauseFunc
	stopped  chan struct{}
}

// Listen opens source within ctx, and again whenever it is lost, until the
// listener is closed.
func Listen(ctx context.Context, source Source) (net.Listener, error) {
	first, err := source.Open(ctx)
	if err != nil {
		return nil, err
	}
	l := &listener{addr: first.Addr(), accepted: make(chan net.Conn, backlog), stopped: make(chan struct{})}
	l.life, l.end = context.WithCancelCause(context.WithoutCancel(ctx))
	go func() {
		defer close(l.stopped)
		for current := first; current != nil; current = l.reopen(source) {
			l.serve(current)
		}
		close(l.accepted)
		for conn := range l.accepted {
			_ = conn.Close()
		}
	}()
	return l, nil
}

// serve accepts without pause, because x/crypto stops the whole SSH connection
// for a forwarded channel that nobody takes.
func (l *listener) serve(current net.Listener) {
	ended, closed := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(closed)
		select {
		case <-l.life.Done():
		case <-ended:
		}
		_ = current.Close()
	}()
	for {
		conn, err := current.Accept()
		if err != nil {
			close(ended)
			<-closed
			return
		}
		select {
		case l.accepted <- conn:
		default:
			_ = conn.Close()
		}
	}
}

// reopen returns nil when the listener's life is over. A refusal is tried
// again: the server holds the port until it learns that the old link is dead.
func (l *listener) reopen(source Source) net.Listener {
	for delay := firstRetry; ; delay = min(2*delay, lastRetry) {
		if !wait.For(l.life, delay) {
			return nil
		}
		next, err := source.Open(l.life)
		if err == nil {
			return next
		}
		if source.Final(err) {
			l.end(err)
		}
	}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn, ok := <-l.accepted:
		if ok {
			return conn, nil
		}
	case <-l.life.Done():
	}
	err := context.Cause(l.life)
	if errors.Is(err, context.Canceled) {
		err = net.ErrClosed
	}
	return nil, &net.OpError{Op: "accept", Net: l.addr.Network(), Addr: l.addr, Err: err}
}

func (l *listener) Close() error {
	l.end(nil)
	<-l.stopped
	return nil
}

func (l *listener) Addr() net.Addr { return l.addr }
