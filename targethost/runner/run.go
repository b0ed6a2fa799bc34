package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// A Run is one execution of an agent: its links, its tools and its receipt.
// It is safe for concurrent use.
type Run struct {
	dir      string
	recorder *receipt.Recorder
	hosts    []*host
	tools    *tools.Set
	close    func() error
}

// Start connects to all hosts at once, and returns the run, which outlives ctx
// and must be closed. If any host refuses, nothing is left running, and the
// receipt notes why the run did not start.
func Start(ctx context.Context, config Config) (*Run, error) {
	answers, err := config.answered()
	if err != nil {
		return nil, err
	}
	r := &Run{dir: config.Dir}
	r.close = sync.OnceValue(r.shutDown)
	var listed []receipt.Host
	for _, answer := range answers {
		answer.Link.Lazy = answer.Link.Lazy || config.Lazy
		h := &host{answer: answer}
		r.hosts, listed = append(r.hosts, h), append(listed, h.unreached())
	}
	if r.recorder, err = receipt.Create(config.Dir, listed, config.SigningKey); err != nil {
		return nil, err
	}
	if err := r.open(ctx, config); err != nil {
		// The code alone: a message may quote a server, and nothing masks yet.
		note := "The run did not start: " + tools.FailureOf(err).Code + "."
		for _, h := range r.hosts {
			_ = r.recorder.Note(h.answer.ID, note) // the failure to report is err
		}
		_ = r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Run) open(ctx context.Context, config Config) (err error) {
	group, connecting := errgroup.WithContext(ctx)
	for _, h := range r.hosts {
		group.Go(func() error { return h.connect(connecting, r.recorder) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var hosts []tools.Host
	for _, h := range r.hosts {
		hosts = append(hosts, tools.Host{ID: h.answer.ID, Link: h.link.Load()})
	}
	r.tools, err = tools.NewSet(tools.Config{
		Hosts: hosts, Receipt: r.recorder, Dir: config.Dir, Tools: config.Tools, Middleware: config.Middleware,
		Approval: config.Approval, AskByHost: config.AskByHost,
		StandIns: config.StandIns, Name: config.Name, Gate: config.Gate,
		Observe: config.Observe, Warn: config.Warn,
	})
	if err != nil || slices.ContainsFunc(r.hosts, func(h *host) bool { return h.answer.Link.Lazy }) {
		return err
	}
	_, err = r.tools.Masker(ctx) // so that a warning comes before the agent does
	return err
}

// Tools returns what the agent may call. All of it is masked and recorded.
func (r *Run) Tools() *tools.Set { return r.tools }

// Link returns a host's link for the runner's own use, such as a forward, or
// false if the run has no such host. What passes through it is not masked, and of
// that use the receipt shows only connections and forwards. The run closes it.
func (r *Run) Link(id string) (*targethost.Link, bool) {
	for _, h := range r.hosts {
		if h.answer.ID == id {
			return h.link.Load(), true
		}
	}
	return nil, false
}

// Dir returns the run's folder.
func (r *Run) Dir() string { return r.dir }

// Format names the run's folder, and so never a secret.
func (r *Run) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "run in "+r.dir) }

// Close ends the calls, jobs, shells and links, and completes the receipt. It may
// be called again, and returns the same.
func (r *Run) Close() error { return r.close() }

func (r *Run) shutDown() error {
	var err error
	if r.tools != nil {
		err = r.tools.Close()
	}
	var links errgroup.Group
	for _, h := range r.hosts {
		if link := h.link.Load(); link != nil {
			links.Go(link.Close)
		}
	}
	return errors.Join(err, links.Wait(), r.recorder.Close())
}
