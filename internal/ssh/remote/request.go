package remote

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A request is one line of sh for a shell of ours. A caller's texts are escaped only
// as they are sent, since that can make them four times as long.
type request []piece

type piece struct {
	text    string
	escaped bool
}

// asFormat writes a text as a format for printf, on one line and between single quotes.
var asFormat = strings.NewReplacer("'", `\047`, "\n", `\n`, `\`, `\\`, "%", "%%", "\x00", `\000`)

// add appends steps of ours.
func (q *request) add(steps ...string) {
	if text := oneLine(steps...); text != "" {
		*q = append(*q, piece{text: text + ";"})
	}
}

// assign appends a step that gives a variable a caller's text.
func (q *request) assign(name, value string) {
	*q = append(*q, piece{text: "_hl_set " + name + " '"}, piece{text: value, escaped: true}, piece{text: "';"})
}

func (q request) size() int {
	var size counter
	q.writeTo(&size)
	return int(size)
}

type counter int

func (c *counter) Write(p []byte) (int, error) { return c.WriteString(string(p)) }

func (c *counter) WriteString(text string) (int, error) {
	*c += counter(len(text))
	return len(text), nil
}

// writeTo leaves any failure with w.
func (q request) writeTo(w io.Writer) {
	for _, p := range q {
		if p.escaped {
			_, _ = asFormat.WriteString(w, p.text)
		} else {
			_, _ = io.WriteString(w, p.text)
		}
	}
}

// frameTo writes the request as stepServe reads it.
func (q request) frameTo(w io.Writer, key string) {
	_, _ = fmt.Fprintf(w, "%s %d\n", key, q.size()+len("\n"))
	q.writeTo(w)
	_, _ = io.WriteString(w, "\n")
}

// enter appends the steps that change to each folder in turn.
func (q *request) enter(folders []string) {
	if len(folders) > 0 {
		q.add(stepDeclareEnter)
	}
	for _, folder := range folders {
		base := "./" // so that no name passes for an option, or is looked up in CDPATH
		switch {
		case inHome(folder):
			base, folder = "$HOME", folder[1:]
		case strings.HasPrefix(folder, "/"):
			base = ""
		}
		q.assign("_hl_dir", folder)
		q.add(`_hl_enter "` + base + `$_hl_dir"`)
	}
}

// run appends the steps that run c to its end. With mayHold the shell's input is
// free for a word on the command's children, and any early input is in the steps.
// With countedInput the command gets its early input and nothing that follows it.
func (q *request) run(c Command, mayHold, countedInput bool) {
	names := slices.Sorted(maps.Keys(c.Env))
	for i, name := range names {
		q.assign("_hl_"+strconv.Itoa(i), c.Env[name])
	}
	q.assign("_hl_line", c.Line)
	if !c.isOwn() {
		q.add(`command -v cat >/dev/null || { echo there is no cat >&3; exit 1; }`)
	}
	q.add(stepOutlast, stepStart)
	if c.Supervised {
		q.add(declareFind, declareEnd, stepWatch)
	}
	run := oneLine(subshell(c, names), stepReport)
	switch {
	case len(c.early) == 0:
	case mayHold:
		*q = append(*q, piece{text: "_hl_input='"}, piece{text: string(c.early), escaped: true}, piece{text: "';"})
		run = `printf -- "$_hl_input" | ` + run
	case countedInput:
		run = fmt.Sprintf("head -c %d | %s", len(c.early), run)
	}
	if mayHold {
		q.add("if "+testCanHold+"; then", run, stepHold, "fi")
	}
	if !c.isOwn() {
		run = strings.Replace(stepRelay, "RUN", run, 1)
	}
	q.add(run)
	if c.Supervised {
		q.add(stepLinger)
	}
	q.add(stepExit)
}

// subshell returns the step that runs the line, with the variables of these names.
func subshell(c Command, names []string) string {
	steps := []string{"(", oneLine(stepBecomeCommand)}
	if !c.hasInput() {
		steps[1] += " </dev/null"
	}
	// In a mere subshell $$ would name the wrapper.
	ownShell := !c.isOwn() && len(c.Line) < maxVariable &&
		(strings.Contains(c.Line, "$$") || strings.Contains(c.Line, "${$}"))
	if ownShell {
		steps = append(steps, stepFindShell)
	}
	for i, name := range names {
		steps = append(steps, fmt.Sprintf(`export %s="$_hl_%d" || exit 126`, name, i))
	}
	// Under ssh the shell becomes its one program, which then gets signals and gives
	// the status itself. In a longer line, a program that is told to reload has not ended.
	if program, ok := c.program(); ok {
		isProgram := fmt.Sprintf("{ hash %s && hash -t %[1]s; } >/dev/null 2>&1", program)
		if strings.Contains(program, "/") {
			isProgram = fmt.Sprintf("[ -f %s ] && [ -x %[1]s ]", program)
		}
		steps = append(steps, isProgram+` && _hl_line="exec $_hl_line"`)
	}
	traps := "trap - HUP" // either makes $? zero, and the subshell forget the wrapper's traps
	if c.Supervised {
		traps = "trap exit HUP USR1 USR2"
	}
	if ownShell {
		return oneLine(append(steps, stepOwnShell, ")")...)
	}
	return oneLine(append(steps, traps, stepEval, ")")...)
}
