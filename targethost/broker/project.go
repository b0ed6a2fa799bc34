package broker

import (
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/targethost/grant"
)

// A Policy says what a project's requesters may ask for. The zero value allows nothing.
type Policy struct {
	Revision   uint64       `json:"revision"`   // set by the broker
	Operations []string     `json:"operations"` // those of the catalog that are allowed
	Unattended []string     `json:"unattended"` // those of them that need no person's approval
	Limits     grant.Limits `json:"limits"`
	KeepDays   int          `json:"keep_days"` // until a request and its transcript are removed; zero is never
}

type project struct {
	Name    string `json:"name"`
	Enabled bool   `json:"enabled"`
	Policy  Policy `json:"policy"`
	Seed    []byte `json:"seed"` // of the signing key, sealed
}

const operator = "operator"

// Enable turns observation on for a project. A new one gets a signing key and a
// policy under which every observation is allowed once a person approves it.
// Only the host program's operator should reach this method.
func (b *Broker) Enable(name string) error {
	if name == "" || len(name) > 128 || strings.Contains(name, "/") {
		return ErrBadArguments.Errorf("that cannot be a project's name").Next("Use 1 to 128 characters and no slash")
	}
	return b.update(name, operator, func(l *ledger) (err error) {
		if l.project.Enabled {
			return nil
		}
		if l.project.Seed == nil {
			if l.project.Seed, err = l.db.Seal(l.key("signing key"), newSeed()); err != nil {
				return err
			}
			l.project.Policy = firstPolicy()
		}
		l.project.Enabled = true
		return l.saveProject("project.enabled")
	})
}

// Disable turns observation off for a project and ends its unfinished requests.
// All else is kept for the next [Broker.Enable].
func (b *Broker) Disable(name string) error {
	return b.update(name, operator, func(l *ledger) error {
		if l.project.Seed == nil { // a misspelt name must not pass for a project that is now off
			return ErrNotFound.Errorf("observation was never enabled for a project of that name").Next("Check the name")
		}
		if !l.project.Enabled {
			return nil
		}
		l.project.Enabled = false
		return errors.Join(l.saveProject("project.disabled"), l.void(ErrOff, every))
	})
}

func firstPolicy() Policy {
	policy := Policy{Revision: 1, Unattended: []string{}, Limits: grant.Limits{Seconds: 10, Bytes: 32 << 10}, KeepDays: 90}
	for _, operation := range grant.Catalog() {
		if !operation.Remediation {
			policy.Operations = append(policy.Operations, operation.Name)
		}
	}
	policy.Operations = sortedSet(policy.Operations)
	return policy
}

// Policy returns the project's policy.
func (b *Broker) Policy(caller Caller) (Policy, error) {
	return as(b, caller, ScopeRead, b.view, func(l *ledger) (Policy, error) { return l.project.Policy, nil })
}

// SetPolicy replaces the policy. If that changes it, it gets the next revision and
// all unfinished requests end. A Revision other than zero must be the one in
// force, so that two editors cannot undo each other's work.
func (b *Broker) SetPolicy(caller Caller, policy Policy) (Policy, error) {
	return as(b, caller, ScopeManage, b.update, func(l *ledger) (Policy, error) {
		old := l.project.Policy
		if policy.Revision != 0 && policy.Revision != old.Revision {
			return old, ErrConflict.Errorf("the policy has changed since you read it").Next("Read it again")
		}
		policy.Revision, policy.Operations, policy.Unattended = old.Revision, sortedSet(policy.Operations), sortedSet(policy.Unattended)
		if err := policy.check(); err != nil || reflect.DeepEqual(policy, old) {
			return old, err
		}
		policy.Revision++
		l.project.Policy = policy
		return policy, errors.Join(l.saveProject("policy.changed"), l.void(grant.ErrPolicy, every))
	})
}

func (p Policy) check() error {
	for _, name := range p.Operations {
		if _, err := grant.Lookup(name); err != nil {
			return err
		}
	}
	for _, name := range p.Unattended {
		if !slices.Contains(p.Operations, name) {
			return ErrBadArguments.Errorf("%.64q is unattended but not allowed", name).Next("Name it in both lists or in neither")
		}
	}
	if p.KeepDays < 0 || p.KeepDays > maxKeepDays {
		return ErrBadArguments.Errorf("the days to keep requests are out of range").Next("Give 1 to %d, or 0 to keep them for ever", maxKeepDays)
	}
	return p.Limits.Check()
}

func sortedSet(names []string) []string {
	set := append([]string{}, names...)
	slices.Sort(set)
	return slices.Compact(set)
}

// An Operation is one of the catalog, with the policy's word on it.
type Operation struct {
	grant.Operation
	Allowed       bool `json:"allowed"`
	NeedsApproval bool `json:"needs_approval"`
}

// Operations returns the catalog.
func (b *Broker) Operations(caller Caller) ([]Operation, error) {
	policy, err := b.Policy(caller)
	if err != nil {
		return nil, err
	}
	var operations []Operation
	for _, o := range grant.Catalog() {
		allowed := slices.Contains(policy.Operations, o.Name)
		operations = append(operations, Operation{Operation: o, Allowed: allowed, NeedsApproval: allowed && !slices.Contains(policy.Unattended, o.Name)})
	}
	return operations, nil
}

func (l *ledger) saveProject(event string) error {
	return errors.Join(projects.Put(l.tx, l.project.Name, l.project), l.note(event, Event{}))
}

func (l *ledger) signingKey() (ed25519.PrivateKey, error) {
	seed, err := l.db.Unseal(l.key("signing key"), l.project.Seed)
	if err != nil {
		return nil, err
	}
	return keyFromSeed(seed)
}

func keyFromSeed(seed []byte) (ed25519.PrivateKey, error) {
	if len(seed) != ed25519.SeedSize {
		return nil, errors.New("a stored key has the wrong size")
	}
	return ed25519.NewKeyFromSeed(seed), nil
}

func newSeed() []byte {
	seed := make([]byte, ed25519.SeedSize)
	rand.Read(seed)
	return seed
}

func fingerprint(key ed25519.PrivateKey) string {
	return grant.Fingerprint(key.Public().(ed25519.PublicKey))
}
