package tools

import (
	"cmp"
	"sync"
	"time"

	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/detach"
)

// stragglerGrace is how long hosts that have finished wait for one on which the command has not even started.
const stragglerGrace = 3 * time.Second

// groupJobs is what the commands of one call to many hosts share.
type groupJobs struct {
	mu         sync.Mutex
	outputID   string
	detachedID detach.ID
	running    int
	timer      *time.Timer
	calm       chan struct{} // closed once none has run for stragglerGrace
}

// outputID returns an id for a job. All hosts of a group share it, so that one call follows them all.
// As in the methods below, a nil group is a call alone.
func (g *group) outputID(store *outputs) string {
	if g == nil {
		return store.newID()
	}
	g.jobs.mu.Lock()
	defer g.jobs.mu.Unlock()
	if g.jobs.outputID == "" {
		g.jobs.outputID = store.newID()
	}
	return g.jobs.outputID
}

// detachedID is outputID for a detached job.
func (g *group) detachedID(user string) detach.ID {
	if g == nil {
		return detach.NewID(user)
	}
	g.jobs.mu.Lock()
	defer g.jobs.mu.Unlock()
	g.jobs.detachedID = cmp.Or(g.jobs.detachedID, detach.NewID(user))
	return g.jobs.detachedID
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
