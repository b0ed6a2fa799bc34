package broker

import (
	"errors"
	"slices"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

// patience returns how long a request may stay in a state, and why it then ends.
func (r record) patience() (time.Duration, fault.Code) {
	switch {
	case r.State == observe.AwaitingApproval:
		return 15 * time.Minute, approvalExpired
	case r.Grant == "":
		return time.Minute, observe.ErrConnectorOffline
	}
	return grant.Lifetime + time.Duration(r.Limits.Seconds)*time.Second, grant.ErrExpired
}

func (r *record) setExpiry(now time.Time) {
	patience, _ := r.patience()
	r.Expires = now.Add(patience)
}

// A record is a request as it is stored. It need not say which policy, authority
// or host key it was made under, since a change to any of them ends it.
type record struct {
	observe.Request
	Connector string       `json:"connector"`
	Limits    grant.Limits `json:"limits"`
	Grant     string       `json:"grant"`           // the ID of its grant, until the connector reports on it
	Issued    time.Time    `json:"issued,omitzero"` // of that grant
}

func (r record) event() observe.Event {
	return observe.Event{Request: r.ID, Operation: r.Operation, Target: r.Target, Connector: r.Connector}
}

// move is the only place where a request's state changes. code is that of its
// failure, if it has one.
func (l *ledger) move(r *record, to observe.State, code fault.Code) error {
	r.State, r.Expires = to, time.Time{}
	event := r.event()
	if code != "" {
		r.Failure = failure(code)
		event.Code = r.Failure.Code
	}
	var err error
	if to.Ended() {
		err = unfinished.Delete(l.tx, l.key(r.ID))
	} else {
		r.setExpiry(l.now)
		err = unfinished.Put(l.tx, l.key(r.ID), r.ID)
	}
	return errors.Join(err, requests.Put(l.tx, l.key(r.ID), *r), l.note("request."+string(to), event))
}

func every(record) bool { return true }

// unfinished returns the requests that have not ended and that match, oldest first.
func (l *ledger) unfinished(match func(record) bool) ([]record, error) {
	ids, err := unfinished.List(l.tx, l.key(""))
	var open []record
	for _, id := range ids {
		r, err := find(l, requests, "request", id)
		if err != nil {
			return nil, err
		}
		if match(r) {
			open = append(open, r)
		}
	}
	slices.SortFunc(open, func(a, b record) int { return a.Created.Compare(b.Created) })
	return open, err
}

func (l *ledger) awaiting(id string) (record, error) {
	r, err := find(l, requests, "request", id)
	if err == nil && r.State != observe.AwaitingApproval {
		err = observe.ErrConflict.Errorf("the request's state is %s", r.State).
			Next("List the requests that await approval")
	}
	return r, err
}

// void fails the unfinished requests that match: no grant is signed for them, and
// the result of one that is out is withheld.
func (l *ledger) void(code fault.Code, match func(record) bool) error {
	open, err := l.unfinished(match)
	for _, r := range open {
		err = errors.Join(err, l.move(&r, observe.Failed, code))
	}
	return err
}

// expire ends a project's requests whose time is up, and removes the outdated ones.
func (b *Broker) expire(project string) error {
	const actor = "broker"
	var due []record
	var old []trace
	look := func(l *ledger) (err error) {
		if due, err = l.unfinished(func(r record) bool { return !l.now.Before(r.Expires) }); err == nil {
			old, err = l.outdated()
		}
		return err
	}
	if err := b.view(project, actor, look); err != nil || len(due)+len(old) == 0 {
		return err // the usual case, which needs no write
	}
	return b.update(project, actor, func(l *ledger) error {
		err := look(l)
		for _, r := range due {
			_, code := r.patience()
			err = errors.Join(err, l.move(&r, observe.Expired, code))
		}
		for _, t := range old {
			err = errors.Join(err, l.remove(t))
		}
		return err
	})
}
