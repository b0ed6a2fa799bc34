package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/intake/tty"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/live"
	"github.com/hostlink-sdk/hostlink/targethost/process"
)

// A presence is how a person reaches a run: its queue, and all who hear of that.
type presence struct {
	queue      *approval.Queue
	command    string
	registry   live.Registry
	published  *live.Publication // nil if the run is in no registry
	telling    atomic.Bool
	atTerminal bool // its calls are put to the terminal

	mu      sync.Mutex
	stop    func()
	relays  []func() // each ends a listener
	stopped bool
}

// newPresence puts a run in this user's registry. If that fails, the run does without.
// Unless shared, nobody there sees its queue.
func newPresence(desk intake.Desk, command string, shared bool) *presence {
	p := &presence{command: command, queue: &approval.Queue{Heard: func() bool { return false }}}
	home, err := desk.HomeDir()
	if err == nil {
		p.registry = live.In(home)
		p.published, err = p.registry.Publish(live.Info{Command: command}, p.stopRun)
	}
	if err == nil && shared {
		p.queue = p.published.Queue()
	}
	return p
}

// describe tells the registry where the run works. stop ends it, and must not block.
func (p *presence) describe(dir string, answers intake.Answers, stop func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stop = stop; p.stopped {
		stop()
	}
	if p.published == nil {
		return
	}
	info := live.Info{Command: p.command, Servers: map[string]string{}}
	if dir != "" {
		info.Dir, _ = filepath.Abs(dir) // it fails only with no working folder, where no run starts
	}
	for _, answer := range answers {
		info.Servers[answer.ID] = answer.Link.Address.WithDefaults().String()
	}
	p.published.Update(info)
}

func (p *presence) stopRun() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped = true; p.stop != nil {
		p.stop()
	}
}

func (p *presence) relay(hear func(context.Context, approval.Pending)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.relays = append(p.relays, p.queue.Relay(hear))
}

// tell has the program at path, if any, hear of each call that waits.
func (p *presence) tell(path string, env []string) {
	if path == "" || p.telling.Swap(true) { // a start that was refused is tried again
		return
	}
	p.relay(func(ctx context.Context, pending approval.Pending) {
		cardURL := ""
		if p.published != nil && p.queue == p.published.Queue() {
			cardURL = p.registry.CardURL(ctx, pending.ID)
		}
		if err := (approval.Program{Path: path, Env: env}).Tell(ctx, pending, cardURL); err != nil && ctx.Err() == nil {
			warn(err.Error())
		}
	})
}

// askAtTerminal puts each call that waits to the terminal too, and reports whether there
// is one to answer at. That stays open until the program ends.
func (p *presence) askAtTerminal() bool {
	if !process.InForeground() {
		return false
	}
	opened, err := tty.Open()
	if err != nil {
		return false
	}
	p.atTerminal = true
	terminal := approval.NewTerminal(opened.Streams())
	p.relay(func(ctx context.Context, pending approval.Pending) {
		ctx, end := p.queue.WhileWaiting(ctx, pending.ID)
		defer end()
		answer, err := terminal.Choose(ctx, pending, "")
		switch {
		case err == nil:
			_ = p.queue.Answer(pending.ID, answer) // it fails if another answer came first
		case ctx.Err() == nil && !p.queue.Heard():
			_ = p.queue.Deny(pending.ID, "", "the question could not be asked ("+err.Error()+")")
		}
	})
	return true
}

// leave takes the run out of the registry and ends its listeners. It may be called again.
func (p *presence) leave() {
	p.mu.Lock()
	relays := p.relays
	p.relays = nil
	p.mu.Unlock()
	for _, stop := range slices.Backward(relays) {
		stop()
	}
	if p.published != nil {
		p.published.Close()
	}
}

// terminate has this process act as it does on SIGTERM, which a program that it runs is
// given too. Windows has no such signal.
func terminate() {
	if self, err := os.FindProcess(os.Getpid()); err == nil {
		_ = self.Signal(syscall.SIGTERM)
	}
}
