package broker

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/service/signed"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

// A plan is an action that has been checked. Its code is bound to the words.
type plan struct {
	words string
	event observe.Event
	do    func() (observe.Outcome, error)
}

// SendCode checks an action and sends the caller, through the notifier, a code
// that lets them perform it once within five minutes.
func (b *Broker) SendCode(ctx context.Context, caller Caller, action observe.Action) error {
	p, err := as(b, caller, observe.ScopeManage, b.update, func(l *ledger) (plan, error) {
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
		return observe.ErrControl.Errorf("there is no way to deliver a code").
			Next("It works once the gateway is started with a notifier, such as hostlinkd's --notify-command")
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	notice := b.codes.issue(caller, p.words)
	if err := b.config.Notifier.Notify(ctx, notice); err != nil {
		b.codes.redeem(caller, p.words, "")
		return b.safe(observe.ErrControl.Errorf("the notifier failed: %w", err))
	}
	return nil
}

// Perform carries out an action whose code the caller got. Any attempt, right
// or wrong, uses the code up.
func (b *Broker) Perform(caller Caller, action observe.Action) (observe.Outcome, error) {
	return as(b, caller, observe.ScopeManage, b.update, func(l *ledger) (observe.Outcome, error) {
		p, err := l.plan(caller, action)
		if err != nil {
			return observe.Outcome{}, err
		}
		if !b.codes.redeem(caller, p.words, action.Code) {
			return observe.Outcome{}, observe.ErrBadCode.Errorf("the code is wrong, used, expired, " +
				"or for something else").Next("Ask for a new code")
		}
		return p.do()
	})
}

func (l *ledger) plan(caller Caller, action observe.Action) (plan, error) {
	if !caller.Person {
		return plan{}, observe.ErrForbidden.Errorf("only a person may do this").Next("Ask one of the project's owners")
	}
	switch action.Kind {
	case observe.Approve:
		return l.planApproval(action.Subject)
	case observe.Confirm:
		return l.planConfirmation(action.Subject, action.HostKey)
	case observe.ShowFingerprint:
		return l.planReveal("fingerprint.shown", observe.Event{}, "show the signing key's fingerprint",
			func(key ed25519.PrivateKey) (string, error) {
				return signed.Signer(key), nil
			}), nil
	case observe.ShowAuthority:
		return l.planAuthority(action.Subject)
	case observe.ChangePolicy:
		return l.planPolicy(action.Policy)
	case observe.ShowTranscript:
		return l.planReading(action.Subject)
	}
	return plan{}, observe.ErrBadArguments.Errorf("there is no such action").
		Next("Give approve, confirm, fingerprint, authority, transcript or policy")
}

func (l *ledger) planAuthority(name string) (plan, error) {
	t, err := l.usable(name)
	policy := l.project.Policy
	authority := grant.Authority{
		Route: l.route(t), Number: t.Authority, Policy: policy.Revision, Operations: policy.Operations,
		Limits: policy.Limits,
	}
	words := fmt.Sprintf("show authority %d of the target %s, under policy revision %d", t.Authority, t.Name,
		policy.Revision)
	return l.planReveal("authority.shown", t.event(), words, func(key ed25519.PrivateKey) (string, error) {
		t.Covers = &coverage{authority.Operations, authority.Limits}
		document, err := authority.Sign(key)
		return document, errors.Join(err, targets.Put(l.tx, l.key(t.Name), t))
	}), err
}

func (l *ledger) planApproval(id string) (plan, error) {
	r, err := l.awaiting(id)
	if err != nil {
		return plan{}, err
	}
	parameters, err := json.Marshal(r.Parameters)
	words := fmt.Sprintf("approve %s: %s %s on %s for %q, whose reason is %q", r.ID, r.Operation, parameters, r.Target,
		r.Requester, r.Reason)
	return plan{words, r.event(), func() (observe.Outcome, error) {
		return observe.Outcome{Text: "The request is approved."}, l.move(&r, observe.Queued, "")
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
		return plan{}, observe.ErrBadArguments.Errorf("that is no host key's fingerprint").
			Next("Give it as ssh-keygen -l prints it on the server")
	}
	words := fmt.Sprintf("confirm that the target %s, through the connector %s and under authority %d, "+
		"has the host key %s",
		t.Name, t.Connector, t.Authority, t.Confirmed)
	return plan{words, t.event(), func() (observe.Outcome, error) {
		switch t.Probed {
		case "":
			return observe.Outcome{Text: "The host key is confirmed. The target waits for its connector's probe."},
				l.vouch("target.confirmed", t)
		case t.Confirmed:
			return observe.Outcome{Text: "The host key is confirmed, and the target is enabled."},
				l.vouch("target.confirmed", t)
		}
		return observe.Outcome{}, observe.ErrConflict.Errorf("the connector met another host key").
			Next("Check which server, and which of its keys, the connector is given")
	}}, nil
}

func (l *ledger) planReveal(
	kind string, event observe.Event, words string, reveal func(ed25519.PrivateKey) (string, error),
) plan {
	return plan{words, event, func() (observe.Outcome, error) {
		key, err := l.signingKey()
		if err != nil {
			return observe.Outcome{}, err
		}
		text, err := reveal(key)
		return observe.Outcome{Text: text}, errors.Join(err, l.note(kind, event))
	}}
}

func (l *ledger) notRequester(r record) error {
	if r.Requester == l.actor {
		return observe.ErrForbidden.Errorf("this request is your own").Next("Ask another person")
	}
	return nil
}

const codeLifetime = 5 * time.Minute

// codes are the one-use codes that are out. They never reach the disk, so a
// restart voids them.
type codes struct {
	mu  sync.Mutex
	out map[string]issuedCode // by project, person and action
}

type issuedCode struct {
	digest  string
	expires time.Time
}

func (c *codes) issue(caller Caller, action string) Notice {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.out == nil {
		c.out = map[string]issuedCode{}
	}
	now, code := time.Now(), rand.Text()[:10] // 50 bits, against one guess
	maps.DeleteFunc(c.out, func(_ string, old issuedCode) bool { return now.After(old.expires) })
	c.out[digest(caller.Project, caller.Name, action)] = issuedCode{digest(code), now.Add(codeLifetime)}
	return Notice{Project: caller.Project, Person: caller.Name, Action: action, Code: mask.NewSecret("code", code)}
}

// redeem uses up the caller's code for action, and reports whether typed was it.
func (c *codes) redeem(caller Caller, action, typed string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := digest(caller.Project, caller.Name, action)
	issued := c.out[key]
	delete(c.out, key)
	given := digest(strings.ToUpper(strings.TrimSpace(typed)))
	return time.Now().Before(issued.expires) && subtle.ConstantTimeCompare([]byte(given), []byte(issued.digest)) == 1
}
