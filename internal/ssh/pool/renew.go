package pool

import (
	"context"
	"slices"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// Renew signs in again, has later callers use that connection in place of the one
// that carries stale, and lets the work under way finish. It reports false if that
// would take a person, or has failed. The connections then stay in use,
// since they may be the last way in.
func (p *Pool) Renew(ctx context.Context, stale *Channel) (bool, error) {
	if stale.conn.NeedsPerson() {
		return false, nil
	}
	p.mu.Lock()
	if !slices.Contains(p.conns, stale.conn) {
		p.mu.Unlock()
		return true, nil
	}
	if p.renewing == nil {
		shared, main := &attempt{done: make(chan struct{})}, p.conns[0]
		p.renewing = shared
		p.dials.note()
		p.tasks.Go(func() { p.renew(shared, main) })
	}
	shared := p.renewing
	p.mu.Unlock()
	select {
	case <-ctx.Done():
		return false, fault.From(ctx.Err())
	case <-shared.done:
		return shared.err == nil, nil
	}
}

func (p *Pool) renew(shared *attempt, main *conn) {
	defer close(shared.done)
	client, err := p.config.Dial(p.ctx, false)
	if err == nil {
		p.telling.Lock()
		p.config.OnConnect(true)
		p.telling.Unlock()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.renewing = nil
	switch {
	case len(p.conns) == 0 || p.conns[0] != main: // the link was lost meanwhile, so the next sign-in is new anyway
		if err == nil {
			p.tasks.Go(func() { _ = client.Close() })
		}
	case err != nil:
		shared.err = err
	default:
		p.conns = nil
		_, shared.err = p.adopt(client)
		p.supply()
	}
}
