package broker

import (
	"errors"
	"time"

	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

const (
	maxPerDay   = 2000 // new requests by one requester
	maxKeepDays = 3650
	removeBatch = 500 // keeps one transaction short
)

// A trace leads to all that is stored for a request, but for its audit.
type trace struct {
	ID          string    `json:"id"`
	Idempotency string    `json:"idempotency"` // its key in that bucket
	Created     time.Time `json:"created"`
}

func (t trace) name() string { return t.Created.Format("20060102T150405/") + t.ID }

// A tally counts one requester's requests on one day.
type tally struct {
	Day   string `json:"day"`
	Count int    `json:"count"`
}

// today returns the actor's tally, and refuses an actor who has reached the limit.
// Refusing, unlike dropping the oldest, lets nobody push evidence out of the record.
func (l *ledger) today() (tally, error) {
	t, _, err := tallies.Get(l.tx, l.key(l.actor))
	if day := l.now.Format(time.DateOnly); t.Day != day {
		t = tally{Day: day}
	}
	if t.Count >= maxPerDay {
		err = observe.ErrBusy.Errorf("you have made %d requests today", maxPerDay).Next("Wait until midnight, UTC")
	}
	return t, err
}

// enter counts a new request, and notes it for its idempotency key and its removal.
func (l *ledger) enter(id, idempotencyKey string) error {
	count, err := l.today()
	count.Count++
	t := trace{ID: id, Idempotency: idempotencyKey, Created: l.now}
	return errors.Join(err, tallies.Put(l.tx, l.key(l.actor), count), idempotency.Put(l.tx, idempotencyKey, id),
		traces.Put(l.tx, l.key(t.name()), t))
}

// outdated returns the oldest requests that the policy no longer keeps.
func (l *ledger) outdated() (old []trace, err error) {
	days := l.project.Policy.KeepDays
	for t, err := range traces.All(l.tx, l.key("")) {
		if err != nil || days == 0 || len(old) == removeBatch || l.now.Before(t.Created.AddDate(0, 0, days)) {
			return old, err
		}
		old = append(old, t)
	}
	return old, nil
}

func (l *ledger) remove(t trace) error {
	return errors.Join(
		requests.Delete(l.tx, l.key(t.ID)), transcripts.Delete(l.tx, l.key(t.ID)),
		idempotency.Delete(l.tx, t.Idempotency),
		traces.Delete(l.tx, l.key(t.name())), l.note("request.removed", observe.Event{Request: t.ID}),
	)
}
