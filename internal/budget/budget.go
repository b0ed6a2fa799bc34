// Package budget bounds the memory that the calls under way may take together.
package budget

import (
	"golang.org/x/sync/semaphore"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// A Budget admits calls by their size. It never waits, since a call that waits
// holds its bytes too.
type Budget struct {
	bytes            *semaphore.Weighted
	minCost, maxCost int64
}

// New returns a budget for count calls of minCost bytes or less. A larger one
// counts for its size, and none for more than maxCost.
func New(count, minCost, maxCost int64) Budget {
	return Budget{semaphore.NewWeighted(count * minCost), minCost, maxCost}
}

// Take admits a call, or fails with the code busy. A size that is not known is
// negative, and counts as the largest. giveBack is never nil.
func (b Budget) Take(size int64) (giveBack func(), err error) {
	cost := min(max(size, b.minCost), b.maxCost)
	if size < 0 {
		cost = b.maxCost
	}
	if !b.bytes.TryAcquire(cost) {
		return func() {}, fault.Busy.Errorf("too many calls are under way, so this one was not sent").
			Next("Wait for some of them to end")
	}
	return func() { b.bytes.Release(cost) }, nil
}
