package remote

import (
	"crypto/rand"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// longPreamble is the size from which the shell's read, which takes a byte at a
// time, costs more than one more round trip does.
const longPreamble = 64 << 10

// A script is the wrapper for one try at a command, put together from the steps
// that the command needs.
type script struct {
	Command
	tag       string
	elevation elevation
	inline    bool // the command's line is in the script, and not in the preamble

	preamble string // what the wrapper reads from its input before the command may
	long     bool   // the preamble is read by its size, and not as a line
}

// newScript keeps the environment out of the exec line, where ps would show it,
// and the command too unless it is inline.
func newScript(command Command, elevation elevation, inline bool) *script {
	s := &script{Command: command, tag: rand.Text()[:tagLength], elevation: elevation, inline: inline}
	var preamble strings.Builder
	for _, name := range slices.Sorted(maps.Keys(command.Env)) {
		preamble.WriteString("export " + name + "=" + Quote(command.Env[name]) + "&&")
	}
	if !inline {
		preamble.WriteString("_hl_line=" + Quote(command.Line) + "&&")
	}
	if preamble.Len() == 0 {
		return s
	}
	s.preamble = preamble.String() + "_hl_whole=1"
	if s.long = len(s.preamble) > longPreamble; !s.long {
		s.preamble = strings.ReplaceAll(s.preamble, "\n", `'"$_hl_n"'`) + "\n"
	}
	return s
}

func (s *script) text() string {
	steps := []string{oneLine(stepDeclare), "_hl_tag=" + s.tag}
	if s.Plain {
		steps = append(steps, "_hl_plain=1")
	}
	if s.elevation != asUser {
		steps = append(steps, strings.Replace(oneLine(stepBecomeRoot), "SUDO", s.elevation.sudoLine(), 1))
	}
	steps = append(steps, strings.Replace(oneLine(stepPlace), "MOVE", Quote(oneLine(stepMove)), 1))
	if len(s.folders) > 0 {
		steps = append(steps, oneLine(stepDeclareEnter))
	}
	for _, folder := range s.folders {
		steps = append(steps, "_hl_enter "+pathWord(folder, `"$2"`))
	}
	steps = append(steps, oneLine(stepStart, s.readPreamble()))
	if s.Supervised {
		steps = append(steps, oneLine(declareFind, declareEnd, stepWatch))
	}
	steps = append(steps, s.subshell(), oneLine(stepReport))
	if s.Supervised {
		steps = append(steps, oneLine(stepLinger))
	}
	return strings.Join(append(steps, stepExit), ";")
}

func (s *script) readPreamble() string {
	switch {
	case s.preamble == "":
		return ""
	case s.long:
		return oneLine("_hl_size="+strconv.Itoa(len(s.preamble)), stepReadBytes)
	case strings.Contains(s.preamble, "$_hl_n"):
		return oneLine(stepDeclareNewline, stepReadLine)
	}
	return stepReadLine
}

// subshell returns the step that runs the command.
func (s *script) subshell() string {
	steps, last := []string{oneLine(stepBecomeCommand)}, stepEval
	if s.Stdin == nil {
		// This spares a command that reads the wait for the end of an empty input.
		steps[0] += " </dev/null"
	}
	if s.inline {
		steps = append(steps, "_hl_line="+Quote(s.Line))
	}
	if s.needsOwnShell() {
		steps, last = append(steps, oneLine(stepFindShell)), stepOwnShell
	}
	if s.preamble != "" {
		steps = append(steps, oneLine(stepApplyPreamble))
	}
	return "(" + strings.Join(append(steps, last), ";") + ")"
}

// needsOwnShell reports whether the command is worth starting one more shell for.
// In a mere subshell $$ would name the wrapper. And a shell started with -c becomes
// its one program, which then gets signals and gives the status itself.
func (s *script) needsOwnShell() bool {
	namesItself := strings.Contains(s.Line, "$$") || strings.Contains(s.Line, "${$}")
	return !s.Plain && len(s.Line) < maxExecLineOpenSSH && (s.Supervised || namesItself)
}
