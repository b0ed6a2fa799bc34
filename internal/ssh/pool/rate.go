package pool

import (
	"slices"
	"time"
)

// A common firewall rule, such as ufw's limit, bars an address at its sixth
// connection in 30 seconds, and the person's own ssh with it.
const (
	rateWindow  = 30 * time.Second
	politeDials = 4
	// So many in one window, some still under way and none refused, show that there is no such rule.
	unguardedDials = 7 + maxDialing
)

// A dialLog holds when the latest connections were begun.
type dialLog struct {
	times   []time.Time
	refused bool // the server has turned an extra one down
}

func (l *dialLog) note() { l.times = append(l.recent(), time.Now()) }

func (l *dialLog) recent() []time.Time {
	l.times = slices.DeleteFunc(l.times, func(at time.Time) bool { return time.Since(at) > rateWindow })
	return l.times
}

// allowsMore reports whether ordinary work may begin another connection.
func (l *dialLog) allowsMore() bool {
	n := len(l.recent())
	return n < politeDials || n >= unguardedDials && !l.refused
}
