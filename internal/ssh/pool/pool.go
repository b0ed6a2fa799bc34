// Package pool keeps the SSH connections to one server, and hands out session
// channels on them.
//
// It opens channels before they are asked for, so that a command costs one
// round trip. It learns how many channels the server allows on a connection,
// adds connections while callers wait, and closes them when idle. When the main
// connection dies all of them leave the pool, and the next caller connects again.
// One that carries a job is kept open, since the network may come back.
package pool

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/handshake"
)

const (
	firstBackoff = 250 * time.Millisecond
	lastBackoff  = 4 * time.Second
)

// Config connects a Pool to its owner. No field may be nil, and none may call
// the pool.
type Config struct {
	// Dial makes one connection, within a limit of its own. It is attended, and so
	// may ask a person, only while there is no other.
	Dial func(ctx context.Context, attended bool) (*handshake.Conn, error)

	OnConnect func(again bool)
	OnLost    func()
	OnExtra   func()

	// KeepRoute, which alone may be nil, has whatever carries the connections,
	// such as a jump host's link, ride out an outage until release is called.
	KeepRoute func() (release func())
}

// A Pool is safe for concurrent use. It connects at its first use.
type Pool struct {
	config Config
	ctx    context.Context // ends at Close
	cancel context.CancelFunc
	tasks  sync.WaitGroup

	telling sync.Mutex // keeps OnLost ahead of the next OnConnect; taken before mu

	mu           sync.Mutex
	conns        []*conn        // the main one first; empty while the link is down
	alive        map[*conn]bool // those, and the ones that have left the pool but are still open
	connecting   *attempt       // the connect that callers share
	renewing     *attempt       // likewise, for Renew
	hasConnected bool
	roundTrip    time.Duration

	waiters   []*waiter
	servedAt  time.Time // when the line of waiters last moved
	crowded   chan struct{}
	capacity  int // the channels that the server allows on one connection
	peak      int // the most channels that were wanted at once
	dialing   int // extra connections under way
	dials     dialLog
	refusedAt time.Time // when the server last refused an extra connection
}

type attempt struct {
	done chan struct{}
	err  error
}

// New returns a pool whose dials carry the values of ctx, and outlive it.
func New(ctx context.Context, config Config) *Pool {
	p := &Pool{config: config, alive: map[*conn]bool{}, capacity: usualCapacity, peak: 1, crowded: make(chan struct{})}
	p.dials.note() // the person's sign-in may just have been tried on a connection of its own
	p.ctx, p.cancel = context.WithCancel(context.WithoutCancel(ctx))
	return p
}

// Connect makes the main connection, unless it is up.
func (p *Pool) Connect(ctx context.Context) error {
	err := p.lockConnected(ctx)
	if err == nil {
		p.mu.Unlock()
	}
	return err
}

// Main returns the main connection, and makes it first if need be. The pool never
// closes that one for being idle.
func (p *Pool) Main(ctx context.Context) (*handshake.Conn, error) {
	if err := p.lockConnected(ctx); err != nil {
		return nil, err
	}
	defer p.mu.Unlock()
	p.conns[0].lent = true
	return p.conns[0].Conn, nil
}

// KeepMain has the main connection, if it is up, ride out an outage until release
// is called. It is the [Config.KeepRoute] of a server behind this one.
func (p *Pool) KeepMain() (release func()) {
	p.mu.Lock()
	if len(p.conns) == 0 {
		p.mu.Unlock()
		return func() {}
	}
	main := p.conns[0]
	p.mu.Unlock()
	return p.keep(main)
}

func (p *Pool) keep(c *conn) (release func()) {
	releaseRoute := func() {}
	if p.config.KeepRoute != nil {
		releaseRoute = p.config.KeepRoute()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	c.jobs++
	return func() {
		releaseRoute()
		p.mu.Lock()
		defer p.mu.Unlock()
		c.jobs--
	}
}

// RoundTrip returns the time of the quickest exchange with the server, or zero
// before the first channel has opened.
func (p *Pool) RoundTrip() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.roundTrip
}

// Close ends every connection, and returns when the pool's goroutines are gone.
func (p *Pool) Close() {
	p.mu.Lock()
	p.cancel()
	p.closeAll(ErrClosed())
	p.mu.Unlock()
	p.tasks.Wait()
}

