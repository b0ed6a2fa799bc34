package approval

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hostlink-sdk/hostlink/internal/visible"
)

// maxRelayed keeps an agent's calls from starting programs without end.
const maxRelayed = 16

// Relay calls hear for each request that comes to wait, on a goroutine of its own, up to
// 16 at a time. It counts as a listener. stop ends their context and waits for them.
func (q *Queue) Relay(hear func(context.Context, Pending)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	leave := q.countIn(&q.relays)
	var relay sync.WaitGroup
	relay.Go(func() {
		var hearers errgroup.Group
		hearers.SetLimit(maxRelayed)
		for pending := range q.Watch(ctx) {
			hearers.Go(func() error { hear(ctx, pending); return nil })
		}
		_ = hearers.Wait() // none fails
	})
	return func() {
		leave()
		cancel()
		relay.Wait()
	}
}

// WhileWaiting returns a context that also ends when the request waits no more, with
// [ErrNotFound] as its cause.
func (q *Queue) WhileWaiting(ctx context.Context, id string) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	q.mu.Lock()
	defer q.mu.Unlock()
	if i := slices.IndexFunc(q.waiting, func(w *waiter) bool { return w.ID == id }); i >= 0 {
		q.waiting[i].followers = append(q.waiting[i].followers, cancel)
	} else {
		cancel(ErrNotFound)
	}
	return ctx, func() { cancel(nil) }
}

// A Program is told of requests that wait, such as to send a notification.
type Program struct {
	// Path is its file. It gets no arguments.
	Path string
	// Env is the rest of its environment, as NAME=VALUE. Nil means none, and never the
	// runner's own, which may hold secrets.
	Env []string
}

// Tell runs the program, for up to [DefaultTimeout], with the request on its standard
// input as JSON. HOSTLINK_APPROVAL_ID, _HOST, _TOOL, _CLASS and _URL are in its
// environment. cardURL may be empty. What it prints is dropped, and answers nothing.
func (p Program) Tell(ctx context.Context, pending Pending, cardURL string) error {
	input, err := visible.JSON(struct {
		Pending
		URL string `json:"url,omitempty"`
	}{pending, cardURL}, "")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, DefaultTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, p.Path)
	cmd.Stdin, cmd.WaitDelay, cmd.Env = bytes.NewReader(input), time.Second, slices.Clone(p.Env)
	for name, value := range map[string]string{
		"ID": pending.ID, "HOST": pending.Host, "TOOL": pending.Tool, "CLASS": string(pending.Class), "URL": cardURL,
	} {
		cmd.Env = append(cmd.Env, "HOSTLINK_APPROVAL_"+name+"="+visible.Line(value))
	}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s was to be told of the request %s, and failed: %w", p.Path, pending.ID, err)
	}
	return nil
}
