package gateway

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/linkevent"
)

// A host is a saved host as all the runs that have it see it.
type host struct {
	mu      sync.Mutex
	saved   hostRecord
	period  *period // nil once the host is withdrawn
	pinning bool    // the links are between two keys
}

// A period is a span of time, such as that for which one pinned key holds. A call
// belongs to the one in which it began, and ends with it.
type period struct {
	life context.Context
	end  context.CancelFunc
}

func newPeriod() *period {
	life, end := context.WithCancel(context.Background())
	return &period{life, end}
}

func newHost(record hostRecord) *host { return &host{saved: record, period: newPeriod()} }

func (h *host) record() hostRecord {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.saved
}

// open returns the current period, or why the host takes no calls.
func (h *host) open() (*period, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.period == nil:
		return nil, fault.UnknownHost.Errorf("an operator has removed the host %s, or replaced its sign-in",
			h.saved.Name).Next("Ask for a new run")
	case h.saved.KeyChanged:
		return nil, errKeyChanged(h.saved.Name)
	case h.pinning:
		return nil, fault.HostKeyChanged.Errorf("an operator is pinning a new key for %s", h.saved.Name).
			Next("Call again")
	}
	return h.period, nil
}

func errKeyChanged(name string) error {
	return fault.HostKeyChanged.Errorf("%s has shown another host key than the pinned one, "+
		"so all calls to it are stopped", name).
		Next("The gateway's operator can check the new key, and trust it with hostlink hosts pin %s", name)
}

// keyWatcher returns the observer for a link to h.
func (g *Gateway) keyWatcher(h *host) func(linkevent.Event) {
	return func(event linkevent.Event) {
		if event.Kind == linkevent.KeyChanged {
			g.distrust(h, event.Detail)
		}
	}
}

// distrust stops all calls to a host that did not show the expected key, unless
// another has been pinned since. It does not block.
func (g *Gateway) distrust(h *host, expected string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.saved.KeyChanged || h.pinning || expected != h.saved.HostKey.Fingerprint {
		return
	}
	h.saved.KeyChanged = true
	g.tasks.Go(func() {
		g.changing.Lock()
		defer g.changing.Unlock()
		record := h.record()
		if g.hosts[record.key()] != h || !record.KeyChanged {
			return
		}
		g.config.Log.Warn("a host's key has changed", "host", record.key())
		g.voidApprovals(h, "the host's key has changed")
		if err := put(g.db, hostRecords, record.key(), record); err != nil {
			g.config.Log.Error("the changed key was not saved", "host", record.key(), "error", err)
		}
	})
}

// pin moves a host and its runs' links to a new key. No call that began under
// the old one goes on, approved or not. The caller holds g.changing.
func (g *Gateway) pin(h *host, record hostRecord, trust knownhosts.Trust) (err error) {
	h.mu.Lock()
	old := h.period
	h.pinning = true
	h.mu.Unlock()
	g.voidApprovals(h, "an operator pinned the host's key anew")
	old.end()
	for _, r := range g.runsWith(h) {
		err = errors.Join(err, r.runner.Repin(record.Name, trust),
			g.update(r, func(saved *runRecord) { saved.addTarget(record) }))
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.saved, h.period, h.pinning = record, newPeriod(), false
	return err
}

// withdraw takes a host from its runs, and ends their calls, jobs and shells on
// it. The caller holds g.changing.
func (g *Gateway) withdraw(h *host) {
	h.mu.Lock()
	old := h.period
	h.period = nil
	h.mu.Unlock()
	g.voidApprovals(h, "an operator removed the host")
	old.end()
	for _, r := range g.runsWith(h) {
		link, _ := r.runner.Link(h.record().Name)
		g.tasks.Go(func() { _ = link.Close() }) // it may wait for the server, and cannot fail
	}
}

// voidApprovals denies the calls that wait to go to h, and withdraws the answers that
// stand for it. The caller holds g.changing.
func (g *Gateway) voidApprovals(h *host, reason string) {
	g.approvals.Void(reason, func(waiting approval.Request) bool {
		r := g.runs[waiting.Run]
		return r != nil && slices.ContainsFunc(strings.Split(waiting.Host, ","),
			func(name string) bool { return r.hosts[name] == h })
	})
}

// runsWith returns the open runs that have h. The caller holds g.changing.
func (g *Gateway) runsWith(h *host) (runs []*run) {
	name := h.record().Name
	for _, r := range g.runs {
		if r.hosts[name] == h && !r.ending {
			runs = append(runs, r)
		}
	}
	return runs
}
