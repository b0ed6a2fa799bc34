package remote

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// longPreamble is the size from which the shell's read, which takes a byte at a
// time, costs more than one more round trip does.
const longPreamble = 64 << 10

// A script is the wrapper for one try at a command. It stays on one line, so
// that the shell's messages count the command's own lines.
type script struct {
	Command
	tag string

	elevation elevation
	preamble  string // what the wrapper reads from its input before the command may
}

// newScript keeps the environment out of the exec line, where ps would show it,
// and the command too unless it is inline.
func newScript(command Command, elevation elevation, inline bool) *script {
	s := &script{Command: command, tag: rand.Text()[:tagLength], elevation: elevation}
	var preamble strings.Builder
	for _, name := range slices.Sorted(maps.Keys(command.Env)) {
		preamble.WriteString("export " + name + "=" + Quote(command.Env[name]) + "&&")
	}
	if !inline {
		preamble.WriteString("_hl_c=" + Quote(command.Line) + "&&")
		s.Line = ""
	}
	if preamble.Len() == 0 {
		return s
	}
	// The last word shows that nothing was cut off.
	s.preamble = preamble.String() + "_hl_ok=1"
	if !s.longPreamble() {
		s.preamble = strings.ReplaceAll(s.preamble, "\n", `'"$_hl_n"'`) + "\n"
	}
	return s
}

// longPreamble tells the two forms apart: a short one ends its line.
func (s *script) longPreamble() bool {
	return len(s.preamble) > longPreamble && !strings.HasSuffix(s.preamble, "\n")
}

// text returns the wrapper. It may run up to three times, each time passing
// itself on with the stage as $1: to sudo, to a session of its own, and last to
// run the command. From then on the command's standard error is descriptor 3, so
// that the wrapper's own shell can say nothing.
func (s *script) text() string {
	return strings.Join(slices.DeleteFunc([]string{
		"set +eux",
		s.elevation.step(s.tag),
		`[ "$1" = placed ]||{ ` + s.place() + `;}`,
		s.changeFolder(),
		`trap : HUP INT QUIT USR1 USR2 PIPE;trap _hl_t=1 TERM`,
		s.mark(markStart, "$$") + ";" + s.mark(markStart, "$$") + ">&3",
		s.readPreamble(),
		s.watch(),
		"(exec 2>&3 3>&-" + s.input() + ";" + s.run() + ");_hl_r=$?",
		s.mark(markEnd, "$_hl_r") + ";" + s.mark(markEnd, "$_hl_r") + ">&3",
		s.linger(),
		"exit 0",
	}, func(step string) bool { return step == "" }), ";")
}

// mark returns a command that prints one. Its lead byte stands here as an escape,
// so that ps cannot print a mark.
func (s *script) mark(kind byte, value string) string {
	return fmt.Sprintf(`printf '\%o%%s\n' %s%c%s `, markLead, s.tag, kind, value)
}

// place moves the wrapper into bash, where there is one, and into a session of
// its own. OpenSSH has made it a leader already; sudo and Dropbear have not.
func (s *script) place() string {
	choose := `_hl_s=sh;command -v bash >/dev/null&&_hl_s="bash --norc"`
	if s.Plain {
		choose = `_hl_s=sh`
	}
	again := `$_hl_s -c "$_hl" ${_hl_s% *} placed "$_hl_h"`
	home, leader := `$HOME`, `kill -0 -$$||`
	if s.elevation != asUser {
		home, leader = `$2`, ""
	}
	steps := `exec 3>&2 2>/dev/null;_hl_h=` + home + `;` + choose + `;` +
		leader + `! command -v setsid >/dev/null||{ setsid ` + again + `;exit;}`
	if !s.Plain {
		steps += `;[ "$0" = ${_hl_s% *} ]||exec ` + again
	}
	return steps + `;set -- placed "$_hl_h"`
}

func (s *script) changeFolder() string {
	var steps []string
	for _, dir := range s.folders {
		word := pathWord(dir, `"$2"`)
		steps = append(steps, fmt.Sprintf(`cd %s >/dev/null||{ [ -d %[1]s ];%s>&3;exit 0;}`, word, s.mark(markNoFolder, "$?")))
	}
	return strings.Join(steps, ";")
}

func (s *script) readPreamble() string {
	switch {
	case s.preamble == "":
		return ""
	case s.longPreamble():
		// head may read ahead, so the rest of the input waits for the mark.
		return fmt.Sprintf(`_hl_p=$(head -c %d);%s>&3`, len(s.preamble), s.mark(markLoaded, ""))
	case strings.Contains(s.preamble, "$_hl_n"):
		return `_hl_n=$(printf '\n.');_hl_n=${_hl_n%.};IFS= read -r _hl_p`
	}
	return `IFS= read -r _hl_p`
}

// input spares a command that reads the wait for the end of an empty input.
func (s *script) input() string {
	if s.Stdin == nil {
		return " </dev/null"
	}
	return ""
}

func (s *script) run() string {
	steps := "set --;_hl_c=" + Quote(s.Line) + ";"
	if s.preamble != "" {
		steps += `eval "$_hl_p";[ "$_hl_ok" ]||exit 126;`
	}
	if s.Supervised && s.Line != "" && !s.Plain {
		// A shell started with -c becomes its one program, which then gets
		// signals and gives the status itself.
		return `_hl_s=$(command -v bash)&&_hl_o=--norc||_hl_s=$(command -v sh);` + steps + `exec "$_hl_s" $_hl_o -c "$_hl_c" "${_hl_s##*/}"`
	}
	return steps + `eval "$_hl_c"`
}

// watch starts the watchdog, which learns that the session is gone when it can
// no longer write.
func (s *script) watch() string {
	if !s.Supervised {
		return ""
	}
	return sessionFunctions + `;_hl_id=$$;(trap : HUP INT QUIT USR1 USR2 PIPE TERM;while sleep 1;` + s.mark(markBeat, "") +
		`>&3;do :;done;_hl_end) </dev/null >/dev/null&_hl_w=$!`
}

// linger takes over from the watchdog for as long as the command's children live.
func (s *script) linger() string {
	if !s.Supervised {
		return ""
	}
	return `kill -KILL $_hl_w;while [ -z "$_hl_t" ]&&_hl_find&&` + s.mark(markBeat, "") + `>&3;do sleep 1;done;` +
		`[ -e /proc/self/stat ]&&! _hl_find||_hl_end`
}
