package broker

import (
	"errors"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/service/names"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

// The states of a target; a connector has the same, but for keyChanged.
const (
	pending    = "pending"
	enabled    = "enabled"
	keyChanged = "host_key_changed"
	revoked    = "revoked"
)

type target struct {
	Name      string `json:"name"`
	State     string `json:"state"`
	Connector string `json:"connector"`
	Authority uint64 `json:"authority"`
	Probed    string `json:"probed"`    // the host key's fingerprint as the connector met it
	Confirmed string `json:"confirmed"` // and as an owner gave it

	// Covers is what the authority that was last fetched allows. Nil means that it is not known.
	Covers *coverage `json:"covers,omitempty"`

	Challenge  string    `json:"challenge"` // the ID of the verification grant that is out
	Challenged time.Time `json:"challenged"`
}

type coverage struct {
	Operations []string     `json:"operations"`
	Limits     grant.Limits `json:"limits"`
}

// uncovered returns those of the operations that the target's gate would refuse.
func (t target) uncovered(operations ...string) []string {
	if t.Covers == nil {
		return nil
	}
	return names.Without(operations, t.Covers.Operations...)
}

// narrow returns as much of limits as the target's gate allows.
func (t target) narrow(limits grant.Limits) grant.Limits {
	if t.Covers == nil {
		return limits
	}
	return grant.Limits{
		Seconds: min(limits.Seconds, t.Covers.Limits.Seconds), Bytes: min(limits.Bytes, t.Covers.Limits.Bytes),
	}
}

// Targets returns the project's targets.
func (b *Broker) Targets(caller Caller) ([]observe.Target, error) {
	return as(b, caller, observe.ScopeRead, b.view, func(l *ledger) ([]observe.Target, error) {
		stored, err := targets.List(l.tx, l.key(""))
		shown := make([]observe.Target, len(stored))
		for i, t := range stored {
			shown[i] = observe.Target{
				Name: t.Name, State: t.State, Connector: t.Connector, Online: b.online(l.key(t.Connector)),
				Probed: t.Probed != "", Confirmed: t.Confirmed != "", Authority: t.Authority,
			}
		}
		return shown, err
	})
}

// AddTarget starts the enrolment of a new or a revoked target. It stays disabled
// until its connector's probe and an owner's [observe.Confirm] name the same host key.
func (b *Broker) AddTarget(caller Caller, name, connectorName string) error {
	return b.change(caller, observe.ScopeManage, func(l *ledger) error {
		if err := names.Check("target", name); err != nil {
			return err
		}
		if _, err := find(l, connectors, "connector", connectorName); err != nil {
			return err
		}
		old, exists, err := targets.Get(l.tx, l.key(name))
		switch {
		case err != nil:
			return err
		case !exists || old.State == revoked:
			return l.saveTarget("target.added",
				target{Name: name, State: pending, Connector: connectorName, Authority: max(old.Authority, 1)})
		case old.Connector != connectorName:
			return observe.ErrConflict.Errorf("the target belongs to another connector").Next("Revoke it first")
		}
		return nil
	})
}

// RevokeTarget stops all work on a target at once and raises its authority. To
// come back it must be enrolled again, and root must apply the new authority.
func (b *Broker) RevokeTarget(caller Caller, name string) error {
	return b.change(caller, observe.ScopeManage, func(l *ledger) error {
		t, err := find(l, targets, "target", name)
		if err != nil {
			return err
		}
		return l.revoke(t)
	})
}

func (l *ledger) revoke(t target) error {
	if t.State == revoked {
		return nil
	}
	t.Authority++
	return l.disable(t, revoked, grantRevoked)
}

// disable forgets all that enabled t, and ends its requests with code.
func (l *ledger) disable(t target, state string, code fault.Code) error {
	return errors.Join(
		l.saveTarget("target."+state, target{
			Name: t.Name, State: state, Connector: t.Connector, Authority: t.Authority, Covers: t.Covers,
		}),
		l.void(code, func(r record) bool { return r.Target == t.Name }),
	)
}

// vouch saves a probe or a confirmation, and enables the target if they now match.
func (l *ledger) vouch(event string, t target) error {
	if err := l.saveTarget(event, t); err != nil || t.State == enabled || t.Probed != t.Confirmed {
		return err
	}
	t.State = enabled
	return l.saveTarget("target.enabled", t)
}

func (l *ledger) saveTarget(event string, t target) error {
	return errors.Join(targets.Put(l.tx, l.key(t.Name), t), l.note(event, t.event()))
}

func (t target) event() observe.Event {
	return observe.Event{Target: t.Name, Connector: t.Connector, Authority: t.Authority}
}

func (l *ledger) route(t target) grant.Route {
	return grant.Route{Project: l.project.Name, Connector: t.Connector, Target: t.Name}
}

// usable returns the target of that name if it is enabled.
func (l *ledger) usable(name string) (target, error) {
	t, err := find(l, targets, "target", name)
	switch {
	case err != nil || t.State == enabled:
		return t, err
	case t.State == keyChanged:
		return t, explain(fault.HostKeyChanged)
	}
	return t, errDisabled(t)
}

func errDisabled(t target) error {
	return observe.ErrTargetDisabled.Errorf("the target is %s", t.State).
		Next("It works once an owner has enrolled it, with hostlink observe targets enrol")
}
