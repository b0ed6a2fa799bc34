package broker

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/service/relay"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

// A connectorCall is the broker's side of one message from a known connector.
type connectorCall struct {
	broker    *Broker
	caller    Caller
	connector string
	key       string // the fingerprint of the identity that signed
}

// run checks the identity again in each transaction, so that a connector which is
// revoked while it waits gets nothing.
func (v connectorCall) run(transact transactor, body func(*ledger) (relay.Reply, error)) (relay.Reply, error) {
	return as(v.broker, v.caller, observe.ScopeRead, transact, func(l *ledger) (relay.Reply, error) {
		c, err := find(l, connectors, "connector", v.connector)
		if err != nil {
			return relay.Reply{}, err
		}
		if c.Key != v.key {
			return relay.Reply{}, errStranger()
		}
		return body(l)
	})
}

// work waits for a queued request, and hands it over without its grant.
func (v connectorCall) work(ctx context.Context) (answer relay.Reply, err error) {
	queued := func(r record) bool { return r.State == observe.Queued && r.Connector == v.connector }
	err = v.broker.await(ctx, relay.LongPoll, func() (bool, error) {
		var queue []record
		_, err := v.run(v.broker.view, func(l *ledger) (_ relay.Reply, err error) {
			v.broker.see(l.key(v.connector), l.now)
			queue, err = l.unfinished(queued)
			return relay.Reply{}, err
		})
		if err != nil || len(queue) == 0 {
			return false, err
		}
		answer, err = v.run(v.broker.update, func(l *ledger) (relay.Reply, error) {
			queue, err := l.unfinished(queued) // another worker may have been quicker
			if err != nil || len(queue) == 0 {
				return relay.Reply{}, err
			}
			return v.dispatch(l, queue[0])
		})
		return answer.Job != nil, err
	})
	return answer, err
}

func (v connectorCall) dispatch(l *ledger, r record) (relay.Reply, error) {
	t, err := l.usable(r.Target)
	if err != nil {
		return relay.Reply{}, err
	}
	return relay.Reply{Job: &relay.Job{Request: r.ID, Target: t.Name, HostKey: t.Confirmed}},
		l.move(&r, observe.Running, "")
}

// grant signs a request's grant at the last moment, when the connector has the
// gate waiting for it, so that any change until then leaves nothing to run.
// Asked again, it gives the same grant.
func (v connectorCall) grant(id string) (relay.Reply, error) {
	return v.run(v.broker.update, func(l *ledger) (relay.Reply, error) {
		r, err := v.request(l, id)
		if err != nil {
			return relay.Reply{}, err
		}
		if r.State != observe.Running {
			return relay.Reply{}, observe.ErrConflict.Errorf("the request's state is %s, so it gets no grant", r.State).
				Next("Carry the next one")
		}
		t, err := l.usable(r.Target)
		if err != nil {
			return relay.Reply{}, err
		}
		if r.Grant == "" {
			r.Grant, r.Issued = rand.Text(), l.now
			r.setExpiry(l.now)
			if err := errors.Join(requests.Put(l.tx, l.key(r.ID), r), l.note("grant.issued", r.event())); err != nil {
				return relay.Reply{}, err
			}
		}
		return l.issue(t, grant.Grant{
			ID: r.Grant, Issued: r.Issued,
			Requester: r.Requester, Operation: r.Operation, Parameters: r.Parameters, Limits: r.Limits,
		})
	})
}

// issue binds g to the target and the policy, and signs it.
func (l *ledger) issue(t target, g grant.Grant) (relay.Reply, error) {
	key, err := l.signingKey()
	if err != nil {
		return relay.Reply{}, err
	}
	g.Route, g.Catalog, g.Policy, g.Authority = l.route(t), grant.CatalogVersion, l.project.Policy.Revision, t.Authority
	document, err := g.Sign(key)
	return relay.Reply{Job: &relay.Job{Target: t.Name, GrantID: g.ID, Grant: document}}, err
}

// result ends a request with its report. If the output cannot be masked or sealed,
// the request fails without it.
func (v connectorCall) result(ctx context.Context, rep *relay.Report) (relay.Reply, error) {
	var r record
	_, err := v.run(v.broker.view, func(l *ledger) (_ relay.Reply, err error) {
		r, err = v.reported(l, rep)
		return relay.Reply{}, err
	})
	if err != nil {
		return relay.Reply{}, err
	}
	var evidence *observe.Evidence
	if rep.Failure == "" {
		evidence, err = v.broker.evidence(ctx, v.caller.Project, rep, r.Limits.Bytes)
	}
	finish := func(l *ledger) (relay.Reply, error) { return relay.Reply{}, v.finish(l, rep, evidence) }
	if err = v.broker.safe(err); err == nil {
		_, err = v.run(v.broker.update, finish)
	}
	if err != nil {
		rep.Failure = observe.ErrControl
		_, _ = v.run(v.broker.update, finish) // if this fails too, the request expires
	}
	return relay.Reply{}, err
}

func (v connectorCall) request(l *ledger, id string) (record, error) {
	r, err := find(l, requests, "request", id)
	if err == nil && r.Connector != v.connector {
		err = errNoSuch("request")
	}
	return r, err
}

// reported returns a report's request. Only a failure can come without the grant
// that is out.
func (v connectorCall) reported(l *ledger, rep *relay.Report) (record, error) {
	r, err := v.request(l, rep.Request)
	if err == nil && (rep.GrantID == "" && rep.Failure == "" || rep.GrantID != "" && rep.GrantID != r.Grant) {
		err = errNoSuch("grant")
	}
	return r, err
}

func (v connectorCall) finish(l *ledger, rep *relay.Report, evidence *observe.Evidence) error {
	r, err := v.reported(l, rep)
	if err != nil {
		return err
	}
	t, err := find(l, targets, "target", r.Target)
	if err != nil {
		return err
	}
	code := rep.Failure
	if code == "" && r.State == observe.Running && rep.HostKey != t.Confirmed {
		code = fault.HostKeyChanged
	}
	if rep.GrantID != "" {
		r.Grant = ""
		if err := errors.Join(requests.Put(l.tx, l.key(r.ID), r), l.noteUse(r.event(), code)); err != nil {
			return err
		}
	}
	if code == "" {
		sealed, err := l.db.Seal(l.key(r.ID), rep.Output)
		if err = errors.Join(err, transcripts.Put(l.tx, l.key(r.ID), sealed)); err != nil {
			return err
		}
	}
	switch {
	case r.State != observe.Running: // it ended while the connector had it
		return nil
	case code == fault.HostKeyChanged:
		return l.disable(t, keyChanged, code)
	case code != "":
		return l.move(&r, observe.Failed, code)
	}
	r.Result = evidence
	return l.move(&r, observe.Succeeded, "")
}

func (l *ledger) noteUse(event observe.Event, code fault.Code) error {
	if code != "" {
		event.Code = explain(code).Code()
	}
	return l.note("grant.used", event)
}
