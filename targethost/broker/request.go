package broker

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/service/relay"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

const (
	maxText         = 256 // of a reason or an idempotency key
	maxPerRequester = 32  // unfinished requests
	maxPerProject   = 256
)

// Preview makes every check of [Broker.Create] and stores nothing.
func (b *Broker) Preview(caller Caller, query observe.Query) (observe.Preview, error) {
	return as(b, caller, observe.ScopeRequest, b.view, func(l *ledger) (observe.Preview, error) {
		preview, _, err := b.admit(l, query)
		return preview, err
	})
}

// Create makes a request, or returns the one that the submission made before. It
// fails with [observe.ErrConnectorOffline] unless the target's connector is running.
func (b *Broker) Create(caller Caller, submission observe.Submission) (observe.Request, error) {
	idempotencyKey, query := submission.IdempotencyKey, submission.Query
	return as(b, caller, observe.ScopeRequest, b.update, func(l *ledger) (observe.Request, error) {
		if idempotencyKey == "" || len(idempotencyKey) > maxText {
			return observe.Request{}, observe.ErrBadArguments.Errorf("the idempotency key is missing or too long").
				Next("Give a new key of up to %d bytes", maxText)
		}
		key := l.key(digest(caller.Name, idempotencyKey))
		query.Reason = strings.ToValidUTF8(query.Reason, "\uFFFD") // as the store will keep it
		if id, known, err := idempotency.Get(l.tx, key); err != nil {
			return observe.Request{}, err
		} else if known {
			return l.repeat(id, query)
		}
		preview, t, err := b.admit(l, query)
		if err != nil {
			return observe.Request{}, err
		}
		r := record{
			Request: observe.Request{ID: "req_" + strings.ToLower(rand.Text()), Query: query, Requester: caller.Name,
				Created: l.now},
			Connector: t.Connector, Limits: preview.Limits,
		}
		first := observe.Queued
		if preview.NeedsApproval {
			first = observe.AwaitingApproval
		}
		err = errors.Join(l.enter(r.ID, key), l.move(&r, first, ""))
		return r.Request, err
	})
}

func (l *ledger) repeat(id string, query observe.Query) (observe.Request, error) {
	r, err := find(l, requests, "request", id)
	if err == nil && r.Query != query {
		err = observe.ErrConflict.Errorf("the idempotency key belongs to another request").
			Next("Give each request a key of its own")
	}
	return r.Request, err
}

// admit makes the checks that a new request must pass.
func (b *Broker) admit(l *ledger, query observe.Query) (observe.Preview, target, error) {
	policy := l.project.Policy
	if err := checkQuery(policy, query); err != nil {
		return observe.Preview{}, target{}, err
	}
	t, err := l.usable(query.Target)
	if err != nil {
		return observe.Preview{}, t, err
	}
	if len(t.uncovered(query.Operation)) > 0 {
		return observe.Preview{}, t, explain(grant.ErrAuthority)
	}
	if !b.online(l.key(t.Connector)) {
		return observe.Preview{}, t, explain(observe.ErrConnectorOffline)
	}
	if _, err := l.today(); err != nil {
		return observe.Preview{}, t, err
	}
	open, err := l.unfinished(every)
	inProject := len(open)
	own := len(slices.DeleteFunc(open, func(r record) bool { return r.Requester != l.actor }))
	if own >= maxPerRequester || inProject >= maxPerProject {
		err = observe.ErrBusy.Errorf("too many requests are unfinished").Next("Wait for some, or cancel them")
	}
	return observe.Preview{
		NeedsApproval: !slices.Contains(policy.Unattended, query.Operation),
		Policy:        policy.Revision, Limits: t.narrow(policy.Limits),
	}, t, err
}

func checkQuery(p observe.Policy, query observe.Query) error {
	operation, err := grant.Lookup(query.Operation)
	switch {
	case err != nil:
		return err
	case !slices.Contains(p.Operations, operation.Name):
		return observe.ErrForbidden.Errorf("the project's policy does not allow %s", operation.Name).
			Next("List the operations and choose one that is allowed")
	case len(query.Reason) > maxText:
		return observe.ErrBadArguments.Errorf("the reason is too long").Next("Keep it to %d bytes", maxText)
	}
	return operation.Check(query.Parameters)
}

// Poll returns a request once it has ended, or as it stands after wait, which
// counts as 25 seconds at most. Only managers see the requests of others.
func (b *Broker) Poll(
	ctx context.Context, caller Caller, id string, wait time.Duration,
) (request observe.Request, err error) {
	err = b.await(ctx, min(wait, relay.LongPoll), func() (bool, error) {
		request, err = as(b, caller, observe.ScopeRead, b.view, func(l *ledger) (observe.Request, error) {
			r, err := find(l, requests, "request", id)
			if err == nil && !caller.sees(r) {
				err = errNoSuch("request")
			}
			return r.Request, err
		})
		return request.State.Ended(), err
	})
	return request, err
}

// Unfinished returns the requests that have not ended and that the caller may
// see, oldest first. The audit lists the others.
func (b *Broker) Unfinished(caller Caller) ([]observe.Request, error) {
	return as(b, caller, observe.ScopeRead, b.view, func(l *ledger) ([]observe.Request, error) {
		open, err := l.unfinished(caller.sees)
		shown := make([]observe.Request, len(open))
		for i, r := range open {
			shown[i] = r.Request
		}
		return shown, err
	})
}

func (c Caller) sees(r record) bool { return r.Requester == c.Name || c.can(observe.ScopeManage) }

// Cancel ends one of the caller's own requests. An operation that already runs is
// not stopped, but its result is withheld. A request that has ended stays as it is.
func (b *Broker) Cancel(caller Caller, id string) (observe.Request, error) {
	return as(b, caller, observe.ScopeRequest, b.update, func(l *ledger) (observe.Request, error) {
		r, err := find(l, requests, "request", id)
		switch {
		case err != nil:
		case r.Requester != caller.Name:
			err = errNoSuch("request")
		case !r.State.Ended():
			err = l.move(&r, observe.Cancelled, "")
		}
		return r.Request, err
	})
}

// Deny ends a request that awaits approval. Unlike [observe.Approve], it needs no code.
func (b *Broker) Deny(caller Caller, id string) (observe.Request, error) {
	return as(b, caller, observe.ScopeManage, b.update, func(l *ledger) (observe.Request, error) {
		r, err := l.awaiting(id)
		if err == nil {
			err = l.move(&r, observe.Denied, fault.ApprovalDenied)
		}
		return r.Request, err
	})
}

// RevokeRequester ends the unfinished requests of a caller whom the host program
// no longer lets in.
func (b *Broker) RevokeRequester(project, name string) error {
	return b.update(project, operator, func(l *ledger) error {
		return l.void(grantRevoked, func(r record) bool { return r.Requester == name })
	})
}
