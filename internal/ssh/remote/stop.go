package remote

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

const (
	stopLimit   = 15 * time.Second
	purposeStop = "stop a command"
)

var signalName = regexp.MustCompile(`^[A-Z][A-Z0-9]{1,9}$`)

// End ends the session that process pid leads, with every process in it.
func (r *Runner) End(ctx context.Context, pid int, sudo bool) error {
	return r.end(ctx, Command{Line: endLine(pid, stepStop), Purpose: purposeStop, Sudo: sudo})
}

// endLine returns a script whose last step may end the session that process pid leads.
func endLine(pid int, step string) string {
	return oneLine(fmt.Sprint("_hl_id=", pid), declareFind, declareEnd, step)
}

func (r *Runner) end(ctx context.Context, script Command) error {
	ctx, cancel := withStopLimit(context.WithoutCancel(ctx))
	defer cancel()
	status, err := r.control(ctx, script)
	if asRoot := script.Sudo && script.User == ""; err == nil && status != 0 && !asRoot {
		script.Sudo, script.User = true, "" // the command called sudo itself
		status, err = r.control(ctx, script)
	}
	if err == nil && status != 0 {
		return fault.Failed.Errorf("some of its processes did not end").Next("End them by hand")
	}
	return err
}

func withStopLimit(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, stopLimit,
		fault.Failed.Errorf("the server had no free session, or did not answer, for %s", stopLimit).
			Next("Check its load, and call again"))
}

// control runs a script of ours about another command.
func (r *Runner) control(ctx context.Context, command Command) (status int, err error) {
	command.Kind, command.control = OwnScript, true
	process, err := r.start(ctx, command)
	if err == nil {
		status, err = process.Wait()
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fault.From(context.Cause(ctx))
	}
	return status, err
}

// script returns a command of ours that has the rights of p's wrapper.
func (p *Process) script(purpose, line string) Command {
	command := Command{Line: line, Purpose: purpose}
	if p.sudo.startsShell() {
		command.Sudo, command.User = true, p.command.User
	}
	return command
}

// dismissWrapper ends a wrapper that waits for its relays, which a child keeps
// busy. Should that fail, it takes up one of the server's sessions for as long.
func (p *Process) dismissWrapper() {
	ctx, cancel := withStopLimit(context.WithoutCancel(p.runner.ctx))
	defer cancel()
	_, _ = p.runner.control(ctx, p.script("leave a command's children running", fmt.Sprint("kill -KILL ", p.pid)))
}

// Signal sends the command and its process group a signal, named as kill names
// it: TERM, INT, HUP. Once the command has ended it does nothing.
func (p *Process) Signal(ctx context.Context, name string) error {
	if !signalName.MatchString(name) {
		return fault.BadArguments.Errorf("%.20q is not the name of a signal", name).
			Next("Use one such as TERM, INT or HUP")
	}
	if closed(p.done) {
		return nil
	}
	ctx, cancel := withStopLimit(ctx)
	defer cancel()
	if p.raw() {
		select {
		case err := <-p.requestSignal(name):
			return err
		case <-ctx.Done():
			return fault.From(context.Cause(ctx))
		}
	}
	status, err := p.runner.control(ctx,
		p.script("signal a command", fmt.Sprintf("kill -%s -%d||kill -%[1]s %[2]d", name, p.pid)))
	if err == nil && status != 0 && !closed(p.done) {
		return fault.Failed.Errorf("the server could not send the signal %s", name).Next("Check its name")
	}
	return err
}

// stop ends the command, and returns the error to report: cause, if it is sure
// that the command is gone.
func (p *Process) stop(ctx context.Context, cause error) error {
	p.stopped.Store(true)
	if p.command.control {
		return cause
	}
	if p.raw() {
		// There is no shell to do more with, and Close follows.
		p.requestSignal("TERM")
		p.awaitOutput()
		return cause
	}
	// A command that has been sent may yet start.
	if settled, err := p.awaitStart(context.WithoutCancel(ctx), stopLimit); err != nil && !closed(p.started) {
		if settled {
			return cause
		}
		return p.unstopped(cause, err)
	}
	if err := p.runner.end(ctx, p.script(purposeStop, endLine(p.pid, stepStop))); err != nil && !p.finished() {
		p.requestSignal("TERM")
		p.awaitOutput()
		return p.unstopped(cause, err)
	}
	p.awaitOutput()
	return cause
}

// giveUp keeps a command that is overdue from starting, and returns overdue if
// that was in time. On a slow link the word of its start may be on its way.
func (p *Process) giveUp(ctx context.Context, overdue error) error {
	_ = p.channel.Close()
	if !p.channel.Ping() {
		return errOutcomeUnknown()
	}
	if p.awaitOutput(); !closed(p.started) {
		return overdue
	}
	return p.stop(ctx, fault.Failed.Errorf("the server said too late that the command had started, so it was stopped").
		Next("Check on the server whether it took effect before running it again"))
}

// awaitOutput gives the last output of a stopped command time to arrive. The
// streams may never end: a detached child can hold them.
func (p *Process) awaitOutput() {
	limit := time.NewTimer(500*time.Millisecond + 2*p.runner.pool.RoundTrip())
	defer limit.Stop()
	for _, s := range []*output{p.stdout, p.stderr} {
		select {
		case <-s.ended:
		case <-limit.C:
			return
		}
	}
}

// requestSignal is all that SSH itself has for stopping a command. On a stalled
// connection even sending the request waits, until the connection ends.
func (p *Process) requestSignal(name string) <-chan error {
	sent := make(chan error, 1)
	go func() {
		_, err := p.channel.SendRequest("signal", false, sshString(name))
		if err != nil && !p.channel.Ping() {
			sent <- errOutcomeUnknown()
		}
		close(sent)
	}()
	return sent
}

// unstopped does not wrap cause, which would tell a caller that the command is gone.
func (p *Process) unstopped(cause, err error) error {
	code, why := fault.Failed, fault.From(err).Message()
	// A link that is being closed is not worth the wait for its verdict.
	if errors.Is(err, fault.LinkLost) || errors.Is(cause, fault.LinkLost) || !p.channel.Ping() {
		code, why = fault.LinkLost, "the link is gone, and the outcome is unknown"
	}
	why, _, _ = strings.Cut(why, ". ") // the next step is another one here
	return code.Errorf("the command was to be stopped but may still be running: %s", why).
		Next("Look at the server's processes before running it again")
}
