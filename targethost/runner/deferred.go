package runner

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// A Deferred is a run that may not have started yet. It is for a transport that
// must answer at once, and whose client would show nobody why a start failed: the
// refusal reaches the model as a failed call, and the next call tries again.
// It is safe for concurrent use.
type Deferred struct {
	life  context.Context
	start func(context.Context) (*Run, error)

	mu     sync.Mutex
	latest *attempt
	closed bool
}

type attempt struct {
	done chan struct{} // closed once the fields below are set
	run  *Run
	err  error
}

// Defer calls start in the background, and again for each call that finds it
// refused, never twice at once. ctx bounds each try. The result must be closed.
func Defer(ctx context.Context, start func(context.Context) (*Run, error)) *Deferred {
	d := &Deferred{life: ctx, start: start}
	d.latest = d.try()
	return d
}

func (d *Deferred) try() *attempt {
	a := &attempt{done: make(chan struct{})}
	go func() {
		defer close(a.done)
		a.run, a.err = d.start(d.life)
	}()
	return a
}

// Wait returns the outcome of the latest try, once it has one.
func (d *Deferred) Wait(ctx context.Context) (*Run, error) {
	d.mu.Lock()
	a := d.latest
	d.mu.Unlock()
	return a.wait(ctx)
}

func (a *attempt) wait(ctx context.Context) (*Run, error) {
	select {
	case <-a.done:
		return a.run, a.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (a *attempt) hasFailed() bool {
	select {
	case <-a.done:
		return a.err != nil
	default:
		return false
	}
}

// tools returns the run's tools for a call.
func (d *Deferred) tools(ctx context.Context) (*tools.Set, error) {
	d.mu.Lock()
	if d.latest.hasFailed() && !d.closed {
		d.latest = d.try()
	}
	a := d.latest
	d.mu.Unlock()
	run, err := a.wait(ctx)
	switch {
	case err == nil:
		return run.Tools(), nil
	case ctx.Err() != nil:
		return nil, err
	}
	return nil, fault.From(err).About("nothing was sent, since hostlink could not start; pass this on to the person")
}

// Definitions returns the run's tools, if it starts before ctx ends. If not, it
// returns planned, as tools that start the run and then call those of their names.
func (d *Deferred) Definitions(ctx context.Context, planned []tools.Tool) []tools.Definition {
	if run, err := d.Wait(ctx); err == nil {
		return run.Tools().Definitions()
	}
	definitions := tools.Describe(planned)
	for i, tool := range definitions {
		definitions[i].Call = func(ctx context.Context, arguments json.RawMessage) (json.RawMessage, error) {
			set, err := d.tools(ctx)
			if err != nil {
				return nil, err
			}
			return set.Call(ctx, tool.Name, arguments)
		}
		definitions[i].Text = func(ctx context.Context, arguments json.RawMessage) (string, error) {
			set, err := d.tools(ctx)
			if err != nil {
				return "", err
			}
			return set.CallText(ctx, tool.Name, arguments)
		}
	}
	return definitions
}

// Close waits for a try that is under way, and closes the run. If none started,
// it returns the last refusal.
func (d *Deferred) Close() error {
	d.mu.Lock()
	d.closed = true
	a := d.latest
	d.mu.Unlock()
	if <-a.done; a.err != nil {
		return a.err
	}
	return a.run.Close()
}
