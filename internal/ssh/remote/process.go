package remote

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/pool"
)

// writeLimit is how long the end of a command waits for a write of its output.
const writeLimit = time.Second

// A Process is a command on the server. Its goroutines end with its channel.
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

// send asks the server to run line, and does not wait for its answer.
func (r *Runner) send(channel *pool.Channel, command Command, script *script, line string) *Process {
	p := &Process{
		runner: r, command: command, script: script, channel: channel,
		notes: make(chan note, 4), failed: make(chan error, 1), started: make(chan struct{}), done: make(chan struct{}),
	}
	stdout, stderr := command.Stdout, command.Stderr
	if command.SharesWriter() {
		stdout = &lockedWriter{dst: stdout}
		stderr = stdout
	}
	p.stdout, p.stderr = newStream(p, stdout), newStream(p, stderr)
	go func() {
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
	}()
	go p.stdout.pump(channel)
	go p.stderr.pump(channel.Stderr())
	return p
}

func sshString(text string) []byte { return ssh.Marshal(struct{ Text string }{text}) }

// run waits for a command that was sent to start, and leaves a goroutine to see
// it to its end. With errUnstarted it also returns the process.
func (p *Process) run(ctx context.Context) (*Process, error) {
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
		p.finish(-1, err)
		_ = p.channel.Close()
		if errors.Is(err, errUnstarted) {
			return p, err
		}
		return nil, err
	}
	if p.takesInput() {
		go p.feed()
	}
	go func() {
		p.finish(p.await(ctx))
		if p.command.Supervised && p.err == nil {
			<-p.channel.Closed() // its children live for as long as the channel does
		}
		_ = p.channel.Close()
	}()
	return p, nil
}

// finish gives the caller its writers back, and lets Wait return.
func (p *Process) finish(status int, err error) {
	p.stdout.mute(writeLimit)
	p.stderr.mute(writeLimit)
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
