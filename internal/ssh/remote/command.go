package remote

import (
	"io"
	"reflect"
	"regexp"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

const (
	// maxVariable is well below the 128 KiB that Linux allows an argument or a variable.
	maxVariable = 64 << 10
	maxPath     = 4096
	maxAccount  = 256
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	accountName  = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.@ \\$-]*$`)

	// oneProgram matches a program and its arguments, with nothing for a shell to
	// do but take the quotes off.
	oneProgram = regexp.MustCompile(`^[ \t]*([\w./][\w./+-]*)(?:[ \t]+(?:[\w@%+=:,./-]|'[^']*'|"[^"$\x60\\]*")+)*\s*$`)
)

// A Kind says what a command's line is.
type Kind int

// The kinds.
const (
	// CallersLine is any line for bash.
	CallersLine Kind = iota
	// OwnScript is POSIX sh of ours. It leaves no children, does not depend on the
	// start-up files, and is never sent raw.
	OwnScript
	// RawLine is sent as it is, to whatever the account has for a shell.
	RawLine
)

// A Command is a line for the server's shell. The package targethost describes
// the fields that it shares with this one.
type Command struct {
	Line, Dir, User  string
	Env              map[string]string
	Sudo, Supervised bool
	SuperviseOn      <-chan struct{}
	Kind             Kind
	// Stdin goes out with the line if it has a method Len, as a [bytes.Reader] has,
	// and is at most [MaxEarlyInput]. Any other waits for the command's start.
	Stdin          io.Reader
	Stdout, Stderr io.Writer

	// These may be nil, and are called before the command counts as ended.
	OnChildLeft, OnOldGroups func()

	// Purpose stands for an OwnScript in sudo's log, as in "write /etc/hosts".
	Purpose string
	// Apart asks for a connection of its own.
	Apart bool

	folders []string // to enter, in order
	early   []byte   // the input that goes out with the line, in place of Stdin
	control bool     // it stops, signals or follows another
}

// Check refuses a command that no shell can take.
func (c Command) Check() error {
	if strings.ContainsRune(c.Line+c.Dir, 0) {
		return fault.BadArguments.Errorf("the command or its folder holds a NUL byte, which no shell can take").
			Next("Send binary data as the command's input")
	}
	if len(c.Dir) > maxPath {
		return fault.BadArguments.Errorf("the folder's path is longer than %d bytes", maxPath).
			Next("Change to it in the command")
	}
	if len(c.User) > maxAccount || c.User != "" && !accountName.MatchString(c.User) {
		return fault.BadArguments.Errorf("the user to run as is not the name of an account").
			Next("Give a name such as postgres")
	}
	for name, value := range c.Env {
		if !variableName.MatchString(name) || strings.HasPrefix(name, "_hl") {
			return fault.BadArguments.Errorf("a name in the environment is not that of a variable").
				Next("Use letters, digits and underscores, and start with neither a digit nor _hl")
		}
		if strings.ContainsRune(value, 0) {
			return fault.BadArguments.Errorf("the value of %s holds a NUL byte", name).
				Next("Send binary data as the command's input")
		}
	}
	return nil
}

// SharesWriter reports whether both streams go to one writer.
func (c Command) SharesWriter() bool {
	return c.Stdout != nil && reflect.ValueOf(c.Stdout).Comparable() && c.Stdout == c.Stderr
}

// needsShell reports whether there is more to the command than a line can carry
// as it is. A raw one does without the workdir.
func (c Command) needsShell() bool {
	return c.isOwn() || c.Sudo || c.Supervised || len(c.Env) > 0 || c.Dir != "" ||
		len(c.folders) > 0 && c.Kind != RawLine
}

func (c Command) isOwn() bool { return c.Kind == OwnScript }

func (c Command) hasInput() bool { return c.Stdin != nil || len(c.early) > 0 }

// program returns the line's first word, if the line is one program and its arguments.
func (c Command) program() (string, bool) {
	if c.isOwn() || len(c.Line) > maxVariable {
		return "", false
	}
	match := oneProgram.FindStringSubmatch(c.Line)
	if match == nil || match[1] == "time" { // a keyword, and a program too
		return "", false
	}
	return match[1], true
}

// folders lists what a wrapper enters to reach dir.
func folders(workdir, dir string) []string {
	var list []string
	if rooted := strings.HasPrefix(dir, "/") || inHome(dir); workdir != "" && !rooted {
		list = append(list, workdir)
	}
	if dir != "" {
		list = append(list, dir)
	}
	return list
}

// startsInOwnHome reports whether the first folder is in the home of the account
// that signed in. In the Dir of a command for another user, ~ is that user's.
func (c Command) startsInOwnHome() bool {
	return len(c.folders) > 0 && inHome(c.folders[0]) && (c.User == "" || !inHome(c.Dir))
}

func (c Command) folderName() string { return strings.Join(c.folders, "/") }
