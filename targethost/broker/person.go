package broker

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
)

// An Action is something that only a person may do, with the manage scope and a
// one-use code, and never for a request of their own.
type Action struct {
	Kind    ActionKind `json:"kind"`
	Subject string     `json:"subject,omitempty"`  // a request's ID or a target's name
	HostKey string     `json:"host_key,omitempty"` // for Confirm: the fingerprint, as read on the server itself
	Code    string     `json:"code,omitempty"`     // for [Broker.Perform]: what [Broker.SendCode] delivered
}

// ActionKind tells actions apart.
type ActionKind string

// The actions, and their subjects.
const (
	Approve         ActionKind = "approve"     // a request
	Confirm         ActionKind = "confirm"     // a target
	ShowFingerprint ActionKind = "fingerprint" // none: it is that of the project's signing key
	ShowAuthority   ActionKind = "authority"   // a target
	ShowTranscript  ActionKind = "transcript"  // a request
)

// An Outcome is what an action gives its person.
type Outcome struct {
	Text       string `json:"text"`                 // what was shown or done; safe at a terminal
	Transcript []byte `json:"transcript,omitempty"` // the exact bytes, for ShowTranscript
}

// A plan is an action that has been checked. Its code is bound to the words.
type plan struct {
	words string
	event Event
	do    func() (Outcome, error)
}

// SendCode checks an action and sends the caller, through the notifier, a code
// that lets them perform it once within five minutes.
func (b *Broker) SendCode(ctx context.Context, caller Caller, action Action) error {
	p, err := as(b, caller, ScopeManage, b.update, func(l *ledger) (plan, error) {
		p, err := l.plan(caller, action)
		if err != nil {
			return p, err
		}
		return p, l.note("code."+string(action.Kind), p.event)
	})
	if err != nil {
		return err
	}
	if b.config.Notifier == nil {
		return ErrControl.Errorf("there is no way to deliver a code").Next("Ask an operator to give the gateway a notifier")
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	notice := b.codes.issue(caller, p.words)
	if err := b.config.Notifier.Notify(ctx, notice); err != nil {
		b.codes.redeem(caller, p.words, "")
		return b.safe(ErrControl.Errorf("the notifier failed: %w", err))
	}
	return nil
}

// Perform carries out an action whose code the caller got. Any attempt, right
// or wrong, uses the code up.
func (b *Broker) Perform(caller Caller, action Action) (Outcome, error) {
	return as(b, caller, ScopeManage, b.update, func(l *ledger) (Outcome, error) {
		p, err := l.plan(caller, action)
		if err != nil {
			return Outcome{}, err
		}
		if !b.codes.redeem(caller, p.words, action.Code) {
			return Outcome{}, ErrBadCode.Errorf("the code is wrong, used, expired, or for something else").Next("Ask for a new code")
		}
		return p.do()
	})
}

func (l *ledger) plan(caller Caller, action Action) (plan, error) {
	if !caller.Person {
		return plan{}, ErrForbidden.Errorf("only a person may do this").Next("Ask one of the project's owners")
	}
	switch action.Kind {
	case Approve:
		return l.planApproval(action.Subject)
	case Confirm:
		return l.planConfirmation(action.Subject, action.HostKey)
	case ShowFingerprint:
		return l.planReveal("fingerprint.shown", Event{}, "show the signing key's fingerprint", func(key ed25519.PrivateKey) (string, error) {
			return fingerprint(key), nil
		}), nil
	case ShowAuthority:
		t, err := l.usable(action.Subject)
		policy := l.project.Policy
		authority := grant.Authority{Route: l.route(t), Number: t.Authority, Policy: policy.Revision, Operations: policy.Operations, Limits: policy.Limits}
		words := fmt.Sprintf("show authority %d of the target %s, under policy revision %d", t.Authority, t.Name, policy.Revision)
		return l.planReveal("authority.shown", t.event(), words, authority.Sign), err
	case ShowTranscript:
		return l.planReading(action.Subject)
	}
	return plan{}, ErrBadArguments.Errorf("there is no such action").Next("Give approve, confirm, fingerprint, authority or transcript")
}

func (l *ledger) planApproval(id string) (plan, error) {
	r, err := l.awaiting(id)
	if err != nil {
		return plan{}, err
	}
	parameters, err := json.Marshal(r.Parameters)
	words := fmt.Sprintf("approve %s: %s %s on %s for %q, whose reason is %q", r.ID, r.Operation, parameters, r.Target, r.Requester, r.Reason)
	return plan{words, r.event(), func() (Outcome, error) {
		return Outcome{Text: "The request is approved."}, l.move(&r, Queued, "")
	}}, errors.Join(err, l.notRequester(r))
}

func (l *ledger) planConfirmation(name, hostKey string) (plan, error) {
	t, err := find(l, targets, "target", name)
	if err != nil {
		return plan{}, err
	}
	if t.State == revoked {
		return plan{}, errDisabled(t)
	}
	if t.Confirmed, err = knownhosts.ParseFingerprint(hostKey); err != nil {
		return plan{}, ErrBadArguments.Errorf("that is no host key's fingerprint").Next("Give it as ssh-keygen -l prints it on the server")
	}
	words := fmt.Sprintf("confirm that the target %s, through the connector %s and under authority %d, has the host key %s",
		t.Name, t.Connector, t.Authority, t.Confirmed)
	return plan{words, t.event(), func() (Outcome, error) {
		switch t.Probed {
		case "":
			return Outcome{Text: "The host key is confirmed. The target waits for its connector's probe."}, l.vouch("target.confirmed", t)
		case t.Confirmed:
			return Outcome{Text: "The host key is confirmed, and the target is enabled."}, l.vouch("target.confirmed", t)
		}
		return Outcome{}, ErrConflict.Errorf("the connector met another host key").Next("Check which server, and which of its keys, the connector is given")
	}}, nil
}

func (l *ledger) planReveal(kind string, event Event, words string, reveal func(ed25519.PrivateKey) (string, error)) plan {
	return plan{words, event, func() (Outcome, error) {
		key, err := l.signingKey()
		if err != nil {
			return Outcome{}, err
		}
		text, err := reveal(key)
		return Outcome{Text: text}, errors.Join(err, l.note(kind, event))
	}}
}

func (l *ledger) planReading(id string) (plan, error) {
	r, sealed, err := l.transcript(id)
	if err != nil {
		return plan{}, err
	}
	words := fmt.Sprintf("read the transcript of %s: %s on %s", r.ID, r.Operation, r.Target)
	return plan{words, r.event(), func() (Outcome, error) {
		original, err := l.db.Unseal(l.key(r.ID), sealed)
		return Outcome{Text: printable(original), Transcript: original}, errors.Join(err, l.note("transcript.read", r.event()))
	}}, l.notRequester(r)
}

func (l *ledger) notRequester(r record) error {
	if r.Requester == l.actor {
		return ErrForbidden.Errorf("this request is your own").Next("Ask another person")
	}
	return nil
}

func (l *ledger) transcript(id string) (r record, sealed []byte, err error) {
	if r, err = find(l, requests, "request", id); err == nil {
		sealed, err = find(l, transcripts, "transcript", id)
	}
	return r, sealed, err
}

// DeleteTranscript removes a request's sealed output. The request and the audit stay.
func (b *Broker) DeleteTranscript(caller Caller, id string) error {
	return b.change(caller, ScopeManage, func(l *ledger) error {
		r, _, err := l.transcript(id)
		if err != nil {
			return err
		}
		return errors.Join(transcripts.Delete(l.tx, l.key(id)), l.note("transcript.deleted", r.event()))
	})
}
