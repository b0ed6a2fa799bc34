package broker

import (
	"crypto/rand"
	"errors"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/service/relay"
	"github.com/hostlink-sdk/hostlink/internal/service/signed"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

// verify gives the connector a grant with which to probe one of its targets.
func (v connectorCall) verify(name string) (relay.Reply, error) {
	return v.run(v.broker.update, func(l *ledger) (relay.Reply, error) {
		t, err := v.target(l, name)
		if err != nil {
			return relay.Reply{}, err
		}
		t.Challenge, t.Challenged = rand.Text(), l.now
		if err := l.saveTarget("target.probing", t); err != nil {
			return relay.Reply{}, err
		}
		return l.issue(t, grant.Grant{ID: t.Challenge, Issued: l.now, Requester: l.actor, Operation: grant.Verify})
	})
}

// probe takes the connector's signed word on the gate and the host key that it met.
func (v connectorCall) probe(rep *relay.Report) (relay.Reply, error) {
	return v.run(v.broker.update, func(l *ledger) (relay.Reply, error) {
		t, err := v.target(l, rep.Target)
		if err != nil {
			return relay.Reply{}, err
		}
		if t.Challenge == "" || t.Challenge != rep.GrantID ||
			l.now.Sub(t.Challenged) > grant.Lifetime || rep.Failure == "" && !signed.IsFingerprint(rep.HostKey) {
			return relay.Reply{}, observe.ErrConflict.Errorf("the probe is late, incomplete, " +
				"or not the last one asked for").Next("Probe again")
		}
		t.Challenge = ""
		event := t.event()
		event.Operation = grant.Verify
		err = errors.Join(targets.Put(l.tx, l.key(t.Name), t), l.noteUse(event, rep.Failure))
		switch {
		case err != nil:
		case t.Probed != "" && rep.Failure == fault.HostKeyChanged, t.State == enabled && rep.Failure == "" &&
			rep.HostKey != t.Confirmed:
			err = l.disable(t, keyChanged, fault.HostKeyChanged)
		case rep.Failure == "":
			t.Probed = rep.HostKey
			err = l.vouch("target.probed", t)
		}
		if err == nil {
			t, err = v.target(l, t.Name)
		}
		return relay.Reply{
			Enabled: t.State == enabled, State: t.State, Authority: t.Authority,
			Uncovered: t.uncovered(l.project.Policy.Operations...),
		}, err
	})
}

func (v connectorCall) target(l *ledger, name string) (target, error) {
	t, err := find(l, targets, "target", name)
	switch {
	case err == nil && t.Connector != v.connector:
		err = errNoSuch("target")
	case err == nil && t.State == revoked:
		err = errDisabled(t)
	}
	return t, err
}
