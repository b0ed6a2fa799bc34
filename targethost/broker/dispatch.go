package broker

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/signed"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
)

// A visit is the broker's side of one message from a known connector.
type visit struct {
	broker    *Broker
	caller    Caller
	connector string
	key       string // the fingerprint of the identity that signed
}

// run checks the identity again in each transaction, so that a connector which is
// revoked while it waits gets nothing.
func (v visit) run(transact transactor, body func(*ledger) (reply, error)) (reply, error) {
	return as(v.broker, v.caller, ScopeRead, transact, func(l *ledger) (reply, error) {
		c, err := find(l, connectors, "connector", v.connector)
		if err != nil {
			return reply{}, err
		}
		if c.Key != v.key {
			return reply{}, errStranger()
		}
		return body(l)
	})
}

// work waits for a queued request, and signs its grant only as it hands it over.
func (v visit) work(ctx context.Context) (answer reply, err error) {
	queued := func(r record) bool { return r.State == Queued && r.Connector == v.connector }
	err = v.broker.await(ctx, longPoll, func() (bool, error) {
		var queue []record
		_, err := v.run(v.broker.view, func(l *ledger) (_ reply, err error) {
			v.broker.see(l.key(v.connector), l.now)
			queue, err = l.unfinished(queued)
			return reply{}, err
		})
		if err != nil || len(queue) == 0 {
			return false, err
		}
		answer, err = v.run(v.broker.update, func(l *ledger) (reply, error) {
			queue, err := l.unfinished(queued) // another worker may have been quicker
			if err != nil || len(queue) == 0 {
				return reply{}, err
			}
			return v.dispatch(l, queue[0])
		})
		return answer.Job != nil, err
	})
	return answer, err
}

func (v visit) dispatch(l *ledger, r record) (reply, error) {
	t, err := l.usable(r.Target)
	var j *job
	if err == nil {
		j, err = l.issue(t, grant.Grant{Requester: r.Requester, Operation: r.Operation, Parameters: r.Parameters, Limits: r.Limits})
	}
	if err != nil {
		return reply{}, l.move(&r, Failed, codeOf(v.broker.safe(err)))
	}
	j.Request, j.HostKey, r.Grant = r.ID, t.Confirmed, j.GrantID
	return reply{Job: j}, l.move(&r, Running, "")
}

// issue binds g to the target and to this moment, and signs it.
func (l *ledger) issue(t target, g grant.Grant) (*job, error) {
	key, err := l.signingKey()
	if err != nil {
		return nil, err
	}
	g.ID, g.Route, g.Issued = rand.Text(), l.route(t), l.now
	g.Catalog, g.Policy, g.Authority = grant.CatalogVersion, l.project.Policy.Revision, t.Authority
	document, err := g.Sign(key)
	return &job{Target: t.Name, GrantID: g.ID, Grant: document}, err
}

// result ends a request with its report. If the output cannot be masked or sealed,
// the request fails without it.
func (v visit) result(ctx context.Context, rep *report) (reply, error) {
	var r record
	_, err := v.run(v.broker.view, func(l *ledger) (_ reply, err error) {
		r, err = v.reported(l, rep)
		return reply{}, err
	})
	if err != nil {
		return reply{}, err
	}
	var evidence *Evidence
	if rep.Failure == "" {
		evidence, err = v.broker.evidence(ctx, v.caller.Project, rep, r.Limits.Bytes)
	}
	finish := func(l *ledger) (reply, error) { return reply{}, v.finish(l, rep, evidence) }
	if err = v.broker.safe(err); err == nil {
		_, err = v.run(v.broker.update, finish)
	}
	if err != nil {
		rep.Failure = ErrControl
		_, _ = v.run(v.broker.update, finish) // if this fails too, the request expires
	}
	return reply{}, err
}

// reported returns the request whose grant is out to this connector.
func (v visit) reported(l *ledger, rep *report) (record, error) {
	r, err := find(l, requests, "request", rep.Request)
	if err == nil && (r.Connector != v.connector || r.Grant == "" || r.Grant != rep.GrantID) {
		err = errNoSuch("grant")
	}
	return r, err
}

func (v visit) finish(l *ledger, rep *report, evidence *Evidence) error {
	r, err := v.reported(l, rep)
	if err != nil {
		return err
	}
	t, err := find(l, targets, "target", r.Target)
	if err != nil {
		return err
	}
	code := rep.Failure
	if code == "" && r.State == Running && rep.HostKey != t.Confirmed {
		code = fault.HostKeyChanged
	}
	r.Grant = ""
	if err := errors.Join(requests.Put(l.tx, l.key(r.ID), r), l.noteUse(r.event(), code)); err != nil {
		return err
	}
	if code == "" {
		sealed, err := l.db.Seal(l.key(r.ID), rep.Output)
		if err = errors.Join(err, transcripts.Put(l.tx, l.key(r.ID), sealed)); err != nil {
			return err
		}
	}
	switch {
	case r.State != Running: // it ended while its grant was out
		return nil
	case code == fault.HostKeyChanged:
		return l.disable(t, keyChanged, code)
	case code != "":
		return l.move(&r, Failed, code)
	}
	r.Result = evidence
	return l.move(&r, Succeeded, "")
}

func (l *ledger) noteUse(event Event, code fault.Code) error {
	if code != "" {
		event.Code = explain(code).Code()
	}
	return l.note("grant.used", event)
}

// verify gives the connector a grant with which to probe one of its targets.
func (v visit) verify(name string) (reply, error) {
	return v.run(v.broker.update, func(l *ledger) (reply, error) {
		t, err := v.target(l, name)
		if err != nil {
			return reply{}, err
		}
		j, err := l.issue(t, grant.Grant{Requester: l.actor, Operation: grant.Verify})
		if err != nil {
			return reply{}, err
		}
		t.Challenge, t.Challenged = j.GrantID, l.now
		return reply{Job: j}, l.saveTarget("target.probing", t)
	})
}

// probe takes the connector's signed word on the gate and the host key that it met.
func (v visit) probe(rep *report) (reply, error) {
	return v.run(v.broker.update, func(l *ledger) (reply, error) {
		t, err := v.target(l, rep.Target)
		if err != nil {
			return reply{}, err
		}
		if t.Challenge == "" || t.Challenge != rep.GrantID || l.now.Sub(t.Challenged) > grant.Lifetime || rep.Failure == "" && !signed.IsFingerprint(rep.HostKey) {
			return reply{}, ErrConflict.Errorf("the probe is late, incomplete, or not the last one asked for").Next("Probe again")
		}
		t.Challenge = ""
		event := t.event()
		event.Operation = grant.Verify
		err = errors.Join(targets.Put(l.tx, l.key(t.Name), t), l.noteUse(event, rep.Failure))
		switch {
		case err != nil:
		case t.Probed != "" && rep.Failure == fault.HostKeyChanged, t.State == enabled && rep.Failure == "" && rep.HostKey != t.Confirmed:
			err = l.disable(t, keyChanged, fault.HostKeyChanged)
		case rep.Failure == "":
			t.Probed = rep.HostKey
			err = l.vouch("target.probed", t)
		}
		if err == nil {
			t, err = v.target(l, t.Name)
		}
		return reply{State: t.State, Number: t.Authority}, err
	})
}

func (v visit) target(l *ledger, name string) (target, error) {
	t, err := find(l, targets, "target", name)
	switch {
	case err == nil && t.Connector != v.connector:
		err = errNoSuch("target")
	case err == nil && t.State == revoked:
		err = errDisabled(t)
	}
	return t, err
}

func codeOf(err error) fault.Code { return fault.Code(fault.From(err).Code()) }
