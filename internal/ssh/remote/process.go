package remote

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/pool"
)

// writeLimit is how long the end of a command waits for a write of its output.
const writeLimit = time.Second

// A Process is a command on the server. Its goroutines end with its channel.
type Process struct {
	runner  *Runner
	command Command
	sudo    *sudoTry // nil for a command with the account's own rights
	shell   *shell
	channel *pool.Channel
	serial  int64 // among the runner's

	stdout, stderr *output
	marks          markSet
	notes          chan note
	failed         chan error // of the caller's reader or writers
	stopped, isJob atomic.Bool
	prompts        int
	latePrompt     chan struct{}

	startOnce sync.Once
	started   chan struct{}
	pid       int // set before started closes

	returns    atomic.Int32
	returned   chan struct{} // closed once sudo has ended, and both streams have said so
	sudoStatus int

	orphaned  *time.Timer // see wait
	childLeft bool

	done   chan struct{}
	status int
	err    error
}

func (r *Runner) newProcess(s *shell, command Command, sudo *sudoTry) *Process {
	p := &Process{
		runner: r, command: command, sudo: sudo, shell: s, channel: s.channel, serial: r.waiting.callBegins(),
		notes: make(chan note, 8), failed: make(chan error, 1), latePrompt: make(chan struct{}),
		started: make(chan struct{}), returned: make(chan struct{}), done: make(chan struct{}),
	}
	stdout, stderr := command.Stdout, command.Stderr
	if command.SharesWriter() {
		stdout = &lockedWriter{dst: stdout}
		stderr = stdout
	}
	p.stdout, p.stderr = s.stdout.attach(p, stdout), s.stderr.attach(p, stderr)
	return p
}

func (p *Process) raw() bool { return p.shell.tag == "" }

// run waits for a command that was sent to start, and leaves a goroutine to see
// it to its end.
func (p *Process) run(ctx context.Context) error {
	limit := StartLimit
	if p.command.Sudo {
		limit = sudoLimit
	}
	if settled, err := p.awaitStart(ctx, limit); err != nil {
		switch {
		case ctx.Err() != nil:
			if err = interrupted(ctx); !settled {
				err = p.stop(ctx, err)
			}
		case !settled && !errors.Is(err, fault.LinkLost):
			err = p.giveUp(ctx, err)
		}
		_ = p.channel.Close()
		p.finish(-1, err)
		return err
	}
	if p.command.Stdin != nil || p.sudo.asksLate() {
		go p.feed()
	}
	if p.command.Supervised {
		p.becomeJob()
	} else if p.command.SuperviseOn != nil {
		p.runner.running.Go(p.superviseLater)
	}
	go func() {
		status, err := p.await(ctx)
		release := p.leaveShell(err == nil)
		p.finish(status, err)
		release()
	}()
	return nil
}

// leaveShell decides what becomes of the shell of a command that has ended, well or
// not, and returns the part of that which the caller need not wait for.
func (p *Process) leaveShell(well bool) (release func()) {
	before := func() {}
	switch {
	case !well || p.raw():
	case p.command.Supervised:
		before = func() { <-p.over() } // the wrapper stays for its children, and ends them with the channel
	case p.childLeft && !p.marks.has(markHolding):
		p.runner.running.Go(p.dismissWrapper)
	case p.childLeft:
	case p.marks.has(markHolding):
		before = func() { _, _ = io.WriteString(p.channel, "\n") } // see stepHold
	case p.sudo.keepsParent() && p.command.Stdin == nil:
		p.runner.waiting.keepParent(p.shell, p.returned)
		return before
	}
	return func() {
		before()
		_ = p.channel.Close()
	}
}

// finish gives the caller its writers back, and lets Wait return.
func (p *Process) finish(status int, err error) {
	p.stdout.mute(writeLimit)
	p.stderr.mute(writeLimit)
	p.runner.waiting.callEnds(p.serial)
	if p.childLeft && p.command.OnChildLeft != nil {
		p.command.OnChildLeft()
	}
	if closed(p.started) && p.marks.has(markOldGroups) && p.runner.cannotRenew.Load() && p.command.OnOldGroups != nil {
		p.command.OnOldGroups()
	}
	p.status, p.err = status, err
	close(p.done)
}

// Wait returns the exit status, which is 128+n after signal n. It returns once
// the command has ended or, after the end of Start's context, has been stopped.
func (p *Process) Wait() (int, error) {
	<-p.done
	return p.status, p.err
}

func (p *Process) fail(err error) {
	select {
	case p.failed <- err:
	default: // the first failure stands
	}
}
