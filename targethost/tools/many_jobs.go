package tools

import (
	"sync"
	"time"
)

// stragglerGrace is how long hosts that have finished wait for one on which the command has not even started.
const stragglerGrace = 3 * time.Second

// groupJobs is what the commands of one call to many hosts share.
type groupJobs struct {
	mu      sync.Mutex
	id      string
	running int
	timer   *time.Timer
	calm    chan struct{} // closed once none has run for stragglerGrace
}

// outputID returns the id that all hosts of a group share, so that one call follows them all.
// As in the methods below, a nil group is a call alone.
func (g *group) outputID(issue func() string) string {
	if g == nil {
		return issue()
	}
	g.jobs.mu.Lock()
	defer g.jobs.mu.Unlock()
	if g.jobs.id == "" {
		g.jobs.id = issue()
	}
	return g.jobs.id
}

// quiet returns a channel that is closed when the hosts that have started their commands are all done with them.
func (g *group) quiet() <-chan struct{} {
	if g == nil {
		return nil
	}
	g.jobs.mu.Lock()
	defer g.jobs.mu.Unlock()
	if g.jobs.calm == nil {
		g.jobs.calm = make(chan struct{})
		g.jobs.timer = time.AfterFunc(stragglerGrace, sync.OnceFunc(func() { close(g.jobs.calm) }))
		g.jobs.timer.Stop()
	}
	return g.jobs.calm
}

// busy counts a command that has started, until done is called.
func (g *group) busy() (done func()) {
	if g.quiet() == nil {
		return func() {}
	}
	count := func(change int) {
		g.jobs.mu.Lock()
		defer g.jobs.mu.Unlock()
		g.jobs.timer.Stop()
		if g.jobs.running += change; g.jobs.running == 0 {
			g.jobs.timer.Reset(stragglerGrace)
		}
	}
	count(1)
	return func() { count(-1) }
}
