package tools

import (
	"context"
	"errors"
	"time"
)

// stallLimit is how long a file tool may go without an end or any progress. A
// live link says nothing of the disk behind it, which may hang for ever. The
// limit is longer than the link's own, whose errors say more.
const stallLimit = 6 * time.Minute

// watched returns the tool with stallLimit on its work, and not on its approval.
func (t spec[A, R]) watched() tool {
	run := t.run
	t.run = func(ctx context.Context, c *call, args A) (R, error) {
		report := progress(ctx)
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		stall := time.AfterFunc(stallLimit, func() { stop(timedOut) })
		defer stall.Stop()
		result, err := run(WithProgress(ctx, func(p Progress) {
			stall.Reset(stallLimit)
			report(p)
		}), c, args)
		if err != nil && errors.Is(context.Cause(ctx), timedOut) {
			err = ErrFailed.Errorf("the call was given up after %s without progress (%s)", stallLimit, FailureOf(err).Message).
				Next("Check its effect and the server's disk; for slow work, use host_run")
		}
		return result, err
	}
	return t
}
