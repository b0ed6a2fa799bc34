// Package wait sleeps for as long as a context lets it.
package wait

import (
	"context"
	"time"
)

// For reports whether d has passed, and returns early if ctx ends.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
