package remote

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/pool"
)

// statusNoLogin is how sshd and bash end a login that cannot be had just now,
// as when the account may start no more processes.
const statusNoLogin = 254

// A forced command runs for every request that is sent, and nothing in SSH reveals
// one. So a command is tried again only after a shell of ours has booted, and has
// then ended without starting it.

// Proven reports whether a wrapper has started, which rules out a forced command.
func (r *Runner) Proven() bool { return r.proven.Load() }

func (r *Runner) inDoubt() bool { return r.doubted.Load() && !r.Proven() }

// startAsAccount signs in again if the account's groups have changed.
func (r *Runner) startAsAccount(ctx context.Context, command Command) (*Process, error) {
	for renewed := false; ; renewed = true {
		keptGroups := r.keepsGroups.Load()
		p, err := r.try(ctx, command, nil)
		switch {
		case err == nil:
			return p, nil
		case !errors.Is(err, errUnstarted):
			return nil, err
		case !p.marks.has(markOldGroups) || keptGroups:
			return nil, p.noShell()
		case renewed: // the server gives a sign-in other groups than its database has
			r.keepsGroups.Store(true)
		default:
			done, err := r.pool.Renew(ctx, p.channel)
			if err != nil {
				return nil, err
			}
			if !done {
				r.cannotRenew.Store(true)
				r.keepsGroups.Store(true)
			}
		}
	}
}

// try gives the command to a shell that waits, or else to a new one. With
// errUnstarted it also returns the process.
func (r *Runner) try(ctx context.Context, command Command, sudo *sudoTry) (*Process, error) {
	if !r.Proven() || sudo != nil && !sudo.startsShell() {
		command = command.inputAfterStart() // it is for neither a forced command nor sudo's prompt
	}
	if !command.Apart {
		if s := r.waiting.take(command); s != nil {
			p, err := r.tryOn(ctx, s, true, command, sudo)
			if diedWaiting := errors.Is(err, errUnstarted) && closed(s.ready) && p.silent(); !diedWaiting {
				return p, err
			}
		}
	}
	channel, err := r.channel(ctx, command)
	if err != nil {
		return nil, err
	}
	return r.tryOn(ctx, r.newShell(channel, false), false, command, sudo)
}

func (r *Runner) tryOn(ctx context.Context, s *shell, waiting bool, command Command, sudo *sudoTry) (*Process, error) {
	p := r.newProcess(s, command, sudo)
	p.send(waiting)
	err := p.run(ctx)
	if errors.Is(err, errUnstarted) && !closed(s.ready) {
		r.quickLogin.Store(false) // the login shell may have been changed
	}
	return p, err
}

// noteShell learns from a shell that has booted.
func (r *Runner) noteShell(s *shell, quickLogin bool) {
	r.openSSH.Store(s.channel.OpenSSH())
	r.quickLogin.Store(quickLogin)
	r.proven.Store(true)
}

// launch returns the quickest way to start s.
func (r *Runner) launch(s *shell) launch {
	quick := r.quickLogin.Load()
	return launch{
		quickLogin: quick, inPlace: quick && s.channel.OpenSSH() && !r.far(), showEnvironment: r.usesTimestamp(),
	}
}

// silent reports whether the shell gave no sign of having read the request.
func (p *Process) silent() bool { return p.marks.bits.Load() == 0 && !closed(p.returned) }

// noShell explains a request that no wrapper answered.
func (p *Process) noShell() error {
	r, words := p.runner, cmp.Or(lastLines(p.said()), "nothing")
	if status, _ := p.channel.Status(); r.Proven() || status == statusNoLogin {
		return fault.Failed.Errorf("the account's shell did not show that the command started: %s", words).
			Next("Check that its start-up files neither exit nor redirect output")
	}
	r.doubted.Store(true)
	code := fault.Failed
	if p.command.isOwn() {
		code = fault.Unsupported // on which a file call does with SFTP
	}
	return code.
		Errorf("no shell answered, and the line or a forced command may have run once; the server said: %s", words).
		Next("Check that the account's start-up files neither exit nor redirect output, or say what it offers: raw for "+
			"a router, a forced command or a restricted shell, sftp for files alone. Within this run, lines now go raw").
		Suggest(hostlink.SetShell, "")
}

// said returns what the server printed in place of starting the command.
func (p *Process) said() string {
	return strings.TrimSpace(p.shell.stdout.said() + "\n" + p.shell.stderr.said())
}

// lastLines keeps the end of what a server said, in whole lines: a cut inside
// one could leave part of a secret that masking would no longer know.
func lastLines(said string) string {
	const maxLine = 1000
	lines := slices.DeleteFunc(strings.Split(said, "\n"), func(line string) bool { return len(line) > maxLine })
	return strings.TrimSpace(strings.Join(lines[max(0, len(lines)-2):], "\n"))
}

// startRaw sends the line as it is.
func (r *Runner) startRaw(ctx context.Context, command Command) (*Process, error) {
	if command.isOwn() {
		return nil, fault.Unsupported.Errorf("this account has no POSIX shell").
			Next("Use an account that has one, or say that this one does").Suggest(hostlink.SetShell, "")
	}
	if command.needsShell() {
		return nil, fault.Unsupported.
			Errorf("sudo, a folder, an environment and supervision need a POSIX shell, which is not in use here").
			Next("Send the command line alone")
	}
	channel, err := r.channel(ctx, command)
	if err != nil {
		return nil, err
	}
	s := r.newShell(channel, true)
	if len(command.Line) > s.lineLimit() {
		_ = channel.Close()
		return nil, fault.BadArguments.
			Errorf("a line that is sent as it is may have %d bytes on this server", s.lineLimit()).
			Next("Send the bulk as the command's input")
	}
	p := r.newProcess(s, command.inputAfterStart(), nil)
	s.exec(command.Line, "")
	go func() {
		if !s.await(s.listening) {
			return
		}
		if p.noteStart(0); !command.hasInput() {
			_ = channel.CloseWrite() // fails only once the channel has ended
		}
	}()
	if err := p.run(ctx); err != nil {
		return nil, err
	}
	return p, nil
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

// POSIX reports whether lines reach a POSIX shell. Unless that is known, it runs a
// command that does nothing, and fails if that does.
func (r *Runner) POSIX(ctx context.Context) (bool, error) {
	if r.config.Raw || r.config.FilesOnly || r.inDoubt() {
		return false, nil
	}
	if r.Proven() {
		return true, nil
	}
	err := r.doNothing(ctx)
	return err == nil, err
}

// doNothing shows whether a wrapper starts.
func (r *Runner) doNothing(ctx context.Context) error {
	process, err := r.Start(ctx, Command{Line: ":", Dir: "/", Kind: OwnScript})
	if err == nil {
		_, err = process.Wait()
	}
	return err
}
