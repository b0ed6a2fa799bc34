package remote

import (
	"context"
	"errors"
	"time"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// StartLimit is the time that a login shell has for its start-up files.
const StartLimit = 30 * time.Second

// MaxGreeting is how much they may print.
const MaxGreeting = 4 << 20

// sudoLimit is longer, since sudo may wait for a name server or a directory.
const sudoLimit = 2 * StartLimit

// errUnstarted is a wrapper that ended without starting the command.
var errUnstarted = errors.New("the command did not start")

// ErrEndlessGreeting returns the error for a login shell that prints more than
// [MaxGreeting] and starts nothing.
func ErrEndlessGreeting() error {
	return fault.TooLarge.Errorf("the account printed over %d MiB of greeting, so it is unknown whether anything started", MaxGreeting>>20).
		Next("Check that its start-up files come to an end, and that it has no forced command")
}

// A note is a mark about the command's start.
type note struct {
	kind  byte
	value int
}

func (p *Process) noteStart(pid int) {
	p.startOnce.Do(func() {
		if !p.raw() && pid <= 1 {
			return // to kill, -1 and 0 mean other processes
		}
		if p.sudo != nil {
			p.runner.sudoWorks.Store(true) // now, since stopping this very command takes sudo again
		}
		p.pid = pid
		close(p.started)
	})
}

func (p *Process) noteReturn(status int) {
	if p.returns.Add(1) == 2 {
		p.sudoStatus = status
		close(p.returned)
	}
}

// awaitStart answers sudo, and returns nil once the command runs. With an error,
// settled says that it is sure never to start.
func (p *Process) awaitStart(ctx context.Context, limit time.Duration) (settled bool, err error) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	// The channel's end, or sudo's, counts only once both streams have been read for marks.
	ends := []<-chan struct{}{p.stderr.ended, p.stdout.ended, p.channel.Closed()}
	returned := p.returned
	for len(ends) > 0 || len(p.notes) > 0 {
		var next <-chan struct{}
		if len(ends) > 0 {
			next = ends[0]
		}
		select {
		case <-p.started:
			return true, nil
		case n := <-p.notes:
			if err := p.obey(n); err != nil {
				return true, err
			}
		case <-next:
			ends = ends[1:]
		case <-returned:
			ends, returned = nil, nil
		case <-p.channel.Abandoned():
			return false, errOutcomeUnknown()
		case <-ctx.Done():
			return false, ctx.Err()
		case <-timer.C:
			return false, fault.Failed.Errorf("the command did not start within %s", limit).
				Next("Check that the account's start-up files wait for nothing; a forced command that reads input needs raw lines").
				Suggest(hostlink.SetShell, "")
		}
	}
	err = p.whyUnstarted()
	return !errors.Is(err, fault.LinkLost), err
}

func (p *Process) note(kind byte, value int) {
	if p.marks.add(kind); kind == markPrivate { // the start may be heard before the note is read
		p.runner.noteTimestamp(value == 0)
	}
	select {
	case p.notes <- note{kind, value}:
	default: // only a server that floods us with marks
	}
}

func (p *Process) obey(n note) error {
	switch {
	case n.kind == markFlood:
		return ErrEndlessGreeting()
	case n.kind == markPrompt:
		return p.answerSudo()
	case n.kind == markAdmitted:
		return p.admitted()
	case n.kind == markNoFolder && n.value == 0:
		return fault.PermissionDenied.Errorf("the folder %s cannot be entered", p.command.folderName()).
			Next("Use sudo, or another folder")
	case n.kind == markNoFolder:
		return fault.NotFound.Errorf("there is no folder %s", p.command.folderName()).
			Next("Create it, or name another by its full path")
	}
	return nil
}

func (p *Process) whyUnstarted() error {
	_, exited := p.channel.Status()
	switch {
	case closed(p.started):
		return nil
	case p.shell.refused.Load():
		return fault.Unsupported.Errorf("the server runs no commands for this account").
			Next("Use the file tools, or another account")
	case p.raw() && (exited || !p.lost()):
		return nil // it ended before its exec request was answered
	case !closed(p.returned) && p.lost():
		return errOutcomeUnknown()
	}
	return errUnstarted
}
