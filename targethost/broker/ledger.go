package broker

import (
	"time"

	"github.com/hostlink-sdk/hostlink/internal/service/store"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

// storeVersion covers every record below.
const storeVersion = 2 // adds what a target's authority covers; records of version 1 need no change

// What the store holds. Keys start with the project's name and a slash, but for
// those of projects and credentials.
const (
	projects   store.Bucket[project]   = "projects"
	connectors store.Bucket[connector] = "connectors"
	// a key's fingerprint or a token's hash, to its connector's key
	credentials store.Bucket[string]     = "credentials"
	targets     store.Bucket[target]     = "targets"
	requests    store.Bucket[record]     = "requests"
	unfinished  store.Bucket[string]     = "unfinished"  // the IDs of the requests that have not ended
	idempotency store.Bucket[string]     = "idempotency" // a requester's key, to a request's ID
	transcripts store.Bucket[[]byte]     = "transcripts" // sealed
	traces      store.Bucket[trace]      = "traces"      // oldest first
	tallies     store.Bucket[tally]      = "tallies"     // by requester
	audit       store.Log[observe.Event] = "audit"       // one stream a project
)

// A ledger is one project's part of the store, within one transaction, as used by
// one actor.
type ledger struct {
	tx      *store.Tx
	db      *store.DB
	project project
	actor   string
	now     time.Time
}

func (l *ledger) key(name string) string { return l.project.Name + "/" + name }

// find returns a record of the ledger's project, or says which kind is missing.
func find[T any](l *ledger, bucket store.Bucket[T], kind, name string) (T, error) {
	record, found, err := bucket.Get(l.tx, l.key(name))
	if err == nil && !found {
		err = errNoSuch(kind)
	}
	return record, err
}

func errNoSuch(kind string) error {
	return observe.ErrNotFound.Errorf("the project has no such %s", kind).Next("Check its name")
}

// A transactor is [Broker.view] or [Broker.update].
type transactor func(project, actor string, body func(*ledger) error) error

func (b *Broker) view(project, actor string, body func(*ledger) error) error {
	return b.transact(b.db.View, project, actor, body)
}

func (b *Broker) update(project, actor string, body func(*ledger) error) error {
	err := b.transact(b.db.Update, project, actor, body)
	if err == nil {
		b.announce()
	}
	return err
}

func (b *Broker) transact(run func(func(*store.Tx) error) error, name, actor string, body func(*ledger) error) error {
	return b.safe(run(func(tx *store.Tx) error {
		project, _, err := projects.Get(tx, name)
		if err != nil {
			return err
		}
		project.Name = name
		return body(&ledger{tx: tx, db: b.db, project: project, actor: actor, now: time.Now().UTC()})
	}))
}

// as is the one way into a project for callers and connectors alike. It refuses a
// project that is off and a caller without the scope, ends the requests whose
// time is up, and runs body in a transaction. After a failure it returns nothing else.
func as[T any](
	b *Broker, caller Caller, scope observe.Scope, transact transactor, body func(*ledger) (T, error),
) (T, error) {
	var result, nothing T
	if !caller.can(scope) {
		return nothing, observe.ErrForbidden.Errorf("this needs the %s scope", scope).
			Next("Use a member's token with that scope, which the operator issues with hostlink tokens add")
	}
	if err := b.expire(caller.Project); err != nil {
		return nothing, err
	}
	err := transact(caller.Project, caller.Name, func(l *ledger) (err error) {
		if !l.project.Enabled {
			return explain(observe.ErrOff)
		}
		result, err = body(l)
		return err
	})
	if err != nil {
		return nothing, err
	}
	return result, nil
}

// change is [as] for an update that has no result.
func (b *Broker) change(caller Caller, scope observe.Scope, body func(*ledger) error) error {
	_, err := as(b, caller, scope, b.update, func(l *ledger) (struct{}, error) { return struct{}{}, body(l) })
	return err
}
