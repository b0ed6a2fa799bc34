// Package terminal runs an interactive shell on a server's terminal. Marks in
// the output say when it is at its prompt, and the server's process table says
// who asks for a password and what must end with the shell.
package terminal

import (
	"bytes"
	"crypto/rand"
	"regexp"
	"strconv"
	"strings"
)

// marks are the control strings by which one shell says how far it is. Each is
// ESC ], the token, a text and BEL, which no terminal shows. The texts are:
//
//	;PID;TTY  our first script runs, as the leader of the terminal's session
//	?         the loader waits for the second script
//	!         that script runs; what follows is the shell's own output
//	=STATUS   the prompt, with the last command's exit status
type marks struct{ token string }

// newMarks returns marks that no other shell has.
func newMarks() marks { return marks{token: "hostlink;" + rand.Text()[:10]} }

// fill puts the token into a script of ours.
func (m marks) fill(script string) string { return strings.ReplaceAll(script, "TOKEN", m.token) }

func (m marks) prefix() string  { return "\x1b]" + m.token }
func (m marks) loading() string { return m.prefix() + "?\a" }
func (m marks) loaded() string  { return m.prefix() + "!\a" }

// sudoPrompt is that of the sudo which opens the shell. It is plain text, since
// sudo-rs takes nothing else.
func (m marks) sudoPrompt() string { return m.token + "-asks:" }

// A session is a shell's place on the server. It is zero for a raw shell.
type session struct {
	ID     int    // the leader's process id
	Device string // the terminal's path, or empty if the server cannot name it
}

var sessionFields = regexp.MustCompile(`^(\d{1,9});(?:(/dev/[\w/]+)$)?`)

// parseSession reads "PID;TTY".
func parseSession(text []byte) (_ session, ok bool) {
	fields := sessionFields.FindSubmatch(text)
	if fields == nil {
		return session{}, false
	}
	id, _ := strconv.Atoi(string(fields[1])) // the pattern allows only digits
	return session{ID: id, Device: string(fields[2])}, id > 1
}

// A line editor may follow the prompt with sequences that clear the rest of the
// row or ask where the cursor is.
var promptEnd = regexp.MustCompile(`^=([^\a]*)\a(?:\x1b\[[0-9;?]*[A-Za-z])*$`)

// prompt reports whether output ends in the shell's prompt. The status is negative
// if the shell does not put it there.
func (m marks) prompt(output []byte) (status int, ok bool) {
	_, rest, _ := bytes.Cut(output[max(0, bytes.LastIndex(output, []byte(m.prefix()))):], []byte(m.prefix()))
	fields := promptEnd.FindSubmatch(rest)
	if fields == nil {
		return 0, false
	}
	status, err := strconv.Atoi(string(fields[1]))
	if err != nil {
		status = -1
	}
	return status, true
}
