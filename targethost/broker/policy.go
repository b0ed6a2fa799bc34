package broker

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/service/names"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

func firstPolicy() observe.Policy {
	policy := observe.Policy{
		Revision: 1, Unattended: []string{}, Limits: grant.Limits{Seconds: 10, Bytes: 32 << 10}, KeepDays: 90,
	}
	for _, operation := range grant.Catalog() {
		if !operation.Remediation {
			policy.Operations = append(policy.Operations, operation.Name)
		}
	}
	policy.Operations = names.Set(policy.Operations)
	return policy
}

// Policy returns the project's policy.
func (b *Broker) Policy(caller Caller) (observe.Policy, error) {
	return as(b, caller, observe.ScopeRead, b.view, func(l *ledger) (observe.Policy, error) {
		return l.project.Policy, nil
	})
}

// SetPolicy replaces the policy. If that changes it, it gets the next revision and
// all unfinished requests end. A Revision other than zero must be the one in
// force, so that two editors cannot undo each other's work.
//
// To make an operation unattended is to approve its requests in advance, which
// only a person may do: that takes the action [observe.ChangePolicy].
func (b *Broker) SetPolicy(caller Caller, policy observe.Policy) (observe.Policy, error) {
	return as(b, caller, observe.ScopeManage, b.update, func(l *ledger) (observe.Policy, error) {
		if err := l.checkPolicy(&policy); err != nil {
			return policy, err
		}
		if added := names.Without(policy.Unattended, l.project.Policy.Unattended...); len(added) > 0 {
			return policy, observe.ErrCodeNeeded.Errorf("only a person, with a code, may let %s run without approval",
				strings.Join(added, ", ")).
				Next("Have an owner make this change as the action %s", observe.ChangePolicy)
		}
		err := l.replacePolicy(policy)
		return l.project.Policy, err
	})
}

// planPolicy puts all of the policy into its words, so that the code is for no other.
func (l *ledger) planPolicy(p observe.Policy) (plan, error) {
	err := l.checkPolicy(&p)
	words := fmt.Sprintf("let %v run without approval, in a policy that replaces revision %d, "+
		"allows %v for %d seconds and %d bytes, and keeps requests for %d days",
		p.Unattended, p.Revision, p.Operations, p.Limits.Seconds, p.Limits.Bytes, p.KeepDays)
	return plan{words, observe.Event{}, func() (observe.Outcome, error) {
		return observe.Outcome{Text: "The policy is in force."}, l.replacePolicy(p)
	}}, err
}

// checkPolicy checks a new policy, and gives it sorted lists and the revision in force.
func (l *ledger) checkPolicy(p *observe.Policy) error {
	revision := l.project.Policy.Revision
	if p.Revision != 0 && p.Revision != revision {
		return observe.ErrConflict.Errorf("the policy has changed since you read it").Next("Read it again")
	}
	p.Revision, p.Operations, p.Unattended = revision, names.Set(p.Operations), names.Set(p.Unattended)
	for _, name := range p.Operations {
		if _, err := grant.Lookup(name); err != nil {
			return err
		}
	}
	if stray := names.Without(p.Unattended, p.Operations...); len(stray) > 0 {
		return observe.ErrBadArguments.Errorf("%.64q is unattended but not allowed", stray[0]).
			Next("Name it in both lists or in neither")
	}
	if p.KeepDays < 0 || p.KeepDays > maxKeepDays {
		return observe.ErrBadArguments.Errorf("the days to keep requests are out of range").
			Next("Give 1 to %d, or 0 to keep them for ever", maxKeepDays)
	}
	return p.Limits.Check()
}

func (l *ledger) replacePolicy(settled observe.Policy) error {
	if reflect.DeepEqual(settled, l.project.Policy) {
		return nil
	}
	settled.Revision++
	l.project.Policy = settled
	return errors.Join(l.saveProject("policy.changed"), l.void(grant.ErrPolicy, every))
}

// Operations returns the catalog.
func (b *Broker) Operations(caller Caller) ([]observe.Operation, error) {
	policy, err := b.Policy(caller)
	if err != nil {
		return nil, err
	}
	var operations []observe.Operation
	for _, o := range grant.Catalog() {
		allowed := slices.Contains(policy.Operations, o.Name)
		operations = append(operations, observe.Operation{Operation: o, Allowed: allowed, NeedsApproval: allowed &&
			!slices.Contains(policy.Unattended, o.Name)})
	}
	return operations, nil
}
