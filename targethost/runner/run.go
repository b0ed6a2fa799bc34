package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hostlink-sdk/hostlink/internal/fault"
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

	stopConnecting context.CancelFunc
	connecting     sync.WaitGroup // in the background
}

// Start connects to all hosts at once, and returns the run, which outlives ctx
// and must be closed. If any host refuses, nothing is left running, and the
// receipt notes why the run did not start.
func Start(ctx context.Context, config Config) (*Run, error) {
	answers, err := config.answered()
	if err != nil {
		return nil, err
	}
	local := tools.Config{Dir: config.Dir, Scratch: config.Scratch, Private: config.private()}
	if err := local.CheckScratch(); err != nil {
		return nil, err
	}
	r := &Run{dir: config.Dir, stopConnecting: func() {}}
	r.close = sync.OnceValue(r.shutDown)
	var listed []receipt.Host
	var background []*host
	for _, answer := range answers {
		answer.Link.Lazy = answer.Link.Lazy || config.Lazy
		h := &host{answer: answer, supplied: config.Links[answer.ID]}
		if config.Background && !answer.Link.Lazy && h.supplied == nil {
			h.answer.Link.Lazy, background = true, append(background, h)
			h.refusal = refusalNoteFor(ctx, config.RefusalsDir, answer)
			h.heldUntil = h.refusal.until()
			if config.AskHostKeys {
				h.keys = newUnknownKeys()
				h.answer.Link = h.keys.watch(h.answer.Link)
			}
		}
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
	r.connectLater(context.WithoutCancel(ctx), background, config.Warn)
	return r, nil
}

// connectLater connects to hosts while the run is in use already.
func (r *Run) connectLater(ctx context.Context, hosts []*host, warn func(string)) {
	ctx, r.stopConnecting = context.WithCancel(ctx)
	for _, h := range hosts {
		r.connecting.Go(func() {
			if h.keys != nil {
				defer close(h.keys.tried)
			}
			masker, err := r.tools.Masker(ctx)
			if err != nil { // each call fails with it
				return
			}
			if err = h.held(); err == nil {
				err = h.link.Load().Connect(ctx)
				h.refusal.record(err)
			}
			if err == nil || ctx.Err() != nil {
				return
			}
			_ = r.recorder.Note(h.answer.ID, "The host refused at the start: "+tools.FailureOf(err).Code+".")
			if warn != nil {
				warn(fault.From(err).Rewrite(masker.String).Error())
			}
		})
	}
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
		hosts = append(hosts, h.forTools())
	}
	if config.Background {
		config.Middleware = append(slices.Clip(config.Middleware), r.noteRefusals)
		config.Gate = r.sparePasswords(config.Gate)
	}
	r.tools, err = tools.NewSet(tools.Config{
		Hosts: hosts, Receipt: r.recorder, Dir: config.Dir, Tools: config.allowedTools(), Middleware: config.Middleware,
		Approval: config.Approval, AskByHost: config.askByHost(), Scratch: config.Scratch, Private: config.private(),
		StandIns: config.StandIns, Name: config.Name, Gate: config.Gate,
		MaskFound: config.MaskFound || config.Answers.Options().MaskFound,
		Record:    config.Record.Max(config.Answers.Options().Record),
		Observe:   config.Observe, Warn: config.Warn,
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
	if h := r.host(id); h != nil && h.supplied == nil {
		return h.link.Load(), true
	}
	return nil, false
}

// host returns the host with this id, or nil.
func (r *Run) host(id string) *host {
	if i := slices.IndexFunc(r.hosts, func(h *host) bool { return h.answer.ID == id }); i >= 0 {
		return r.hosts[i]
	}
	return nil
}

// Dir returns the run's folder.
func (r *Run) Dir() string { return r.dir }

// Format names the run's folder, and so never a secret.
func (r *Run) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "run in "+r.dir) }

// Close ends the calls, jobs, shells and links, and completes the receipt. It may
// be called again, and returns the same.
func (r *Run) Close() error { return r.close() }

// CloseWithin is [Run.Close] for a process that will soon be killed. If the jobs
// and links have not ended after limit, it completes the receipt without them,
// says so there, and goes on waiting.
func (r *Run) CloseWithin(limit time.Duration) error {
	closed := make(chan error, 1)
	go func() { closed <- r.Close() }()
	select {
	case err := <-closed:
		return err
	case <-time.After(limit):
	}
	for _, h := range r.hosts {
		// It fails if Close has got there first.
		_ = r.recorder.Note(h.answer.ID, "The receipt was completed before all of the run's work was seen to stop.")
	}
	return errors.Join(r.recorder.Close(), <-closed)
}

func (r *Run) shutDown() error {
	r.stopConnecting()
	r.connecting.Wait()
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
