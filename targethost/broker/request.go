package broker

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

const (
	longPoll        = 25 * time.Second
	maxText         = 256 // of a reason or an idempotency key
	maxPerRequester = 32  // unfinished requests
	maxPerProject   = 256
)

// A Query is what a requester asks for.
type Query struct {
	Target     string           `json:"target" jsonschema:"a target's name"`
	Operation  string           `json:"operation" jsonschema:"an operation's name"`
	Parameters grant.Parameters `json:"parameters,omitzero" jsonschema:"as the operation's schema says"`
	Reason     string           `json:"reason,omitempty" jsonschema:"why, for the approver; up to 256 bytes"`
}

// A Submission is the arguments of [Broker.Create] as JSON carries them.
type Submission struct {
	Query
	IdempotencyKey string `json:"idempotency_key" jsonschema:"any text that is new for each request; repeat it to retry safely"`
}

// A Preview is what would become of a query.
type Preview struct {
	NeedsApproval bool         `json:"needs_approval"`
	Policy        uint64       `json:"policy"`
	Limits        grant.Limits `json:"limits"`
}

// A Request is a query on its way, or at its end.
type Request struct {
	ID string `json:"id"`
	Query
	Requester string         `json:"requester"`
	State     State          `json:"state"`
	Created   time.Time      `json:"created"`
	Expires   time.Time      `json:"expires,omitzero"`  // when it ends if its state does not change
	Result    *Evidence      `json:"result,omitempty"`  // once it has succeeded
	Failure   *tools.Failure `json:"failure,omitempty"` // if it failed, expired or was denied
}

// Preview makes every check of [Broker.Create] and stores nothing.
func (b *Broker) Preview(caller Caller, query Query) (Preview, error) {
	return as(b, caller, ScopeRequest, b.view, func(l *ledger) (Preview, error) {
		preview, _, err := b.admit(l, query)
		return preview, err
	})
}

// Create makes a request. The same caller, key and query give that same request
// again, as it now stands; the same key with another query is a conflict.
func (b *Broker) Create(caller Caller, idempotencyKey string, query Query) (Request, error) {
	return as(b, caller, ScopeRequest, b.update, func(l *ledger) (Request, error) {
		if idempotencyKey == "" || len(idempotencyKey) > maxText {
			return Request{}, ErrBadArguments.Errorf("the idempotency key is missing or too long").Next("Give a new key of up to %d bytes", maxText)
		}
		key := l.key(digest(caller.Name, idempotencyKey))
		query.Reason = strings.ToValidUTF8(query.Reason, "\uFFFD") // as the store will keep it
		if id, known, err := idempotency.Get(l.tx, key); err != nil {
			return Request{}, err
		} else if known {
			return l.repeat(id, query)
		}
		preview, t, err := b.admit(l, query)
		if err != nil {
			return Request{}, err
		}
		r := record{
			Request:   Request{ID: "req_" + strings.ToLower(rand.Text()), Query: query, Requester: caller.Name, Created: l.now},
			Connector: t.Connector, Limits: preview.Limits,
		}
		first := Queued
		if preview.NeedsApproval {
			first = AwaitingApproval
		}
		err = errors.Join(l.enter(r.ID, key), l.move(&r, first, ""))
		return r.Request, err
	})
}

func (l *ledger) repeat(id string, query Query) (Request, error) {
	r, err := find(l, requests, "request", id)
	if err == nil && r.Query != query {
		err = ErrConflict.Errorf("the idempotency key belongs to another request").Next("Give each request a key of its own")
	}
	return r.Request, err
}

// admit makes the checks that a new request must pass.
func (b *Broker) admit(l *ledger, query Query) (Preview, target, error) {
	policy := l.project.Policy
	if err := policy.allows(query); err != nil {
		return Preview{}, target{}, err
	}
	t, err := l.usable(query.Target)
	if err != nil {
		return Preview{}, t, err
	}
	if !b.online(l.key(t.Connector)) {
		return Preview{}, t, explain(ErrConnectorOffline)
	}
	if _, err := l.today(); err != nil {
		return Preview{}, t, err
	}
	open, err := l.unfinished(every)
	inProject := len(open)
	own := len(slices.DeleteFunc(open, func(r record) bool { return r.Requester != l.actor }))
	if own >= maxPerRequester || inProject >= maxPerProject {
		err = ErrBusy.Errorf("too many requests are unfinished").Next("Wait for some, or cancel them")
	}
	return Preview{NeedsApproval: !slices.Contains(policy.Unattended, query.Operation), Policy: policy.Revision, Limits: policy.Limits}, t, err
}

func (p Policy) allows(query Query) error {
	operation, err := grant.Lookup(query.Operation)
	switch {
	case err != nil:
		return err
	case !slices.Contains(p.Operations, operation.Name):
		return ErrForbidden.Errorf("the project's policy does not allow %s", operation.Name).Next("List the operations and choose one that is allowed")
	case len(query.Reason) > maxText:
		return ErrBadArguments.Errorf("the reason is too long").Next("Keep it to %d bytes", maxText)
	}
	return operation.Check(query.Parameters)
}

// Poll returns a request once it has ended, or as it stands after wait, which
// counts as 25 seconds at most. Only managers see the requests of others.
func (b *Broker) Poll(ctx context.Context, caller Caller, id string, wait time.Duration) (request Request, err error) {
	err = b.await(ctx, min(wait, longPoll), func() (bool, error) {
		request, err = as(b, caller, ScopeRead, b.view, func(l *ledger) (Request, error) {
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
func (b *Broker) Unfinished(caller Caller) ([]Request, error) {
	return as(b, caller, ScopeRead, b.view, func(l *ledger) ([]Request, error) {
		open, err := l.unfinished(caller.sees)
		shown := make([]Request, len(open))
		for i, r := range open {
			shown[i] = r.Request
		}
		return shown, err
	})
}

func (c Caller) sees(r record) bool { return r.Requester == c.Name || c.can(ScopeManage) }

// Cancel ends one of the caller's own requests. An operation that already runs is
// not stopped, but its result is withheld. A request that has ended stays as it is.
func (b *Broker) Cancel(caller Caller, id string) (Request, error) {
	return as(b, caller, ScopeRequest, b.update, func(l *ledger) (Request, error) {
		r, err := find(l, requests, "request", id)
		switch {
		case err != nil:
		case r.Requester != caller.Name:
			err = errNoSuch("request")
		case !r.State.Ended():
			err = l.move(&r, Cancelled, "")
		}
		return r.Request, err
	})
}

// Deny ends a request that awaits approval. Unlike [Approve], it needs no code.
func (b *Broker) Deny(caller Caller, id string) (Request, error) {
	return as(b, caller, ScopeManage, b.update, func(l *ledger) (Request, error) {
		r, err := l.awaiting(id)
		if err == nil {
			err = l.move(&r, Denied, fault.ApprovalDenied)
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
