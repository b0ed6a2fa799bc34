package terminal

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// stat is a line of /proc/PID/stat on a terminal whose foreground group is 20.
func stat(id int, name string, parent, group, session int) string {
	return fmt.Sprintf("%d (%s) S %d %d %d 34816 20%s 777 0 0\n", id, name, parent, group, session, strings.Repeat(" 0", 13))
}

func TestSudoAsks(t *testing.T) {
	shell, sudo := stat(10, "bash", 5, 10, 10), stat(20, "sudo", 10, 20, 10)
	script := stat(20, "sh", 10, 20, 10) + stat(21, "sudo", 20, 20, 10) + "front 21 0 0 0\nsilent\n"
	const asking = "front 20 0 0 0\nsilent\n"
	for name, c := range map[string]struct{ table, doubt string }{
		"sudo":                     {shell + sudo + asking, ""},
		"in a script":              {shell + script + "front 20 1000 1 do_wait\n", ""},
		"before a pipe":            {shell + sudo + stat(21, "grep", 10, 20, 10) + asking + "front 21 1000 0 0\n", ""},
		"behind a full pipe":       {shell + sudo + stat(21, "yes", 10, 20, 10) + asking + "front 21 1000 1 pipe_write\n", ""},
		"a script that reads too":  {shell + script + "front 20 1000 1 wait_woken\n", "another program"},
		"beside a reader":          {shell + sudo + stat(21, "cat", 10, 20, 10) + asking + "front 21 1000 1 0\n", "another program"},
		"no /proc":                 {"", "cannot show"},
		"root's processes hidden":  {shell + "silent\n", "not a sudo"},
		"a program named sudo":     {shell + sudo + "front 20 1000 1 0\nsilent\n", "not a sudo"},
		"another program of root":  {shell + stat(20, "sudo) S", 10, 20, 10) + asking, "not a sudo"},
		"sudo in the background":   {shell + stat(30, "sudo", 10, 30, 10) + "front 30 0 0 0\nsilent\n", "not a sudo"},
		"a name that forges lines": {shell + stat(99, "\n20 (sudo", 10, 20, 10) + asking, "cannot show"},
		"sudo's command":           {shell + sudo + stat(21, "sudo", 20, 21, 21) + asking, "its command"},
		"echo is on":               {shell + sudo + "front 20 0 0 0\n", "echo"},
	} {
		_, err := parseTable(c.table).askingSudo(session{ID: 10, Device: "/dev/pts/0"})
		if c.doubt == "" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, c.doubt, name)
		}
	}
}

func TestSessions(t *testing.T) {
	table := parseTable(stat(5, "sshd", 1, 5, 5) + stat(40, "daemon", 1, 40, 40) + stat(10, "bash", 5, 10, 10) +
		stat(20, "sudo", 1, 20, 10) + stat(21, "sudo", 20, 21, 21) + stat(22, "sleep", 21, 22, 21))
	assert.Equal(t, []int{10, 21}, table.sessions(session{ID: 10}))
}

func TestMarks(t *testing.T) {
	for text, want := range map[string]session{
		"42;/dev/pts/3": {ID: 42, Device: "/dev/pts/3"}, "42;/dev/x;reboot": {ID: 42}, "42;not a tty": {ID: 42},
	} {
		got, ok := parseSession([]byte(text))
		assert.True(t, ok, text)
		assert.Equal(t, want, got)
	}

	marks := newMarks()
	for ending, want := range map[string]int{"=0\a": 0, "=130\a\x1b[K\x1b[6n": 130, "=$?\a": -1} {
		status, ok := marks.prompt([]byte(marks.prefix() + "=7\a\r\n$ " + marks.prefix() + ending))
		assert.True(t, ok, ending)
		assert.Equal(t, want, status)
	}
	for _, output := range []string{"", "=0\a", marks.prefix() + "=0\als", marks.fill(setUpBash)} {
		_, ok := marks.prompt([]byte(output))
		assert.False(t, ok, output)
	}

	for output, want := range map[string]bool{
		"$ sudo ls\r\n[sudo] password for a: ": true, "[sudo: authenticate] Password: ": true,
		"[sudo] password for a: \r\n": false, "Password: ": false,
	} {
		assert.Equal(t, want, sudoPrompt.MatchString(output), output)
	}
}

func FuzzParseTable(f *testing.F) {
	f.Add(stat(10, "bash", 20, 10, 10) + stat(20, "sudo", 10, 20, 10) + "front 20 0 0 0\nsilent\n")
	f.Fuzz(func(t *testing.T, output string) {
		table, shell := parseTable(output), session{ID: 10, Device: "/dev/pts/0"}
		if _, err := table.askingSudo(shell); err == nil {
			require.Contains(t, output, " (sudo) ")
		}
		for _, id := range table.sessions(shell) {
			require.Greater(t, id, 1, "kill gives 0 and below another meaning")
		}
	})
}

func FuzzParseSession(f *testing.F) {
	f.Add([]byte("4711;/dev/pts/3"))
	f.Add([]byte("1;/dev/pts/3; reboot"))
	f.Fuzz(func(t *testing.T, text []byte) {
		if shell, ok := parseSession(text); ok {
			require.Greater(t, shell.ID, 1, "kill gives 1 and below another meaning")
			require.Regexp(t, `^(/dev/[a-zA-Z0-9_/]+)?$`, shell.Device, "it goes into a script")
		}
	})
}