// lockConnected returns nil with the lock held and the main connection up.
func (p *Pool) lockConnected(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return fault.From(err)
	}
	p.mu.Lock()
	for len(p.conns) > 0 {
		main := p.conns[0]
		if !main.Broken() {
			return nil
		}
		p.mu.Unlock()
		p.remove(main) // its watcher may not have got to it yet
		p.mu.Lock()
	}
	if p.ctx.Err() != nil {
		p.mu.Unlock()
		return ErrClosed()
	}
	if p.connecting == nil {
		shared, again := &attempt{done: make(chan struct{})}, p.hasConnected
		p.connecting = shared
		p.dials.note()
		p.tasks.Go(func() { p.connect(shared, again) })
	}
	shared := p.connecting
	p.mu.Unlock()
	select {
	case <-ctx.Done():
		return fault.From(ctx.Err())
	case <-shared.done:
	}
	if shared.err != nil {
		return shared.err
	}
	p.mu.Lock()
	if len(p.conns) == 0 {
		p.mu.Unlock()
		return errLostUnsent()
	}
	return nil
}

func (p *Pool) connect(shared *attempt, again bool) {
	defer close(shared.done)
	client, err := p.dialMain(p.ctx, again)
	if err == nil {
		p.telling.Lock()
		p.config.OnConnect(again) // before any caller can use it
		p.telling.Unlock()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.connecting != shared { // Drop has disowned it
		if err == nil {
			p.tasks.Go(func() { _ = client.Close() })
		}
		shared.err = errLostUnsent()
		return
	}
	p.connecting = nil
	if err == nil {
		p.hasConnected = true
		_, err = p.adopt(client)
		p.supply()
	}
	shared.err = err
}

// dialMain retries a reconnect, with backoff, for as long as the server is merely absent.
func (p *Pool) dialMain(ctx context.Context, again bool) (*handshake.Conn, error) {
	giveUp := time.Now().Add(2 * lastBackoff)
	for backoff := firstBackoff; ; backoff = min(2*backoff, lastBackoff) {
		client, err := p.config.Dial(ctx, true)
		if !again || !errors.Is(err, fault.Unreachable) {
			return client, err
		}
		if time.Now().Add(backoff).After(giveUp) {
			return nil, fault.LinkLost.Errorf("the link is down, so nothing was sent: %s", fault.From(err).Message()).
				Suggest(fault.From(err).Suggestion())
		}
		select {
		case <-ctx.Done():
			return nil, ErrClosed()
		case <-time.After(backoff):
		}
	}
}

// Drop ends the connections as if the link had died, and disowns one that is
// being made. The next caller connects again.
func (p *Pool) Drop() {
	p.mu.Lock()
	wasUp := len(p.conns) > 0
	p.connecting = nil
	p.closeAll(errLostUnsent())
	p.mu.Unlock()
	if wasUp {
		p.config.OnLost()
	}
}

// remove takes a connection that has ended or gone silent out of use. Losing the main one loses the link.
func (p *Pool) remove(c *conn) {
	p.telling.Lock()
	defer p.telling.Unlock()
	p.mu.Lock()
	at := slices.Index(p.conns, c)
	p.abandon(c)
	switch {
	case at == 0:
		for _, extra := range p.conns[1:] {
			p.abandon(extra)
		}
		p.empty(errLostUnsent())
	case at > 0:
		p.conns = slices.Delete(p.conns, at, at+1)
		p.supply()
	}
	p.mu.Unlock()
	if at == 0 {
		p.config.OnLost()
	}
}

func (p *Pool) closeAll(err error) {
	for c := range p.alive {
		p.tasks.Go(c.close)
	}
	p.empty(err)
}

func (p *Pool) empty(err error) {
	p.conns = nil
	p.refusedAt = time.Time{}
	p.failWaiters(err)
}

// ErrClosed returns the error for any use of a link that has been closed.
func ErrClosed() error {
	return fault.LinkLost.Errorf("the link is closed").Next("Connect again")
}

func errLostUnsent() error {
	return fault.LinkLost.Errorf("the link was lost before anything was sent").Next("Call again to reconnect")
}
