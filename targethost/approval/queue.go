package approval

import (
	"context"
	"crypto/rand"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Queue is an [Approver] that keeps requests in memory until an operator
// answers them. The zero value is ready, and it is safe for concurrent use.
type Queue struct {
	mu      sync.Mutex
	waiting []*waiter     // oldest first
	asked   uint64        // requests ever added
	arrival chan struct{} // closed at the next arrival; nil if nobody watches
}

// A Pending is a request that waits in a [Queue].
type Pending struct {
	// ID is random, so an answer cannot reach a later request, even after a restart.
	ID string `json:"id"`
	Request
	// Asked is when it began to wait.
	Asked time.Time `json:"asked"`
	// Expires is when it will be denied. Zero means that it has no limit.
	Expires time.Time `json:"expires,omitzero"`
}

type waiter struct {
	Pending
	place  uint64
	answer chan Decision
}

// Approve adds the request to the queue, until it is answered or ctx ends.
func (q *Queue) Approve(ctx context.Context, request Request) (Decision, error) {
	const idLength = 12
	w := &waiter{
		Pending: Pending{ID: strings.ToLower(rand.Text()[:idLength]), Request: request, Asked: time.Now()},
		answer:  make(chan Decision, 1),
	}
	w.Expires, _ = ctx.Deadline()
	q.add(w)
	select {
	case decision := <-w.answer:
		return decision, nil
	case <-ctx.Done():
		q.settle(Decision{}, func(p Pending) bool { return p.ID == w.ID })
		return Decision{}, ctx.Err()
	}
}

func (q *Queue) add(w *waiter) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.asked++
	w.place = q.asked
	q.waiting = append(q.waiting, w)
	if q.arrival != nil {
		close(q.arrival)
		q.arrival = nil
	}
}

// List returns the requests that wait, oldest first.
func (q *Queue) List() []Pending {
	pending, _, _ := q.since(0)
	return pending
}

// Watch yields the requests that wait, and then each new one, until ctx ends.
// A slow reader holds nothing up, and misses only requests that no longer wait.
func (q *Queue) Watch(ctx context.Context) iter.Seq[Pending] {
	return func(yield func(Pending) bool) {
		for seen := uint64(0); ctx.Err() == nil; {
			pending, last, arrival := q.since(seen)
			seen = last
			for _, p := range pending {
				if !yield(p) {
					return
				}
			}
			select {
			case <-arrival:
			case <-ctx.Done():
			}
		}
	}
}

func (q *Queue) since(place uint64) (pending []Pending, last uint64, arrival <-chan struct{}) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, w := range q.waiting {
		if w.place > place {
			pending = append(pending, w.Pending)
		}
	}
	if q.arrival == nil {
		q.arrival = make(chan struct{})
	}
	return pending, q.asked, q.arrival
}

// Allow lets the request go ahead, on the word of by. It returns an
// [ErrNotFound] if the request is not waiting.
func (q *Queue) Allow(id, by string) error {
	return q.answer(id, Decision{Allowed: true, By: by})
}

// Deny is the opposite of [Queue.Allow]. The agent is told the reason, if any.
func (q *Queue) Deny(id, by, reason string) error {
	return q.answer(id, Decision{By: by, Reason: reason})
}

func (q *Queue) answer(id string, decision Decision) error {
	if q.settle(decision, func(p Pending) bool { return p.ID == id }) == 0 {
		return ErrNotFound.Errorf("no request %.40q is waiting; it may have been answered or have run out of time", id).
			Next("List the approvals again")
	}
	return nil
}

// Void denies every waiting request that matches, such as those for a host whose
// key has changed, and returns how many there were. match must not use q.
func (q *Queue) Void(reason string, match func(Request) bool) int {
	return q.settle(Decision{Reason: reason}, func(p Pending) bool { return match(p.Request) })
}

func (q *Queue) settle(decision Decision, match func(Pending) bool) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	before := len(q.waiting)
	q.waiting = slices.DeleteFunc(q.waiting, func(w *waiter) bool {
		if !match(w.Pending) {
			return false
		}
		w.answer <- decision
		return true
	})
	return before - len(q.waiting)
}
