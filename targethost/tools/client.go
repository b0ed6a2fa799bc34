package tools

import (
	"context"
	"time"
)

// Limits are what a client bears of one call. The zero value has none.
type Limits struct {
	// Wait is how long it waits for an answer. By then a command that still runs
	// is returned as a job, and a call that waits for a person fails with [ErrApprovalPending].
	Wait time.Duration
	// Size is the most bytes of a result, as JSON writes them, that it passes on uncut.
	Size int
}

type limitsKey struct{}

// WithLimits returns a context whose calls keep to limits.
func WithLimits(ctx context.Context, limits Limits) context.Context {
	return context.WithValue(ctx, limitsKey{}, limits)
}

// Progress is how many bytes a call has moved. Total is zero if it is not known.
type Progress struct{ Done, Total int64 }

type progressKey struct{}

// WithProgress returns a context whose calls tell report how far they are. It
// is called often and from any goroutine, and must not block.
func WithProgress(ctx context.Context, report func(Progress)) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

// progress returns the function that tells the caller how far a call is.
func progress(ctx context.Context) func(Progress) {
	if report, ok := ctx.Value(progressKey{}).(func(Progress)); ok {
		return report
	}
	return func(Progress) {}
}
