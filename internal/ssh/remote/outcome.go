package remote

import (
	"context"
	"errors"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

const (
	// orphanGrace is how long output may still come after the wrapper was killed.
	orphanGrace = 2 * time.Second
	// FlushLimit is how long it may come after the line has ended, as from a filter.
	FlushLimit = 800 * time.Millisecond
)

// finished reports whether both streams have shown the line's end.
func (p *Process) finished() bool {
	return closed(p.stdout.reported) && closed(p.stderr.reported) && p.stdout.marked && p.stderr.marked
}

// await returns how a started command ends.
func (p *Process) await(ctx context.Context) (int, error) {
	err := p.wait(ctx, p.stdout.reported, nil)
	if err == nil {
		err = p.wait(ctx, p.stderr.reported, nil)
	}
	switch {
	case err != nil:
	case p.finished():
		err = p.flush(ctx)
	default: // without its end marks, the status must come from the server
		err = p.wait(ctx, p.over(), nil)
	}
	if p.orphaned != nil {
		p.orphaned.Stop()
	}
	if err != nil {
		return -1, err
	}
	select {
	case err := <-p.failed:
		return -1, err
	default:
		return p.outcome(ctx)
	}
}

// errOverdue is the end of a wait's own limit.
var errOverdue = errors.New("the time is up")

// wait returns nil at signal. If anything else must end the command first, it stops it.
func (p *Process) wait(ctx context.Context, signal <-chan struct{}, limit <-chan time.Time) error {
	exited, abandoned := p.channel.Exited(), p.channel.Abandoned()
	for !closed(signal) {
		select {
		case <-signal:
		case <-limit:
			return errOverdue
		case <-exited:
			exited = nil
			if status, _ := p.channel.Status(); status != 0 && !p.raw() && p.orphaned == nil {
				// An orphan may hold the streams. What has arrived by then is still read.
				p.orphaned = time.AfterFunc(orphanGrace, func() { _ = p.channel.Close() })
			}
		case <-abandoned:
			if abandoned = nil; !p.isJob.Load() {
				return errOutcomeUnknown()
			}
		case err := <-p.failed:
			return p.stop(ctx, err)
		case <-ctx.Done():
			return p.stop(ctx, interrupted(ctx))
		}
	}
	return nil
}

// over returns a channel that is closed once the wrapper has ended, or its channel has.
func (p *Process) over() <-chan struct{} {
	over := make(chan struct{})
	go func() {
		defer close(over)
		select {
		case <-p.returned:
		case <-p.channel.Exited():
		case <-p.channel.Closed():
		}
	}()
	return over
}

// flush waits for what is on its way through the line's filters, and notes if a
// child keeps the streams open.
func (p *Process) flush(ctx context.Context) error {
	limit := time.NewTimer(FlushLimit)
	defer limit.Stop()
	for _, o := range []*output{p.stdout, p.stderr} {
		err := p.wait(ctx, o.ended, limit.C)
		for errors.Is(err, errOverdue) && (p.stdout.behind() || p.stderr.behind()) {
			limit.Reset(FlushLimit / 8)
			err = p.wait(ctx, o.ended, limit.C)
		}
		if p.childLeft = errors.Is(err, errOverdue); p.childLeft {
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// exitStatus returns how the wrapper ended, if the server has said.
func (p *Process) exitStatus() (int, bool) {
	if closed(p.returned) {
		return p.sudoStatus, true
	}
	return p.channel.Status()
}

func (p *Process) outcome(ctx context.Context) (int, error) {
	status, exited := p.exitStatus()
	switch {
	case p.finished():
		return p.stdout.status, nil
	case p.raw() && (exited || !p.lost()):
		return status, nil // a router may give none
	case !p.channel.Ping(): // output may be missing
		return -1, errOutcomeUnknown()
	case p.stderr.marked:
		return p.stderr.status, nil
	case p.stdout.marked:
		return p.stdout.status, nil
	case exited && status != 0: // the wrapper was killed
		return status, nil
	case exited:
		return -1, fault.Failed.Errorf("the command ended, but its exit status did not arrive").
			Next("Check on the server whether it took effect before running it again")
	}
	return -1, p.outliveChannel(ctx)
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

func interrupted(ctx context.Context) error {
	if cause := context.Cause(ctx); errors.Is(cause, fault.LinkLost) {
		return cause
	}
	return fault.Cancelled.Errorf("the command was stopped: %w", ctx.Err())
}
