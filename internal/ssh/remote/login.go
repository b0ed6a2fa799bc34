package remote

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/pool"
)

// The longest exec lines. Dropbear drops the connection past 9,000 bytes, and
// Linux takes no argument over 128 KiB.
const (
	maxExecLine        = 8000
	maxExecLineOpenSSH = 64 << 10
)

// plainPause is how long after an unexplained answer no script of ours is sent,
// so that a file call gets as far as SFTP.
const plainPause = time.Minute

// How the login shell takes a wrapper, from best to worst.
const (
	takesInPlace = iota
	takesPortable
	takesNone
)

// startWrapped tries the command in the best way that the login shell is known
// to take. It tries another only once it is sure that the command has not run.
func (r *Runner) startWrapped(ctx context.Context, command Command, how elevation) (*Process, error) {
	shell := r.shell.Load()
	if command.Raw || shell == takesNone {
		return r.startRaw(ctx, command)
	}
	// After an answer that nothing explains, each call costs one request, as with ssh.
	// A command that needs the wrapper tries it again, and its success ends the doubt.
	if since := r.doubt(); since != nil {
		if !command.needsShell() || command.Plain && time.Since(*since) < plainPause {
			return r.startRaw(ctx, command)
		}
	}
	process, err := r.try(ctx, command, how, shell)
	if err == nil {
		r.shellWorks.Store(true)
	}
	if !errors.Is(err, errUnstarted) {
		return process, err
	}
	if how != asUser {
		if err := process.sudoRefusal(); err != nil {
			return nil, err
		}
	}
	answer := process.answer()
	// A shell that has once run a wrapper is out of order now, and no other kind.
	if !r.shellWorks.Load() && answer.status != statusNoLogin {
		if err := r.learn(ctx, command, shell, answer); err != nil {
			return nil, err
		}
	}
	if r.shell.Load() == shell {
		return nil, fault.Failed.Errorf("the account's shell did not show that the command started: %s", answer.lastWords()).
			Next("Check that its start-up files neither exit nor redirect output")
	}
	return r.startWrapped(ctx, command, how)
}

// doubt returns when a wrapper last met an unexplained answer, unless one has worked.
func (r *Runner) doubt() *time.Time {
	if r.shellWorks.Load() {
		return nil
	}
	return r.unexplainedAt.Load()
}

// learn finds out why a wrapper did not start. A forced command runs for every
// line that is sent, and nothing in SSH reveals one. So no probe follows unless
// the server has said that it did not understand.
func (r *Runner) learn(ctx context.Context, command Command, shell int32, answer answer) error {
	if !answer.rejects() {
		r.unexplainedAt.Store(new(time.Now()))
		code := fault.Failed
		if command.Plain && answer.suggestsSFTP() {
			code = fault.Unsupported // on which a file call asks for SFTP
		}
		return code.Errorf("no shell answered, and the line or a forced command may have run once; the server said: %s", answer.lastWords()).
			Next("On a router or a forced command, call again: plain lines now go as they are (hostlink exec needs --raw). " +
				"Otherwise check that the account's start-up files neither exit nor redirect output")
	}
	learned, err := r.probe(ctx)
	if err == nil {
		r.shell.CompareAndSwap(shell, max(shell, learned))
	}
	return err
}

// probe finds out how a login shell that rejected a wrapper takes a harmless one.
func (r *Runner) probe(ctx context.Context) (int32, error) {
	_, err := r.try(ctx, Command{Line: ":", Plain: true, control: true}, asUser, takesPortable)
	if !errors.Is(err, errUnstarted) {
		return takesPortable, err
	}
	// No marks came back. That must be for lack of sh, and not because the
	// wrapper ran with its output hidden.
	const witness = 73
	process, err := r.startRaw(ctx, Command{Line: fmt.Sprintf("sh -c 'exit %d'", witness), control: true})
	if err != nil {
		return 0, err
	}
	if status, err := process.Wait(); err != nil || status == witness {
		return takesInPlace, err
	}
	return takesNone, nil
}

// try sends one wrapper. With errUnstarted it also returns the process.
func (r *Runner) try(ctx context.Context, command Command, how elevation, shell int32) (*Process, error) {
	channel, err := r.channel(ctx, command)
	if err != nil {
		return nil, err
	}
	encode, limit := inPlace, lineLimit(channel)
	if shell == takesPortable {
		encode = Portable
	}
	script := newScript(command, how, len(command.Line) < limit)
	line := encode(script.text())
	if len(line) > limit {
		script = newScript(command, how, false)
		line = encode(script.text())
	}
	if len(line) > limit {
		_ = channel.Close()
		return nil, fault.BadArguments.Errorf("the folder's path is too long for this server").Next("Change to it in the command")
	}
	return r.send(channel, command, script, line).run(ctx)
}

// startRaw sends the line as it is.
func (r *Runner) startRaw(ctx context.Context, command Command) (*Process, error) {
	if command.Plain {
		return nil, fault.Unsupported.Errorf("this account has no POSIX shell").Next("Use one that has")
	}
	if command.needsShell() {
		return nil, fault.Unsupported.Errorf("sudo, a folder, an environment and supervision need a POSIX shell, which is not in use here").
			Next("Send the command line alone")
	}
	channel, err := r.channel(ctx, command)
	if err != nil {
		return nil, err
	}
	if limit := lineLimit(channel); len(command.Line) > limit {
		_ = channel.Close()
		return nil, fault.BadArguments.Errorf("a line that is sent as it is may have %d bytes on this server", limit).
			Next("Send the bulk as the command's input")
	}
	return r.send(channel, command, nil, command.Line).run(ctx)
}

func (r *Runner) channel(ctx context.Context, command Command) (*pool.Channel, error) {
	switch {
	case command.control:
		return r.pool.Urgent(ctx)
	case command.Apart:
		return r.pool.Apart(ctx)
	}
	return r.pool.Session(ctx)
}

func lineLimit(channel *pool.Channel) int {
	if channel.OpenSSH() {
		return maxExecLineOpenSSH
	}
	return maxExecLine
}

// POSIX reports whether lines reach a POSIX shell. Unless a command has been
// answered already, it runs one that does nothing.
func (r *Runner) POSIX(ctx context.Context) (bool, error) {
	if r.shell.Load() == takesNone || r.doubt() != nil {
		return false, nil
	}
	if r.shellWorks.Load() {
		return true, nil
	}
	err := r.doNothing(ctx)
	if errors.Is(err, fault.Unsupported) {
		return false, nil
	}
	return err == nil, err
}

// doNothing shows whether a wrapper starts.
func (r *Runner) doNothing(ctx context.Context) error {
	process, err := r.Start(ctx, Command{Line: ":", Dir: "/", Plain: true})
	if err == nil {
		_, err = process.Wait()
	}
	return err
}

// Proven reports whether a wrapper has started, which rules out a forced command.
func (r *Runner) Proven() bool { return r.shellWorks.Load() }
