package pool

import (
	"context"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// AwaitDialRoom returns once another connection would keep to the pool's rate.
func (p *Pool) AwaitDialRoom(ctx context.Context) error {
	for {
		p.mu.Lock()
		if p.dials.allowsMore() {
			p.mu.Unlock()
			return nil
		}
		oldest := p.dials.times[0]
		p.mu.Unlock()
		select {
		case <-time.After(time.Until(oldest.Add(rateWindow))):
		case <-ctx.Done():
			return fault.From(ctx.Err())
		}
	}
}

// NoteDial counts a connection to the same server that is made outside the pool.
func (p *Pool) NoteDial() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dials.note()
}
