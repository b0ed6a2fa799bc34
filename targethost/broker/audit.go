package broker

import "github.com/hostlink-sdk/hostlink/targethost/observe"

const (
	auditPage  = 500
	latestPage = 100
)

// Audit returns the project's next 500 events after the given sequence number.
func (b *Broker) Audit(caller Caller, after uint64) ([]observe.Event, error) {
	return as(b, caller, observe.ScopeManage, b.view, func(l *ledger) ([]observe.Event, error) {
		return l.events(after, auditPage)
	})
}

// LatestAudit returns the last 100 events before a sequence number, oldest first.
// With zero, they are the last of all.
func (b *Broker) LatestAudit(caller Caller, before uint64) ([]observe.Event, error) {
	return as(b, caller, observe.ScopeManage, b.view, func(l *ledger) ([]observe.Event, error) {
		last := audit.Len(l.tx, l.project.Name)
		if before > 0 {
			last = min(last, before-1)
		}
		count := min(last, latestPage)
		return l.events(last-count, int(count))
	})
}

func (l *ledger) events(after uint64, limit int) ([]observe.Event, error) {
	entries, err := audit.After(l.tx, l.project.Name, after, limit)
	events := make([]observe.Event, len(entries))
	for i, entry := range entries {
		events[i] = entry.Record
		events[i].Sequence = entry.Sequence
	}
	return events, err
}

// note adds an event to the audit. If it cannot, its transaction must fail.
func (l *ledger) note(kind string, event observe.Event) error {
	event.Kind, event.Time, event.Actor, event.Policy = kind, l.now, l.actor, l.project.Policy.Revision
	return audit.Append(l.tx, l.project.Name, event)
}
