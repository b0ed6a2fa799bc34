package terminal

import (
	"slices"
	"strconv"
	"strings"
)

// listScript prints the server's process table for parseTable. A server
// without Linux's /proc gives an empty one.
const listScript = `cat /proc/[0-9]*/stat 2>/dev/null`

// maxDepth bounds a line of ancestors. A table read over time may hold a loop,
// and a false one a chain as long as itself.
const maxDepth = 200

// A process is one line of /proc/PID/stat and, for those in the terminal's
// foreground, what session.inspectScript adds.
type process struct {
	name                  string
	id, parent            int
	group, session, front int // front is the foreground group of its terminal

	root          bool
	terminalInput bool   // it has the terminal open to read from
	waitsIn       string // the kernel function in which it sleeps
}

// A processTable is the server's live processes at one moment.
type processTable struct {
	processes map[int]process
	silent    bool // the terminal does not echo
	garbled   bool // a line made no sense, as when a process's name holds a newline
}

// parseTable reads the output of listScript or session.inspectScript.
func parseTable(output string) processTable {
	table := processTable{processes: map[int]process{}}
	for line := range strings.Lines(output) {
		switch fields := strings.Fields(line); {
		case slices.Equal(fields, []string{"silent"}):
			table.silent = true
		case len(fields) == 5 && fields[0] == "front":
			id, _ := strconv.Atoi(fields[1])
			if p, ok := table.processes[id]; ok {
				p.root, p.terminalInput, p.waitsIn = fields[2] == "0", fields[3] != "0", fields[4]
				table.processes[id] = p
			}
		default:
			table.garbled = !table.addStat(line) || table.garbled
		}
	}
	return table
}

// addStat reads "PID (NAME) STATE ...", where NAME may hold anything.
func (t processTable) addStat(line string) bool {
	const state, parent, group, session, front, fewest = 0, 1, 2, 3, 5, 20
	id, rest, _ := strings.Cut(line, " (")
	end := strings.LastIndex(rest, ") ")
	if end < 0 {
		return false
	}
	fields := strings.Fields(rest[end+2:])
	if len(fields) < fewest {
		return false
	}
	ok := true
	number := func(text string) int {
		n, err := strconv.Atoi(text)
		ok = ok && err == nil
		return n
	}
	p := process{
		name: rest[:end], id: number(id), parent: number(fields[parent]), group: number(fields[group]),
		session: number(fields[session]), front: number(fields[front]),
	}
	if ok && p.id > 1 && fields[state] != "Z" {
		t.processes[p.id] = p
	}
	return ok
}

// descends reports whether p, or one of its ancestors, is a match.
func (t processTable) descends(p process, match func(process) bool) bool {
	for range maxDepth {
		if match(p) {
			return true
		}
		var ok bool
		if p, ok = t.processes[p.parent]; !ok {
			break
		}
	}
	return false
}

// sessions returns the ids of the shell's session, and of those that its
// descendants lead, as sudo's use_pty makes them. A daemon that has left both
// the session and its parent is in none of them.
func (t processTable) sessions(shell session) []int {
	ids := []int{shell.ID}
	inShell := func(p process) bool { return p.session == shell.ID }
	for _, p := range t.processes {
		if p.id == p.session && p.id != shell.ID && t.descends(p, inShell) {
			ids = append(ids, p.id)
		}
	}
	return ids
}
