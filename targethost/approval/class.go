package approval

import (
	"regexp"
	"strings"

	"github.com/hostlink-sdk/hostlink/targethost/approval/internal/cmdclass"
)

// A Class says how much a call can change. Any value but the first three below,
// the zero value too, is treated as [Unclassed].
type Class string

const (
	// Read is a call that changes nothing and runs nothing else.
	Read Class = "read"
	// Write is a call that is neither Read nor Destructive.
	Write Class = "write"
	// Destructive is a call that deletes or stops something, or might.
	Destructive Class = "destructive"
	// Unclassed is a call that cannot be judged, such as typing into a shell.
	Unclassed Class = "unclassed"
)

func (c Class) isUnclassed() bool { return c != Read && c != Write && c != Destructive }

// A Command is a command line, with all else that decides what it does.
type Command struct {
	// Line is in the syntax of bash.
	Line string
	// Dir is a working folder that the caller chose. Empty means the host's own.
	Dir string
	// Env holds the variables that the caller sets, if any.
	Env map[string]string
	// Stdin says that the caller gives the command input.
	Stdin bool
	// Sudo says that the line runs as root.
	Sudo bool
}

// Calls reports whether one of the line's own commands is program, by any path.
func (c Command) Calls(program string) bool { return cmdclass.Parse(c.Line).Calls(program) }

var changesUser = regexp.MustCompile(`\b(sudo|sudoedit|su|doas|runuser|pkexec|run0)\b`)

// MayUseSudo reports whether the command runs under sudo, or its line names that or a
// program like it anywhere. A script that it starts can still hide one.
func (c Command) MayUseSudo() bool {
	return c.Sudo || changesUser.MatchString(strings.NewReplacer(`\`, "", `'`, "", `"`, "").Replace(c.Line))
}

// Class returns the command's class. Nothing is run or looked up.
func (c Command) Class() Class {
	line := cmdclass.Parse(c.Line)
	switch {
	case line.Reads(c.Dir != ""):
		if c.Sudo || c.Stdin || len(c.Env) > 0 {
			return Write
		}
		return Read
	case line.Destroys():
		return Destructive
	}
	return Write
}
