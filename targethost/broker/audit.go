package broker

import "time"

const auditPage = 500

// An Event is one line of a project's audit. It holds aliases and codes, and no
// destination, account, key, grant, output or error text.
type Event struct {
	Sequence  uint64    `json:"sequence"` // from 1, with no gaps
	Time      time.Time `json:"time"`
	Kind      string    `json:"kind"`  // such as request.queued, grant.used or target.revoked
	Actor     string    `json:"actor"` // a caller's name, connector:NAME, or broker
	Request   string    `json:"request,omitempty"`
	Operation string    `json:"operation,omitempty"`
	Target    string    `json:"target,omitempty"`
	Connector string    `json:"connector,omitempty"`
	Code      string    `json:"code,omitempty"` // of a failure
	Policy    uint64    `json:"policy"`         // the revision in force
	Authority uint64    `json:"authority,omitempty"`
}

// Audit returns the project's next 500 events after the given sequence number.
func (b *Broker) Audit(caller Caller, after uint64) ([]Event, error) {
	return as(b, caller, ScopeManage, b.view, func(l *ledger) ([]Event, error) {
		entries, err := audit.After(l.tx, l.project.Name, after, auditPage)
		events := make([]Event, len(entries))
		for i, entry := range entries {
			events[i] = entry.Record
			events[i].Sequence = entry.Sequence
		}
		return events, err
	})
}

// note adds an event to the audit. If it cannot, its transaction must fail.
func (l *ledger) note(kind string, event Event) error {
	event.Kind, event.Time, event.Actor, event.Policy = kind, l.now, l.actor, l.project.Policy.Revision
	return audit.Append(l.tx, l.project.Name, event)
}
