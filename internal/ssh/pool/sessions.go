package pool

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

const (
	usualCapacity = 10 // OpenSSH's MaxSessions
	fewChannels   = 3
	openLimit     = 30 * time.Second // for a server that has no reason to keep a caller waiting
	waitLimit     = 2 * time.Minute  // for others to give a channel back
	minPatience   = 50 * time.Millisecond
	overdueAfter  = 2 * time.Second
)

// A waiter is a caller in line for a channel.
type waiter struct {
	urgent    bool
	impatient bool // it has waited long enough to be worth a connection
	overdue   bool // and long enough to risk a firewall's limit on their rate
	result    chan handout
}

type handout struct {
	channel *Channel
	err     error
}

// Session returns a channel, which the caller must close. Where the server has
// none left it waits in line, until that has not moved for two minutes.
func (p *Pool) Session(ctx context.Context) (*Channel, error) { return p.queue(ctx, false) }

// Urgent is Session for a command that frees other channels. It goes first in
// line, and may pass the limit on connections.
func (p *Pool) Urgent(ctx context.Context) (*Channel, error) { return p.queue(ctx, true) }

// Spare returns a channel that is open and that nobody waits for, or nil. It is for
// work done ahead of need, which a server with few channels gets none for.
func (p *Pool) Spare() *Channel {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.conns) == 0 || len(p.conns[0].spares) == 0 || p.capacity <= fewChannels || p.keepsLast(p.conns[0]) {
		return nil
	}
	defer p.supply()
	return p.conns[0].takeSpare()
}

func (p *Pool) queue(ctx context.Context, urgent bool) (*Channel, error) {
	if err := p.lockConnected(ctx); err != nil {
		return nil, err
	}
	w := &waiter{urgent: urgent, impatient: urgent, result: make(chan handout, 1)}
	at := len(p.waiters)
	if urgent {
		at = 0
	}
	p.waiters = slices.Insert(p.waiters, at, w)
	p.supply()
	patience := max(minPatience, 3*p.roundTrip)
	p.mu.Unlock()

	for start := time.Now(); ; patience = time.Second {
		select {
		case got := <-w.result:
			return got.channel, got.err
		case <-ctx.Done():
			return nil, p.leave(w, fault.From(ctx.Err()))
		case <-time.After(patience):
			if err := p.insist(w, start); err != nil {
				return nil, p.leave(w, err)
			}
		}
	}
}

// insist has w count for a connection of its own, or says why it should give up.
func (p *Pool) insist(w *waiter, start time.Time) error {
	p.mu.Lock()
	w.impatient, w.overdue = true, time.Since(start) >= overdueAfter
	p.supply()
	// Nothing will come of waiting for jobs to end.
	hopeless := w.overdue && !w.urgent && len(p.conns) >= maxConns &&
		!slices.ContainsFunc(p.conns, func(c *conn) bool { return c.jobs < p.capacity })
	stuckFor := min(time.Since(start), time.Since(p.servedAt))
	if stuckFor >= openLimit && len(p.conns) > 0 && p.conns[0].opening > 0 &&
		!slices.ContainsFunc(p.conns, func(c *conn) bool { return c.held > 0 }) {
		main := p.conns[0]
		p.failWaiters(fault.LinkLost.Errorf("the server opened no session within %s, so nothing was sent", openLimit).
			Next("Check its load, and call again to reconnect"))
		defer p.remove(main)
	}
	p.mu.Unlock()
	if hopeless || stuckFor >= waitLimit {
		return fault.Busy.Errorf("the server had no free session for %s, so nothing was sent",
			stuckFor.Truncate(time.Second)).
			Next("Stop a job or close a shell, and call again")
	}
	return nil
}

// leave takes w out of the line, and returns err.
func (p *Pool) leave(w *waiter, err error) error {
	p.mu.Lock()
	p.waiters = slices.DeleteFunc(p.waiters, func(other *waiter) bool { return other == w })
	p.mu.Unlock()
	select {
	case got := <-w.result:
		if got.channel != nil {
			_ = got.channel.Close()
		}
	default:
	}
	return err
}

func (p *Pool) failWaiters(err error) {
	for _, w := range p.waiters {
		w.result <- handout{err: err}
	}
	p.waiters = nil
}

