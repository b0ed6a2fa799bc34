package remote

import (
	"bufio"
	"crypto/rand"
	"io"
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

	// The preamble is what the wrapper reads from its input before the command may.
	preambleSize int    // zero if there is none
	preambleLine string // all of it, unless it is long, and so read by its size
}

// newScript keeps the environment out of the exec line, where ps would show it,
// and the command too unless it is inline.
func newScript(command Command, elevation elevation, inline bool) *script {
	s := &script{Command: command, tag: rand.Text()[:tagLength], elevation: elevation, inline: inline}
	if inline && len(command.Env) == 0 {
		return s
	}
	if s.preambleSize = s.writePreamble(io.Discard); !s.long() {
		var preamble strings.Builder
		s.writePreamble(&preamble)
		s.preambleLine = strings.ReplaceAll(preamble.String(), "\n", `'"$_hl_n"'`) + "\n"
	}
	return s
}

func (s *script) long() bool { return s.preambleSize > longPreamble }

// writePreamble never holds the preamble whole, since quoting can make a text four
// times as long. It leaves any failure with w.
func (s *script) writePreamble(w io.Writer) (size int) {
	write := func(text string) {
		n, _ := io.WriteString(w, text)
		size += n
	}
	assign := func(target, value string) {
		write(target + "='")
		for ; value != ""; value = value[min(len(value), longPreamble):] {
			write(insideQuotes(value[:min(len(value), longPreamble)]))
		}
		write("'&&")
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		assign("export "+name, s.Env[name])
	}
	if !s.inline {
		assign("_hl_line", s.Line)
	}
	write("_hl_whole=1")
	return size
}

// sendPreamble writes the preamble in the form that the wrapper reads.
func (s *script) sendPreamble(w io.Writer) error {
	if !s.long() {
		_, err := io.WriteString(w, s.preambleLine)
		return err
	}
	packets := bufio.NewWriterSize(w, longPreamble)
	s.writePreamble(packets)
	return packets.Flush()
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
	case s.preambleSize == 0:
		return ""
	case s.long():
		return oneLine("_hl_size="+strconv.Itoa(s.preambleSize), stepReadBytes)
	case strings.Contains(s.preambleLine, "$_hl_n"):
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
	if s.preambleSize > 0 {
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
