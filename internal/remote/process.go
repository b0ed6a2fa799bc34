package remote

import (
	"context"
	"errors"
	"io"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/pool"
)

const (
	startLimit = time.Minute // for the login shell's start-up files, and sudo

	// orphanGrace is how long output may still come after the wrapper was killed.
	orphanGrace = 2 * time.Second
)

// errUnstarted is a wrapper that ended without starting the command.
var errUnstarted = errors.New("the command did not start")

// A Process is a command on the server.
type Process struct {
	runner  *Runner
	command Command
	script  *script // nil for a line that was sent as it is
	channel *pool.Channel

	stdout, stderr *stream
	notes          chan note
	failed         chan error // of the caller's reader or writers
	refused        atomic.Bool
	stopped        atomic.Bool
	prompts        int

	startOnce sync.Once
	started   chan struct{}
	pid       int // set before started closes

	done   chan struct{}
	status int
	err    error
}

// A note is a mark about the command's start.
type note struct {
	kind  byte
	value int
}

// send asks the server to run line, and does not wait for its answer.
func (r *Runner) send(channel *pool.Channel, command Command, script *script, line string) *Process {
	p := &Process{
		runner: r, command: command, script: script, channel: channel,
		notes: make(chan note, 4), failed: make(chan error, 1), started: make(chan struct{}), done: make(chan struct{}),
	}
	stdout, stderr := command.Stdout, command.Stderr
	if stdout != nil && reflect.ValueOf(stdout).Comparable() && stdout == stderr {
		stdout = &lockedWriter{dst: stdout}
		stderr = stdout
	}
	p.stdout, p.stderr = newStream(p, stdout), newStream(p, stderr)
	r.tasks.Go(func() {
		ok, err := channel.SendRequest("exec", true, sshString(line))
		if !ok && err == nil {
			p.refused.Store(true)
			_ = channel.Close()
		}
		if ok && script == nil {
			p.noteStart(0)
		}
		if ok && !p.takesInput() {
			_ = channel.CloseWrite() // fails only once the channel has ended
		}
	})
	r.tasks.Go(func() { p.stdout.pump(channel) })
	r.tasks.Go(func() { p.stderr.pump(channel.Stderr()) })
	return p
}

func sshString(text string) []byte { return ssh.Marshal(struct{ Text string }{text}) }

// Wait returns the exit status, which is 128+n after signal n. It returns once
// the command has ended or, after the end of Start's context, has been stopped.
func (p *Process) Wait() (int, error) {
	<-p.done
	return p.status, p.err
}

func (p *Process) noteStart(pid int) {
	p.startOnce.Do(func() {
		if p.script != nil && pid <= 1 {
			return // to kill, -1 and 0 mean other processes
		}
		p.pid = pid
		close(p.started)
	})
}

func (p *Process) note(kind byte, value int) {
	select {
	case p.notes <- note{kind, value}:
	default: // only a server that floods us with marks
	}
}

func (p *Process) fail(err error) {
	select {
	case p.failed <- err:
	default: // the first failure stands
	}
}

// awaitStart answers sudo, and returns nil once the command runs.
func (p *Process) awaitStart(ctx context.Context, limit time.Duration) error {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for ended := p.stderr.ended; ; {
		select {
		case <-p.started:
			return nil
		case n := <-p.notes:
			if err := p.obey(n); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		case <-timer.C:
			return fault.Failed.Errorf("the command did not start within %s", limit).
				Next("Check that the account's start-up files wait for nothing")
		case <-ended:
			if len(p.notes) == 0 {
				ended = nil
			}
		case <-p.closedAfter(ended):
			select {
			case <-p.stdout.ended:
			case <-p.started:
			}
			return p.whyUnstarted()
		}
	}
}

// closedAfter fires once the channel has closed, but not while there are marks to read.
func (p *Process) closedAfter(reading <-chan struct{}) <-chan struct{} {
	if reading != nil {
		return nil
	}
	return p.channel.Closed()
}

func (p *Process) obey(n note) error {
	switch {
	case n.kind == markPrompt:
		return p.answerSudo()
	case n.kind == markNoFolder && n.value == 0:
		return fault.PermissionDenied.Errorf("the folder %s cannot be entered", p.command.folderName()).Next("Use sudo, or another folder")
	case n.kind == markNoFolder:
		return fault.NotFound.Errorf("there is no folder %s", p.command.folderName()).Next("Create it, or name another by its full path")
	}
	return nil
}

