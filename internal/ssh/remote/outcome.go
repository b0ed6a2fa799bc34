package remote

import (
	"context"
	"errors"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// orphanGrace is how long output may still come after the wrapper was killed.
const orphanGrace = 2 * time.Second

func (p *Process) finished() bool {
	return closed(p.stdout.ended) && closed(p.stderr.ended) && p.stdout.marked && p.stderr.marked
}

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
	case p.stdout.marked:
		return p.stdout.status, nil
	case exited && status != 0: // the wrapper was killed
		return status, nil
	case exited:
		return -1, fault.Failed.Errorf("the command ended, but its exit status did not arrive").
			Next("Check on the server whether it took effect before running it again")
	}
	return -1, errOutcomeUnknown()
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
