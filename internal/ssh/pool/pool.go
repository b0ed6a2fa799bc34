// Package pool keeps the SSH connections to one server, and hands out session
// channels on them.
//
// It opens channels before they are asked for, so that a command costs one
// round trip. It learns how many channels the server allows on a connection,
// adds connections while callers wait, and closes them when idle. When the main
// connection dies all of them are dropped, and the next caller connects again.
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
	// Dial makes one connection, within a limit of its own.
	Dial func(ctx context.Context) (*handshake.Conn, error)

	OnConnect func(again bool)
	OnLost    func()
	OnExtra   func()
}

// A Pool is safe for concurrent use. It connects at its first use.
type Pool struct {
	config Config
	ctx    context.Context // ends at Close
	cancel context.CancelFunc
	tasks  sync.WaitGroup

	telling sync.Mutex // keeps OnLost ahead of the next OnConnect; taken before mu

	mu           sync.Mutex
	conns        []*conn  // the main one first; empty while the link is down
	connecting   *attempt // the connect that callers share
	hasConnected bool
	roundTrip    time.Duration

	waiters   []*waiter
	servedAt  time.Time // when the line of waiters last moved
	crowded   chan struct{}
	capacity  int       // the channels that the server allows on one connection
	peak      int       // the most channels that were wanted at once
	dialing   int       // extra connections under way
	refusedAt time.Time // when the server last refused an extra connection
}

type attempt struct {
	done chan struct{}
	err  error
}

// New returns a pool whose dials carry the values of ctx, and outlive it.
func New(ctx context.Context, config Config) *Pool {
	p := &Pool{config: config, capacity: usualCapacity, peak: 1, crowded: make(chan struct{})}
	p.ctx, p.cancel = context.WithCancel(context.WithoutCancel(ctx))
	return p
}

// Main returns the main connection, and makes it first if need be.
func (p *Pool) Main(ctx context.Context) (*handshake.Conn, error) {
	if err := p.lockConnected(ctx); err != nil {
		return nil, err
	}
	defer p.mu.Unlock()
	return p.conns[0].Conn, nil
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
	p.dropAll(ErrClosed())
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
	dial := p.config.Dial
	if again {
		dial = p.redial
	}
	client, err := dial(p.ctx)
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

// redial retries, with backoff, for as long as the server is merely absent.
func (p *Pool) redial(ctx context.Context) (*handshake.Conn, error) {
	giveUp := time.Now().Add(2 * lastBackoff)
	for backoff := firstBackoff; ; backoff = min(2*backoff, lastBackoff) {
		client, err := p.config.Dial(ctx)
		if !errors.Is(err, fault.Unreachable) {
			return client, err
		}
		if time.Now().Add(backoff).After(giveUp) {
			return nil, fault.LinkLost.Errorf("the link is down, so nothing was sent: %s", fault.From(err).Message())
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
	p.dropAll(errLostUnsent())
	p.mu.Unlock()
	if wasUp {
		p.config.OnLost()
	}
}

// remove forgets a connection that has ended. Losing the main one loses the link.
func (p *Pool) remove(c *conn) {
	p.telling.Lock()
	defer p.telling.Unlock()
	p.mu.Lock()
	at := slices.Index(p.conns, c)
	switch {
	case at == 0:
		p.dropAll(errLostUnsent())
	case at > 0:
		p.conns = slices.Delete(p.conns, at, at+1)
		p.supply()
	}
	p.mu.Unlock()
	if at == 0 {
		p.config.OnLost()
	}
}

func (p *Pool) dropAll(err error) {
	for _, c := range p.conns {
		p.tasks.Go(c.close)
	}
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
