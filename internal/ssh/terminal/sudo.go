package terminal

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// feedback matches what sudo-rs prints behind its prompt: it clears the line, and shows a star for each key.
const feedback = `(\x1b\[0?K|[*\x08 ])*`

var (
	onlyFeedback = regexp.MustCompile(`^` + feedback + `$`)

	// Any program can print this: see processTable.askingSudo.
	sudoPrompt = regexp.MustCompile(`\[sudo[]:][^\r\n]*:` + feedback + `$`)

	// A sudo that allows one try does not ask again, and leaves no other sign.
	sudoGaveUp = regexp.MustCompile(`^\W*sudo: \d+ incorrect password`)
)

// TypeSudoPassword sends the password if sudo is asking for it.
func (s *Shell) TypeSudoPassword(ctx context.Context) error {
	return s.press(ctx, func() (string, error) {
		s.mu.Lock()
		asking, shown := sudoPrompt.Match(s.tail), s.shown
		s.mu.Unlock()
		switch {
		case !asking:
			return "", notAsking(errors.New("the terminal does not show sudo's prompt"))
		case s.config.Raw:
			return "", notAsking(errors.New("without a POSIX shell, the server cannot show who is asking")).
				Next("Do the step without sudo, or ask the person to do it")
		case s.config.runsAs() != "":
			return "", notAsking(errors.New("this shell is another account's")).
				Next("Use host_run with sudo, or open a shell with sudo")
		}
		sudo, err := s.findSudo(ctx)
		if err != nil {
			return "", err
		}
		password, err := s.config.Commands.TerminalPassword()
		if err != nil {
			return "", err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.shown != shown {
			return "", notAsking(errors.New("the terminal moved on from sudo's prompt"))
		}
		s.tail, s.answered, s.reply, s.typedAt = s.tail[:0], sudo, []byte{}, time.Now()
		return "\x15" + password.Reveal() + "\n", nil // Ctrl-U drops what was typed ahead
	})
}

func notAsking(reason error) *fault.Error {
	return fault.SudoNotAsking.Errorf("the password was not typed: %w", reason).
		Next("Run sudo -v alone and answer its prompt, or use host_run with sudo")
}

// findSudo returns the process id of the sudo that asks for a password. If that one
// has had the password already, the password is wrong, whatever sudo calls it.
func (s *Shell) findSudo(ctx context.Context) (int, error) {
	s.mu.Lock()
	answered, shown := s.answered, s.shown
	s.mu.Unlock()
	table, err := s.config.Commands.Report(ctx, s.session.inspectScript())
	if err != nil {
		return 0, errors.Join(notAsking(errors.New("the server could not be asked who is prompting")), err)
	}
	sudo, err := parseTable(table).askingSudo(s.session)
	if err != nil {
		return 0, notAsking(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.answered == answered && s.shown == shown { // the table is of the prompt that was seen
		s.reply = nil
	}
	if sudo == answered {
		s.config.Commands.PasswordRefused()
	}
	return sudo, nil
}

// watchReply looks at the output that follows the password. s.mu must be held.
func (s *Shell) watchReply(output []byte) {
	if s.reply == nil {
		return
	}
	if len(s.reply) < tailSize {
		if s.reply = append(s.reply, output...); sudoGaveUp.Match(s.reply) {
			s.config.Commands.PasswordRefused()
		}
	}
	if sudoPrompt.Match(s.tail) {
		select {
		case s.askedAgain <- struct{}{}:
		default:
		}
	}
}

// judgePassword finds out whether a prompt that has followed the password is
// another sudo's or the same one's, so that no other call tries a wrong password.
func (s *Shell) judgePassword(ctx context.Context) {
	s.mu.Lock()
	due := s.reply != nil && sudoPrompt.Match(s.tail)
	s.mu.Unlock()
	if due {
		_, _ = s.findSudo(ctx) // if it cannot tell, the password is not typed at this prompt either
	}
}

// inspectScript prints the process table, and more about the terminal and its
// foreground processes, for parseTable.
func (s session) inspectScript() string {
	return fmt.Sprintf("shell=%d tty=%s\n", s.ID, s.Device) + listScript + `
read -r stat </proc/$shell/stat || exit 0
set -- ${stat##*) }
for file in $(grep -l ") . [0-9]* $6 " /proc/[0-9]*/stat 2>/dev/null); do
	dir=${file%/stat} uid=
	while read -r key _ effective _; do [ "$key" = Uid: ] && uid=$effective; done <$dir/status
	inputs=$(ls -l $dir/fd | grep -c -e " 0 -> $tty\$" -e ' -> /dev/tty$')
	waits=$(cat $dir/wchan)
	echo front ${dir#/proc/} ${uid:-unknown} $inputs ${waits:-unknown}
done 2>/dev/null
stty -a <$tty | grep -q -e ' -echo ' -e ' -echo$' -e '^-echo ' && echo silent`
}

// askingSudo returns the id of the sudo that will take what is typed at the
// session's terminal as a password, or the reason to doubt that one will.
func (t processTable) askingSudo(s session) (int, error) {
	shell, ok := t.processes[s.ID]
	if !ok || t.garbled || s.Device == "" {
		return 0, errors.New("this server's process table cannot show who is asking")
	}
	var sudos, others []process
	for _, p := range t.processes {
		switch {
		case p.group != shell.front:
		case p.name == "sudo" && p.root: // any program can take the name, but not the rights
			sudos = append(sudos, p)
		default:
			others = append(others, p)
		}
	}
	if len(sudos) == 0 {
		return 0, errors.New("the terminal's foreground process is not a sudo that runs as root")
	}
	// With use_pty, sudo stays in front and relays all input to its command.
	if slices.ContainsFunc(sudos, t.hasChild) {
		return 0, errors.New("sudo has started its command, so it is that command which asks")
	}
	for _, other := range others {
		if t.competes(other, sudos) {
			return 0, errors.New("another program beside sudo may be reading the terminal")
		}
	}
	if !t.silent {
		return 0, errors.New("the terminal would echo what is typed")
	}
	return slices.MinFunc(sudos, func(a, b process) int { return a.id - b.id }).id, nil
}

func (t processTable) hasChild(parent process) bool {
	for _, p := range t.processes {
		if p.parent == parent.id {
			return true
		}
	}
	return false
}

// competes reports whether p, in the foreground with sudos, might take their input.
func (t processTable) competes(p process, sudos []process) bool {
	if !p.terminalInput || strings.Contains(p.waitsIn, "pipe") {
		return false
	}
	if p.waitsIn == "wait_woken" || p.waitsIn == "n_tty_read" {
		return true
	}
	for _, sudo := range sudos {
		if t.descends(sudo, func(ancestor process) bool { return ancestor.id == p.id }) {
			return false // a script that waits for its sudo
		}
	}
	return true
}
