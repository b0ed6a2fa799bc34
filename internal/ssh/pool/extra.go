package pool

import (
	"context"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

const (
	maxConns     = 32
	maxDialing   = 4 // well below OpenSSH's MaxStartups
	refusalPause = 30 * time.Second
	urgentPause  = time.Second
)

// grow adds connections for waiters that no channel is on its way to.
func (p *Pool) grow(unserved []*waiter) {
	for i := 0; i < len(unserved) && unserved[i].impatient; i += p.capacity {
		if i/p.capacity < p.dialing {
			continue
		}
		if w := unserved[i]; p.dialing >= maxDialing || !p.mayGrow(w.urgent) || !w.overdue && !p.dials.allowsMore() {
			return
		}
		p.dialExtra(func(*conn) {})
	}
}

func (p *Pool) mayGrow(urgent bool) bool {
	switch {
	case len(p.conns) == 0 || p.conns[0].Prompted:
		return false
	case urgent:
		return time.Since(p.refusedAt) >= urgentPause
	}
	return time.Since(p.refusedAt) >= refusalPause && len(p.conns)+p.dialing < maxConns && !p.conns[0].NeedsPerson()
}

// dialExtra adds a connection, and calls done with it, or with nil, under the lock.
func (p *Pool) dialExtra(done func(*conn)) {
	p.dialing++
	p.dials.note()
	main := p.conns[0]
	p.tasks.Go(func() {
		client, err := p.config.Dial(p.ctx, false)
		if err == nil {
			p.config.OnExtra()
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.dialing--
		var c *conn
		switch {
		case err != nil:
			p.refusedAt = time.Now()
			p.dials.refused = true
		case len(p.conns) == 0 || p.conns[0] != main: // the link was lost meanwhile
			p.tasks.Go(func() { _ = client.Close() })
		default:
			c, _ = p.adopt(client) // it fails only on a closed pool, which has no main
		}
		done(c)
		p.supply()
	})
}

// Apart returns a channel on an extra connection that nobody else uses until
// the channel is closed. It fails with [fault.Unsupported] where the server
// allows no more connections.
func (p *Pool) Apart(ctx context.Context) (*Channel, error) {
	if err := p.lockConnected(ctx); err != nil {
		return nil, err
	}
	w := &waiter{result: make(chan handout, 1)}
	ctx, cancel := context.WithTimeoutCause(ctx, openLimit, errNoExtra())
	defer cancel()
	reserve := func(c *conn) { p.reserve(ctx, c, w) }
	if idle := p.idleExtra(); idle != nil || !p.mayGrow(false) || !p.dials.allowsMore() {
		reserve(idle)
	} else {
		p.dialExtra(reserve)
	}
	p.mu.Unlock()
	select {
	case got := <-w.result:
		return got.channel, got.err
	case <-ctx.Done():
		return nil, p.leave(w, fault.From(context.Cause(ctx)))
	}
}

// idleExtra finds an extra connection that has, or has room for, a channel.
func (p *Pool) idleExtra() *conn {
	for _, c := range p.conns[1:] {
		if c.held == 0 && !c.reserved && (len(c.spares) > 0 || c.open+c.opening < p.capacity) {
			return c
		}
	}
	return nil
}

// reserve keeps c, which may be nil, for w, and gives w a channel on it.
func (p *Pool) reserve(ctx context.Context, c *conn, w *waiter) {
	deliver := func() {
		if c != nil {
			c.reserved = len(c.spares) > 0 && ctx.Err() == nil
		}
		switch {
		case c != nil && c.reserved:
			channel := c.takeSpare()
			channel.apart = true
			w.result <- handout{channel: channel}
		case ctx.Err() == nil: // or else w has left
			w.result <- handout{err: errNoExtra()}
		}
	}
	if c == nil || len(c.spares) > 0 {
		deliver()
		return
	}
	c.reserved = true
	c.opening++
	p.tasks.Go(func() {
		p.openSpare(c)
		p.mu.Lock()
		defer p.mu.Unlock()
		deliver()
		p.supply() // the connection may be free for others again
	})
}

func errNoExtra() error {
	return fault.Unsupported.Errorf("the server allows no further connection").Next("Use the one that is open")
}