// supply runs after each change. It hands spare channels to those who wait, and
// opens channels for the rest of them and for the calls to come.
func (p *Pool) supply() {
	held, spare, opening := 0, 0, 0
	for _, c := range p.conns {
		if c.reserved {
			continue
		}
		for len(c.spares) > 0 && len(p.waiters) > 0 && (p.waiters[0].urgent || !p.keepsLast(c)) {
			p.waiters[0].result <- handout{channel: c.takeSpare()}
			p.waiters, p.servedAt = p.waiters[1:], time.Now()
		}
		held, spare, opening = held+c.held, spare+len(c.spares), opening+c.opening
	}
	p.peak = max(p.peak, held+len(p.waiters))
	wanted := len(p.waiters) + p.peak
	for _, c := range p.conns {
		for !c.reserved && spare+opening < wanted && c.open+c.opening < p.capacity {
			c.opening++
			opening++
			p.tasks.Go(func() { p.openSpare(c) })
		}
	}
	if opening < len(p.waiters) {
		p.grow(p.waiters[opening:])
	}
}

// keepsLast reports whether c's last spare channel is left for [Pool.Urgent], since no other
// connection can be made to stop a command on.
func (p *Pool) keepsLast(c *conn) bool {
	return c.Prompted && p.capacity > fewChannels && len(c.spares) == 1
}

// limit notes that the server allows at most n channels on a connection.
func (p *Pool) limit(n int) {
	if p.capacity > fewChannels && n <= fewChannels {
		close(p.crowded)
	}
	p.capacity = min(p.capacity, n)
}

// Crowded is closed once the server has proved to allow so few channels that
// none should be held idle.
func (p *Pool) Crowded() <-chan struct{} { return p.crowded }

func (c *conn) takeSpare() *Channel {
	channel := c.spares[0]
	c.spares = c.spares[1:]
	c.held++
	return channel
}

func (p *Pool) openSpare(c *conn) {
	p.mu.Lock()
	endedBefore := c.ended
	p.mu.Unlock()
	channel, requests, err := p.open(c)
	p.mu.Lock()
	defer p.mu.Unlock()
	c.opening--
	// A channel that has ended since may be the one that was in the way.
	inTheWay := c.open + c.opening + c.ended - endedBefore
	refusal, refused := errors.AsType[*ssh.OpenChannelError](err)
	switch {
	case err == nil:
		c.open++
		c.spares = append(c.spares, channel)
		p.tasks.Go(func() { channel.serve(requests) })
	case !refused:
		p.tasks.Go(c.close) // it is broken, if it has not ended
		return
	case inTheWay > 0:
		p.limit(inTheWay)
	case slices.Index(p.conns, c) != 0:
		// The server takes a further connection but gives it no session.
		p.refusedAt = time.Now()
		p.conns = slices.DeleteFunc(p.conns, func(other *conn) bool { return other == c })
		p.tasks.Go(c.close)
	default:
		p.failWaiters(fault.Unsupported.Errorf("the server opens no session: %.200s", refusal.Message).
			Next("Check the account's MaxSessions"))
		return
	}
	p.supply()
}

// open opens a channel. A server may still count one that has just closed, so
// a refusal is believed only when it is repeated.
func (p *Pool) open(c *conn) (*Channel, <-chan *ssh.Request, error) {
	for try := 1; ; try++ {
		start := time.Now()
		channel, requests, err := c.OpenChannel("session", nil)
		if _, refused := errors.AsType[*ssh.OpenChannelError](err); refused && p.mayRetry(c, try) {
			continue
		}
		if err != nil {
			return nil, nil, err
		}
		p.mu.Lock()
		if took := time.Since(start); p.roundTrip == 0 || took < p.roundTrip {
			p.roundTrip = took
		}
		p.mu.Unlock()
		return &Channel{
			Channel: channel, pool: p, conn: c, exited: make(chan struct{}), closed: make(chan struct{}),
		}, requests, nil
	}
}

// mayRetry reports whether to try again after so many refusals. If c has no other
// channel to explain them, the last one's program may still be on its way out, and
// is given two seconds.
func (p *Pool) mayRetry(c *conn, refusals int) bool {
	const quickTries, allTries = 3, 11
	if refusals < quickTries {
		return true
	}
	p.mu.Lock()
	alone := c.open+c.opening == 1
	p.mu.Unlock()
	if !alone || refusals >= allTries {
		return false
	}
	select {
	case <-time.After(time.Millisecond << refusals):
		return true
	case <-p.ctx.Done():
		return false
	}
}
