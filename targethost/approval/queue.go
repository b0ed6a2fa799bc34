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

// A Queue is an [Approver] that keeps requests in memory until a person answers
// them, from wherever that may be. The first answer wins. The zero value is ready,
// and it is safe for concurrent use.
type Queue struct {
	// Heard, unless nil, reports whether anyone would hear of a request, beside those
	// who [Queue.Listen]. One that nobody would hear of is denied at once. With nil,
	// every request waits. Set it before the queue is used.
	Heard func() bool

	mu        sync.Mutex
	waiting   []*waiter // oldest first, as are the next two
	standing  []Standing
	questions []*openQuestion
	listeners int
	relays    int
	asked     uint64        // requests ever added
	changed   chan struct{} // closed at the next change; nil if nobody waits for that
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
	identity string
	place    uint64
	answer   chan Decision
	// followers end the contexts of [Queue.WhileWaiting].
	followers []context.CancelCauseFunc
}

const unheard = "nobody would hear of it, as it takes an MCP client with elicitation, " +
	"hostlink approvals watch, hostlink console or a program that is told of approvals"

func newID() string {
	const length = 12
	return strings.ToLower(rand.Text()[:length])
}

// Approve adds the request to the queue, until it is answered or ctx ends. A
// [Standing] answer that covers it allows it at once.
func (q *Queue) Approve(ctx context.Context, request Request) (Decision, error) {
	w := &waiter{
		Pending:  Pending{ID: newID(), Request: request, Asked: time.Now()},
		identity: request.Identity(),
		answer:   make(chan Decision, 1),
	}
	w.Expires, _ = ctx.Deadline()
	q.add(w, q.WouldBeHeard())
	select {
	case decision := <-w.answer:
		return decision, nil
	case <-ctx.Done():
		q.mu.Lock()
		defer q.mu.Unlock()
		q.settle(Decision{}, func(other *waiter) bool { return other == w })
		return Decision{}, ctx.Err()
	}
}

func (q *Queue) add(w *waiter, heard bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.dropExpired()
	if i := slices.IndexFunc(q.standing, w.coveredBy); i >= 0 {
		w.answer <- q.standing[i].decision()
		return
	}
	if !heard {
		w.answer <- Decision{Reason: unheard}
		return
	}
	q.asked++
	w.place = q.asked
	q.waiting = append(q.waiting, w)
	q.announce()
}

// Listen says that someone hears of what waits, until stop is called.
func (q *Queue) Listen() (stop func()) { return q.countIn(&q.listeners) }

func (q *Queue) countIn(count *int) (countOut func()) {
	add := func(change int) {
		q.mu.Lock()
		defer q.mu.Unlock()
		*count += change
	}
	add(1)
	return sync.OnceFunc(func() { add(-1) })
}

// WouldBeHeard reports whether a request made now would wait for a person.
func (q *Queue) WouldBeHeard() bool {
	q.mu.Lock()
	listened := q.listeners > 0
	q.mu.Unlock()
	return listened || q.HeardElsewhere()
}

// HeardElsewhere is [Queue.WouldBeHeard] without those who listen or watch. It tells one of
// them who has no answer whether another may: through a [Queue.Relay], or as Heard says.
func (q *Queue) HeardElsewhere() bool {
	q.mu.Lock()
	relayed := q.relays > 0
	q.mu.Unlock()
	return relayed || q.Heard == nil || q.Heard()
}

// Changed returns a channel that is closed when a request, a question or a standing
// answer next comes or goes, but for an answer that just runs out. Take it before
// you list them, and no change is missed.
func (q *Queue) Changed() <-chan struct{} {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.changed == nil {
		q.changed = make(chan struct{})
	}
	return q.changed
}

// announce closes the channel of Changed. The caller holds q.mu.
func (q *Queue) announce() {
	if q.changed != nil {
		close(q.changed)
		q.changed = nil
	}
}

// List returns the requests that wait, oldest first.
func (q *Queue) List() []Pending {
	pending, _ := q.since(0)
	return pending
}

// Watch yields the requests that wait, and then each new one, until ctx ends.
// A slow reader holds nothing up, and misses only requests that no longer wait.
// It counts as a listener.
func (q *Queue) Watch(ctx context.Context) iter.Seq[Pending] {
	return func(yield func(Pending) bool) {
		defer q.Listen()()
		for seen := uint64(0); ctx.Err() == nil; {
			changed := q.Changed()
			pending, last := q.since(seen)
			seen = last
			for _, p := range pending {
				if !yield(p) {
					return
				}
			}
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}
}

func (q *Queue) since(place uint64) (pending []Pending, last uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, w := range q.waiting {
		if w.place > place {
			pending = append(pending, w.Pending)
		}
	}
	return pending, q.asked
}

// Allow lets the request go ahead once, on the word of by. It returns an
// [ErrNotFound] if the request is not waiting.
func (q *Queue) Allow(id, by string) error { return q.Answer(id, Answer{Allow: true, By: by}) }

// Deny is the opposite of [Queue.Allow]. The agent is told the reason, if any.
func (q *Queue) Deny(id, by, reason string) error {
	return q.Answer(id, Answer{By: by, Reason: reason})
}

// Answer settles the request. An answer that stands also allows the other waiting
// requests that it covers. The error is an [ErrNotFound] if the request is not
// waiting, and an [ErrBadArguments] for an answer that does not fit it.
func (q *Queue) Answer(id string, answer Answer) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.IndexFunc(q.waiting, func(w *waiter) bool { return w.ID == id })
	if i < 0 {
		return ErrNotFound.Errorf("no request %.40q is waiting; it may have been answered or have run out of time", id).
			Next("List the approvals again")
	}
	asked := q.waiting[i]
	if err := answer.check(asked.Request); err != nil {
		return err
	}
	if answer.Covers != Once {
		standing := newStanding(asked, answer)
		q.standing = append(q.standing, standing)
		q.settle(standing.decision(), func(w *waiter) bool { return w.coveredBy(standing) })
	}
	// An answer for a class leaves out a call under sudo, which this one may be.
	q.settle(Decision{Allowed: answer.Allow, By: answer.By, Reason: answer.Reason},
		func(w *waiter) bool { return w == asked })
	return nil
}

// Void denies every waiting request that matches, such as those for a host whose
// key has changed, and returns how many there were. It also withdraws the standing
// answers that were given to such requests. match must not use q.
func (q *Queue) Void(reason string, match func(Request) bool) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.withdraw(func(s Standing) bool { return match(s.Request) })
	return q.settle(Decision{Reason: reason}, func(w *waiter) bool { return match(w.Request) })
}

// settle gives the decision to the waiters that match. The caller holds q.mu.
func (q *Queue) settle(decision Decision, match func(*waiter) bool) (settled int) {
	q.waiting = slices.DeleteFunc(q.waiting, func(w *waiter) bool {
		if !match(w) {
			return false
		}
		w.answer <- decision
		for _, end := range w.followers {
			end(ErrNotFound)
		}
		settled++
		q.announce()
		return true
	})
	return settled
}
