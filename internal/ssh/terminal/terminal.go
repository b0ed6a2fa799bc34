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

	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
)

// shellMarks are the control strings, which no terminal shows, by which one shell
// says that it has started and that it waits at its prompt.
type shellMarks struct{ token string }

// newMarks returns marks that no other shell has.
func newMarks() shellMarks { return shellMarks{token: "hostlink;" + rand.Text()[:10]} }

const (
	// Bash runs promptCommand before each prompt, so the mark outlives a PS1 that
	// a profile or a virtual environment sets. PS1 has its default only at first.
	promptCommand = `case $PS1 in
*'TOKEN\a\]') ;;
'\s-\v\$ ') PS1='\u@\h:\w\$ \[\e]TOKEN\a\]'; {` + noPagers + pastedText + `} 2>/dev/null ;;
*) PS1=$PS1'\[\e]TOKEN\a\]' ;;
esac`

	// Sudo drops the pager variables but keeps TERM, and on a dumb terminal systemd
	// does not page and debconf asks in plain lines. Git and man must be told again:
	// the blank has bash expand an alias after sudo too.
	noPagers = `
alias sudo='TERM=dumb sudo ' git='GIT_PAGER=cat git' man='MANPAGER=cat man'
`

	// A tab with more text right behind it is no wish for completion, which would
	// garble a pasted script. Nor may the line editor break a UTF-8 character.
	pastedText = `
[ "$LC_ALL$LC_CTYPE$LANG" ] || LC_CTYPE=C.UTF-8
bind 'set keyseq-timeout 200'
for _hl in 9 10 {32..126} {194..244}; do printf -v _hl '\\%o' $_hl; bind "\"\t$_hl\":\"\C-v\t$_hl\""; done
`

	startScript = `PAGER=cat GIT_PAGER=cat MANPAGER=cat SYSTEMD_PAGER=cat AWS_PAGER= HISTFILE=
SUDO_PROMPT='[sudo] password for %p: '
export PAGER GIT_PAGER MANPAGER SYSTEMD_PAGER AWS_PAGER HISTFILE SUDO_PROMPT PROMPT_COMMAND
unset ENV PS1
printf '\033]TOKEN;%s;%s\007' $$ "$(tty 2>/dev/null)"
command -v bash >/dev/null 2>&1 && exec bash --noprofile --norc +H -i
PS1=$(printf '$ \033]TOKEN\007') exec sh -i`
)

// Script returns the POSIX sh that becomes the interactive shell: bash where
// there is one. It must run as the leader of the terminal's session.
func (m shellMarks) Script() string {
	return strings.ReplaceAll("PROMPT_COMMAND="+remote.Quote(promptCommand)+"\n"+remote.WatchTerminal()+"\n"+startScript, "TOKEN", m.token)
}

// A shellSession is a shell's place on the server.
type shellSession struct {
	ID     int    // the shell's process id, and so the session's
	Device string // the terminal's path, or empty if the server cannot name it
}

var startFields = regexp.MustCompile(`^(\d{1,9});(?:(/dev/[\w/]+)|[^\a]*)\a`)

// Started finds the start mark in output, and returns what follows it.
func (m shellMarks) Started(output []byte) (session shellSession, rest []byte, ok bool) {
	_, rest, _ = bytes.Cut(output, []byte("\x1b]"+m.token+";"))
	fields := startFields.FindSubmatch(rest)
	if fields == nil {
		return shellSession{}, nil, false
	}
	id, _ := strconv.Atoi(string(fields[1])) // the pattern allows only digits
	return shellSession{ID: id, Device: string(fields[2])}, rest[len(fields[0]):], id > 1
}

// A line editor may follow the prompt with sequences that clear the rest of the
// row or ask where the cursor is.
var trailingSequences = regexp.MustCompile(`(\x1b\[[0-9;?]*[A-Za-z])+$`)

// AtPrompt reports whether output ends in the shell's prompt.
func (m shellMarks) AtPrompt(output []byte) bool {
	return bytes.HasSuffix(trailingSequences.ReplaceAll(output, nil), []byte("\x1b]"+m.token+"\a"))
}

var sudoPrompt = regexp.MustCompile(`\[sudo[]:][^\r\n]*: ?$`)

// atSudoPrompt reports whether output ends in what looks like sudo's prompt.
// Any program can print that: see processTable.sudoAsks.
func atSudoPrompt(output []byte) bool { return sudoPrompt.Match(output) }

var sudoRefusal = regexp.MustCompile(`^\W*(Sorry, try again|sudo(-rs)?: (\d+ incorrect password|Authentication failed))`)

// sudoRefused reports whether output, which followed a password, starts with
// sudo's word that it was wrong.
func sudoRefused(output []byte) bool { return sudoRefusal.Match(output) }
