// Package tunnel makes SSH's forwarded channels behave like the connections
// and listeners of package net, and joins them to real ones.
package tunnel

import (
	"cmp"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/ssh/readbuf"
)

// linger is how long a closed connection keeps trying to send its last write.
const linger = 30 * time.Second

// A Stream is a connection that can close its sending half.
type Stream interface {
	net.Conn
	CloseWrite() error
}

// A bare stream has no deadlines, and its Close interrupts no call. A channel
// ends in the same way whether its peer closed it or the link died, so lost is
// asked which.
type bare struct {
	Stream
	lost func() error
}

func (b bare) Read(p []byte) (int, error) {
	n, err := b.Stream.Read(p)
	if err != nil {
		err = cmp.Or(b.lost(), err)
	}
	return n, err
}

// Close does not wait, as a dead link could hold it up.
func (b bare) Close() error {
	go func() { _ = b.Stream.Close() }()
	return nil
}

// A conn gives deadlines to a stream that has none. Each direction passes
// through a [net.Pipe], so a call that gives up leaves the stream in step.
type conn struct {
	stream       bare
	in, inPump   net.Conn
	out, outPump net.Conn

	firstUse       sync.Once             // starts the pumps, or gives the stream away
	received, sent atomic.Pointer[error] // why that direction's pump stopped
	drained        chan struct{}         // closed when nothing more will be sent
	closed         atomic.Bool
}

// WithDeadlines returns stream with working deadlines and a Close that
// interrupts its calls. An error from lost replaces [io.EOF].
func WithDeadlines(stream Stream, lost func() error) Stream {
	c := &conn{stream: bare{stream, lost}, drained: make(chan struct{})}
	c.in, c.inPump = net.Pipe()
	c.out, c.outPump = net.Pipe()
	return c
}

func (c *conn) startPumps() {
	go func() {
		err := pump(c.inPump, c.stream)
		c.received.Store(&err)
		_ = c.inPump.Close()
	}()
	go func() {
		defer close(c.drained)
		if pump(c.stream, c.outPump) == nil {
			_ = c.stream.CloseWrite() // if this fails, so does the next Read
		} else if cause := c.stream.lost(); cause != nil {
			c.sent.Store(&cause)
		}
		_ = c.outPump.Close()
	}()
}

// withoutPipes returns the stream of a conn that has not been used, and any other
// connection as it is. That spares a relay two copies of each byte.
func withoutPipes(connection net.Conn) net.Conn {
	if c, ok := connection.(*conn); ok {
		c.firstUse.Do(func() {
			connection = c.stream
			close(c.drained)
		})
	}
	return connection
}

// pump is [io.Copy] with a buffer that grows with the traffic.
func pump(dst io.Writer, src io.Reader) error {
	for buffer := readbuf.First(); ; {
		n, err := src.Read(buffer)
		if n > 0 {
			if _, err := dst.Write(buffer[:n]); err != nil {
				return err
			}
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		buffer = readbuf.Next(buffer, n)
	}
}

func (c *conn) Read(p []byte) (int, error) {
	c.firstUse.Do(c.startPumps)
	n, err := c.in.Read(p)
	return n, c.explain("read", err, c.received.Load())
}

func (c *conn) Write(p []byte) (int, error) {
	c.firstUse.Do(c.startPumps)
	n, err := c.out.Write(p)
	return n, c.explain("write", err, c.sent.Load())
}

// explain turns a pipe's error into the one that a socket would give.
func (c *conn) explain(op string, err error, cause *error) error {
	switch {
	case err == nil:
		return nil
	case c.closed.Load():
		err = net.ErrClosed
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = os.ErrDeadlineExceeded
	case cause != nil && *cause != nil:
		err = *cause
	case errors.Is(err, io.EOF):
		return io.EOF
	}
	return &net.OpError{Op: op, Net: c.RemoteAddr().Network(), Addr: c.RemoteAddr(), Err: err}
}

// CloseWrite tells the peer, after all that was written, that no more will come.
func (c *conn) CloseWrite() error {
	c.firstUse.Do(c.startPumps)
	return c.out.Close()
}

// Close does not wait, and as on a socket, what was written is still sent.
func (c *conn) Close() error {
	if c.closed.Swap(true) {
		return net.ErrClosed
	}
	c.firstUse.Do(c.startPumps)
	_, _ = c.in.Close(), c.out.Close()
	go func() {
		select {
		case <-c.drained:
		case <-time.After(linger):
		}
		_ = c.stream.Stream.Close()
	}()
	return nil
}

func (c *conn) LocalAddr() net.Addr  { return c.stream.LocalAddr() }
func (c *conn) RemoteAddr() net.Addr { return c.stream.RemoteAddr() }

func (c *conn) SetDeadline(t time.Time) error      { return c.setDeadline(t, c.in, c.out) }
func (c *conn) SetReadDeadline(t time.Time) error  { return c.setDeadline(t, c.in) }
func (c *conn) SetWriteDeadline(t time.Time) error { return c.setDeadline(t, c.out) }

func (c *conn) setDeadline(t time.Time, pipes ...net.Conn) error {
	if c.closed.Load() {
		return net.ErrClosed
	}
	c.firstUse.Do(c.startPumps)
	for _, pipe := range pipes {
		_ = pipe.SetDeadline(t) // refused once its direction has ended, where no call can wait
	}
	return nil
}
