package console

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/live"
)

// Local is the [Runs] and [Approvals] of one user on this computer: the live runs, and
// the receipts under hostlink's home. It is safe for concurrent use.
type Local struct {
	registry live.Registry
	listener *live.Listener
	runsDir  string
	stop     context.CancelFunc
	watcher  sync.WaitGroup

	mu sync.Mutex
	// live is what the runs last said. Pages use it, so that a suspended run holds none up.
	live []live.Run
	// seen has the folders of all runs that were live, of which [receipt.List] leaves out those with no call.
	seen map[string]bool
}

// OpenLocal listens for the runs under home, so that their calls wait for an answer, until
// Close. cardURL is for [live.Registry.Listen]: see [CardLink].
func OpenLocal(home, cardURL string) (_ *Local, err error) {
	l := &Local{registry: live.In(home), seen: map[string]bool{}}
	if l.runsDir, err = filepath.Abs(filepath.Join(home, "runs")); err != nil {
		return nil, err
	}
	if l.listener, err = l.registry.Listen(cardURL); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	l.stop = stop
	l.update(l.registry.Runs(ctx))
	l.watcher.Go(func() {
		for runs := range l.listener.Watch(ctx) {
			l.update(runs)
		}
	})
	return l, nil
}

// Close ends the listening. Calls that wait already go on waiting.
func (l *Local) Close() {
	l.stop()
	l.watcher.Wait()
	l.listener.Close()
}

func (l *Local) update(runs []live.Run) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.live = slices.Clone(runs)
	for _, run := range runs {
		if run.Dir != "" {
			l.seen[run.Dir] = true
		}
	}
}

// runID is the same for a folder while its run is live, and afterwards.
func runID(dir string) string {
	if dir == "" {
		return ""
	}
	digest := sha256.Sum256([]byte(dir))
	return hex.EncodeToString(digest[:8])
}

func (l *Local) liveRun(id string) (_ live.Run, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, run := range l.live {
		if cmp.Or(runID(run.Dir), run.ID) == id {
			return run, true
		}
	}
	return live.Run{}, false
}

// List implements [Runs].
func (l *Local) List(context.Context) (runs []Run, err error) {
	found, err := receipt.List(l.runsDir)
	for _, dir := range l.seenBeside(found) {
		if read, unread := receipt.Read(dir); unread == nil {
			found = append(found, receipt.Run{Dir: dir, Receipt: read})
		} else if !errors.Is(unread, receipt.ErrNotFound) {
			err = errors.Join(err, unread)
		}
	}
	slices.SortStableFunc(found, func(a, b receipt.Run) int { return b.Started.Compare(a.Started) })
	for _, run := range found {
		_, isLive := l.liveRun(runID(run.Dir))
		runs = append(runs, Run{ID: runID(run.Dir), Dir: run.Dir, Live: isLive})
	}
	return append(l.elsewhere(), runs...), err
}

// elsewhere returns the live runs that have servers and no folder here.
func (l *Local) elsewhere() (runs []Run) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, run := range slices.Backward(l.live) {
		if run.Dir == "" && len(run.Servers) > 0 {
			label := run.Command + " on " + strings.Join(slices.Sorted(maps.Values(run.Servers)), ", ")
			runs = append(runs, Run{ID: run.ID, Label: label, Live: true})
		}
	}
	return runs
}

func (l *Local) seenBeside(found []receipt.Run) (dirs []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for dir := range l.seen {
		if !slices.ContainsFunc(found, func(run receipt.Run) bool { return run.Dir == dir }) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// Stop implements [Runs].
func (l *Local) Stop(ctx context.Context, id, _ string) error {
	run, ok := l.liveRun(id)
	if !ok {
		return live.ErrNotFound.Errorf("that run is no longer at work")
	}
	return l.registry.Stop(ctx, run.ID)
}

// Inbox implements [Approvals].
func (l *Local) Inbox(context.Context) (inbox Inbox) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, run := range l.live {
		for _, pending := range run.Waiting {
			var servers []string
			for host := range strings.SplitSeq(pending.Host, ",") {
				if server, known := run.Servers[strings.TrimSpace(host)]; known {
					servers = append(servers, server)
				}
			}
			inbox.Calls = append(inbox.Calls, Waiting{pending, Origin{strings.Join(servers, ", "), runID(run.Dir)}})
		}
		inbox.Questions = append(inbox.Questions, run.Questions...)
		inbox.Standing = append(inbox.Standing, run.Standing...)
	}
	slices.SortStableFunc(inbox.Calls, func(a, b Waiting) int { return a.Asked.Compare(b.Asked) })
	return inbox
}

// Answer implements [Approvals].
func (l *Local) Answer(ctx context.Context, id string, answer approval.Answer) error {
	if err := l.registry.Answer(ctx, id, answer); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, run := range l.live { // the next page may come before the run has told of it
		l.live[i].Waiting = slices.DeleteFunc(slices.Clone(run.Waiting),
			func(pending approval.Pending) bool { return pending.ID == id })
	}
	return nil
}

// Withdraw implements [Approvals].
func (l *Local) Withdraw(ctx context.Context, id string) error { return l.registry.Withdraw(ctx, id) }

// Reply implements [Approvals].
func (l *Local) Reply(ctx context.Context, id, text string) error {
	return l.registry.Reply(ctx, id, text)
}
