package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/process"
)

func approvalsWatchCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use: "watch", Short: "Show each call that waits, and at a terminal take your answer", Args: cobra.NoArgs,
	}
	asJSON, space := jsonFlag(cmd), anySpaceFlags(cmd)
	return atQueues(desk, cmd, space, func(ctx context.Context, q *queues, _ []string) error {
		w := watcher{queues: q, onCall: orJSON(*asJSON, printPending), onQuestion: printQuestion}
		if *asJSON { // whose values are all calls
			w.onQuestion = func(approval.Question) error { return nil }
		} else if isTerminal(os.Stdin) && isTerminal(os.Stdout) && process.InForeground() {
			terminal := approval.NewTerminal(os.Stdin, os.Stdout)
			w.onCall = func(pending api.Approval) error { return w.ask(ctx, terminal, pending) }
			w.ready = "Waiting for calls. Ctrl-C ends this."
		}
		return w.watch(ctx)
	})
}

// A watcher passes on each call and each question once, and one at a time.
type watcher struct {
	*queues
	ready      string // is said once calls would wait for it
	onCall     func(api.Approval) error
	onQuestion func(approval.Question) error
	turn       sync.Mutex
}

func inTurn[T any](w *watcher, show func(T) error, item T) error {
	w.turn.Lock()
	defer w.turn.Unlock()
	return show(item)
}

func (w *watcher) watch(ctx context.Context) error {
	watches, ctx := errgroup.WithContext(ctx)
	if w.space == (api.Space{}) {
		listener, err := w.registry.Listen("")
		if err != nil {
			return err
		}
		defer listener.Close()
		watches.Go(func() error {
			seen := map[string]bool{}
			for runs := range listener.Watch(ctx) {
				waiting, questions := w.local(runs)
				if err := w.showNew(seen, waiting, questions); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if w.ready != "" {
		warn(w.ready)
	}
	if w.gateway != nil {
		watches.Go(func() error {
			for pending, err := range w.gateway.WatchApprovals(ctx, w.space) {
				if err == nil {
					err = inTurn(w, w.onCall, pending)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	return watches.Wait()
}

func (w *watcher) showNew(seen map[string]bool, waiting []api.Approval, questions []approval.Question) (err error) {
	for _, question := range questions {
		if !seen[question.ID] && err == nil {
			seen[question.ID], err = true, inTurn(w, w.onQuestion, question)
		}
	}
	for _, pending := range waiting {
		if !seen[pending.ID] && err == nil {
			seen[pending.ID], err = true, inTurn(w, w.onCall, pending)
		}
	}
	return err
}

// ask takes the answer to a call, unless another comes first.
func (w *watcher) ask(ctx context.Context, terminal *approval.Terminal, pending api.Approval) error {
	if !w.stillWaits(ctx, pending.ID) {
		return nil
	}
	open, end := context.WithCancelCause(ctx)
	var follower sync.WaitGroup
	follower.Go(func() {
		for open.Err() == nil { // a gateway's stream tells only of new calls
			select {
			case <-open.Done():
			case <-time.After(time.Second):
				if !w.stillWaits(open, pending.ID) {
					end(approval.ErrNotFound)
				}
			}
		}
	})
	answer, err := terminal.Choose(open, pending.Pending, serverOf(pending))
	lapsed := open.Err() != nil
	end(nil)
	follower.Wait()
	switch {
	case lapsed:
		return nil //nolint:nilerr // the watch goes on to the next call
	case err != nil:
		return err
	}
	if err = w.answer(ctx, pending.ID, answer); errors.Is(err, approval.ErrNotFound) {
		return say("Your answer came too late: the call waits no more.")
	}
	return err
}

// stillWaits reports true if it cannot tell.
func (w *watcher) stillWaits(ctx context.Context, id string) bool {
	waiting, _, err := w.list(ctx)
	return err != nil || slices.ContainsFunc(waiting, func(pending api.Approval) bool { return pending.ID == id })
}
