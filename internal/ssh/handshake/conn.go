package handshake

import (
	"bufio"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

// A Conn is a connection that is signed in.
type Conn struct {
	*ssh.Client

	// Method is how the server let us in.
	Method string

	// NeedsTouch is set when each sign-in asks a person to touch a security key.
	NeedsTouch bool

	// Prompted is set when a person answered a question, such as for a one-time code,
	// or may have visited a link in the banner or approved a push.
	Prompted bool

	// Weak lists the weak algorithms that are in use.
	Weak []string

	wire *wire
}

// NeedsPerson reports whether another sign-in would trouble a person.
func (c *Conn) NeedsPerson() bool { return c.NeedsTouch || c.Prompted }

// Received counts the bytes that came from the server. While it grows, the
// server is alive.
func (c *Conn) Received() int64 { return c.wire.received.Load() }

// Broken reports whether the transport has failed. That is known before the
// channels end, so it tells their loss from a clean end.
func (c *Conn) Broken() bool { return c.wire.broken.Load() }

// RanSession notes that the server has run a command or a shell.
func (c *Conn) RanSession() { c.wire.ranSession.Store(true) }

// Until its first command OpenSSH leaves Nagle's algorithm on, and holds a small
// packet back until the last is acknowledged, which Linux puts off for 40 ms.
const (
	// openingBytes covers the handshake, whose packets are acknowledged at once.
	openingBytes = 16 << 10
	// ackDelay is for a connection that goes on with forwards alone. Most of its
	// acknowledgements ride on an answer before then, and cost no packet.
	ackDelay = time.Millisecond
)

// wire is the transport under a Conn.
type wire struct {
	net.Conn
	in                 *bufio.Reader
	received, writes   atomic.Int64
	broken             atomic.Bool
	ranSession, ackDue atomic.Bool
}

// newWire reads ahead by several packets. The library alone would take two
// system calls for each.
func newWire(transport net.Conn) *wire {
	return &wire{Conn: transport, in: bufio.NewReaderSize(transport, 256<<10)}
}

func (w *wire) Read(p []byte) (int, error) {
	if w.received.Load() < openingBytes {
		acknowledgeAtOnce(w.Conn)
	}
	n, err := w.in.Read(p)
	if !w.ranSession.Load() && w.ackDue.CompareAndSwap(false, true) {
		time.AfterFunc(ackDelay, func() {
			w.ackDue.Store(false)
			acknowledgeAtOnce(w.Conn)
		})
	}
	w.received.Add(int64(n))
	return n, w.note(err)
}

func (w *wire) Write(p []byte) (int, error) {
	w.writes.Add(1)
	n, err := w.Conn.Write(p)
	return n, w.note(err)
}

// hungUpUngreeted reports whether the transport failed before the server's version
// line. Until that comes, a client writes nothing but its own.
func (w *wire) hungUpUngreeted() bool { return w.broken.Load() && w.writes.Load() <= 1 }

func (w *wire) note(err error) error {
	if err != nil {
		w.broken.Store(true)
	}
	return err
}