func (p *Process) whyUnstarted() error {
	_, exited := p.channel.Status()
	switch {
	case closed(p.started):
		return nil
	case p.refused.Load():
		return fault.Unsupported.Errorf("the server runs no commands for this account").Next("Use the file tools, or another account")
	case p.script == nil && (exited || !p.lost()):
		return nil // it ended before its exec request was answered
	case p.lost():
		return errOutcomeUnknown()
	}
	return errUnstarted
}

// lost reports whether the connection ended under the command.
func (p *Process) lost() bool {
	_, exited := p.channel.Status()
	return closed(p.channel.Closed()) && !exited && !p.channel.Ping()
}

func errOutcomeUnknown() error {
	return fault.LinkLost.Errorf("the link was lost after the command was sent, so its outcome is unknown").
		Next("Check on the server whether it took effect before running it again")
}

// complaint returns what the server printed in place of starting the command.
func (p *Process) complaint() string {
	var text []byte
	for _, s := range []*stream{p.stdout, p.stderr} {
		s.mu.Lock()
		text = append(append(text, s.prelude...), '\n')
		s.mu.Unlock()
	}
	return strings.TrimSpace(string(text))
}

func (p *Process) takesInput() bool {
	return p.command.Stdin != nil || (p.script != nil && (p.script.preamble != "" || p.script.elevation&byPassword != 0))
}

// feed sends the preamble and the caller's input. It is the one goroutine that
// Close cannot wait for, since a read of the caller's cannot be interrupted.
func (p *Process) feed() {
	if p.script != nil && p.script.preamble != "" {
		if _, err := io.WriteString(p.channel, p.script.preamble); err != nil {
			return
		}
		if p.script.longPreamble() && p.command.Stdin != nil {
			select {
			case <-p.notes:
			case <-p.done:
				return
			}
		}
	}
	if p.command.Stdin != nil {
		input := &inputWriter{p: p}
		if _, err := io.Copy(input, p.command.Stdin); err != nil {
			if !input.refused {
				p.fail(err) // the command must not take a broken input for a whole one
			}
			return
		}
	}
	_ = p.channel.CloseWrite() // fails only once the channel has ended
}

// inputWriter tells a command that takes no more input from input that fails.
type inputWriter struct {
	p       *Process
	refused bool
}

func (w *inputWriter) Write(data []byte) (int, error) {
	n, err := w.p.channel.Write(data)
	if err == nil && closed(w.p.done) {
		err = io.ErrClosedPipe
	}
	w.refused = err != nil
	return n, err
}

func (p *Process) streamsEnded() bool { return closed(p.stdout.ended) && closed(p.stderr.ended) }

func (p *Process) finished() bool { return p.streamsEnded() && p.stdout.marked && p.stderr.marked }

// await returns how a started command ends.
func (p *Process) await(ctx context.Context) (int, error) {
	stdout, stderr := p.stdout.ended, p.stderr.ended
	exited, gone := p.channel.Exited(), p.channel.Closed()
	var grace <-chan time.Time
	// Without its end marks, the status must come from the server.
	for stdout != nil || stderr != nil || (!p.finished() && exited != nil && gone != nil) {
		select {
		case <-stdout:
			stdout = nil
		case <-stderr:
			stderr = nil
		case <-gone:
			gone = nil
		case <-exited:
			exited = nil
			if status, _ := p.channel.Status(); status != 0 && p.script != nil {
				grace = time.After(orphanGrace)
			}
		case <-grace:
			_ = p.channel.Close() // an orphan holds the streams; what has arrived is still read
		case err := <-p.failed:
			return -1, p.stop(ctx, err)
		case <-ctx.Done():
			return -1, p.stop(ctx, interrupted(ctx))
		}
	}
	select {
	case err := <-p.failed:
		return -1, err
	default:
		return p.outcome()
	}
}

func (p *Process) outcome() (int, error) {
	status, exited := p.channel.Status()
	switch {
	case p.finished():
		return p.stdout.status, nil
	case p.script == nil && (exited || !p.lost()):
		return status, nil // a router may give none
	case !p.channel.Ping(): // output may be missing
	case p.stderr.marked:
		return p.stderr.status, nil
	case exited:
		return status, nil
	}
	return -1, errOutcomeUnknown()
}

func interrupted(ctx context.Context) error {
	if cause := context.Cause(ctx); errors.Is(cause, fault.LinkLost) {
		return cause
	}
	return fault.Cancelled.Errorf("the command was stopped: %w", ctx.Err())
}
