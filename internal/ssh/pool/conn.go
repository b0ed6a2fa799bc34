package pool

import (
	"bytes"
	"slices"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/ssh/handshake"
)

const (
	// A connection that is silent for one tick is pinged. It is dead after
	// silentTicks of them, which is at most 25 seconds after its last byte.
	tick        = 5 * time.Second
	silentTicks = 4
	pingLimit   = (silentTicks + 2) * tick

	// outageTicks is how long a silent connection is kept for its jobs: five minutes
	// without network, and the two that TCP may then wait before it tries again.
	outageTicks = int(7*time.Minute/tick) + silentTicks

	idleLimit = 30 * time.Second // of an extra connection
)

// A conn is one connection. The pool's lock guards its counts.
type conn struct {
	*handshake.Conn
	spares   []*Channel
	open     int // channels that count against the server's limit, spares too
	opening  int
	ended    int  // channels that have stopped counting
	held     int  // channels that callers hold
	jobs     int  // those of them that ride out an outage
	reserved bool // by Apart
	lent     bool // by Main, to a forward that the pool cannot count
	lastUsed time.Time

	pinging   chan struct{} // holds a token while a ping awaits its answer
	abandoned chan struct{} // closed once it is lost to all but its jobs
}

// adopt starts to use and to watch a new connection.
func (p *Pool) adopt(client *handshake.Conn) (*conn, error) {
	c := &conn{Conn: client, lastUsed: time.Now(), pinging: make(chan struct{}, 1), abandoned: make(chan struct{})}
	if p.ctx.Err() != nil {
		p.tasks.Go(c.close)
		return nil, ErrClosed()
	}
	if bytes.Contains(client.ServerVersion(), []byte("dropbear")) {
		// Dropbear closes an unused channel when any command ends, and drops
		// the connection if an exec request races that.
		p.limit(1)
	}
	p.conns, p.alive[c] = append(p.conns, c), true
	ended := make(chan struct{})
	p.tasks.Go(func() {
		_ = c.Wait() // why it ended changes nothing
		close(ended)
		p.remove(c)
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.alive, c)
	})
	p.tasks.Go(func() { p.watch(c, ended) })
	return c, nil
}

// watch closes c once it is dead, or is no longer the main one and nobody uses it.
func (p *Pool) watch(c *conn, ended <-chan struct{}) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	received, silent := c.Received(), 0
	for {
		select {
		case <-ended:
			return
		case <-ticker.C:
		}
		silent++
		if now := c.Received(); now != received {
			received, silent = now, 0
		}
		if silent == silentTicks {
			p.remove(c)
		}
		if p.spent(c, silent) {
			c.close()
			return
		}
		if silent > 0 {
			select {
			case c.pinging <- struct{}{}:
				p.ping(c)
			default:
			}
		}
	}
}

// spent reports whether c, silent for so many ticks, is of no more use, and then
// takes it out of the pool.
func (p *Pool) spent(c *conn, silent int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch at := slices.Index(p.conns, c); {
	case silent >= silentTicks:
		return c.jobs == 0 || silent >= outageTicks
	case at == 0 || c.held > 0 || c.jobs > 0 || c.reserved || c.lent || time.Since(c.lastUsed) < idleLimit:
		return false
	case at > 0:
		p.conns = slices.Delete(p.conns, at, at+1)
	}
	return true
}

// abandon closes c, which has left the pool, unless that would end jobs.
func (p *Pool) abandon(c *conn) {
	switch {
	case p.ctx.Err() != nil: // Close has seen to it
	case c.jobs == 0 || c.Broken():
		p.tasks.Go(c.close)
	case !c.isAbandoned():
		close(c.abandoned)
	}
}

func (c *conn) isAbandoned() bool {
	select {
	case <-c.abandoned:
		return true
	default:
		return false
	}
}

// ping tells whether the server answered before the connection ended. The caller
// has put the token in c.pinging.
func (p *Pool) ping(c *conn) <-chan bool {
	answered := make(chan bool, 1)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		<-c.pinging
		answered <- false
		return answered
	}
	p.tasks.Go(func() {
		_, _, err := c.SendRequest("keepalive@openssh.com", true, nil)
		<-c.pinging
		answered <- err == nil
	})
	return answered
}

func (c *conn) close() { _ = c.Close() } // it may have ended already
