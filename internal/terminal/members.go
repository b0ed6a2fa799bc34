package terminal

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Members are the processes that belong to a shell: those in its session, and
// their descendants, which sudo's use_pty puts in sessions of their own. A
// daemon that left both the session and its parent is not one.
type Members struct {
	born     map[int]int
	sessions map[int]bool
}

// MembersOf returns the members of session in table.
func MembersOf(session Session, table Table) Members {
	return Members{sessions: map[int]bool{session.ID: true}}.In(table)
}

// In returns the members that are alive in a later table, new ones included.
func (m Members) In(table Table) Members {
	next := Members{born: map[int]int{}, sessions: maps.Clone(m.sessions)}
	for _, p := range table.processes {
		if table.descends(p, m.has) {
			next.born[p.id] = p.born
			if p.id == p.session {
				next.sessions[p.session] = true
			}
		}
	}
	return next
}

func (m Members) has(p process) bool {
	born, known := m.born[p.id]
	return m.sessions[p.session] || known && born == p.born
}

// Len returns the number of members.
func (m Members) Len() int { return len(m.born) }

// SignalScript sends the members a signal, gives them about half a second to
// end, and prints the process table for [ParseTable].
func (m Members) SignalScript(signal string) string {
	ids := strings.Trim(fmt.Sprint(slices.Sorted(maps.Keys(m.born))), "[]")
	return fmt.Sprintf(`set -- %s
kill -%s "$@" 2>/dev/null; kill -CONT "$@" 2>/dev/null
for id; do set -- "$@" /proc/$id/stat; shift; done
for pause in 0.01 0.02 0.07 0.1 0.3; do
	grep -q ') [^Z] [0-9]' "$@" 2>/dev/null && sleep $pause 2>/dev/null || break
done
`, ids, signal) + ListScript
}
