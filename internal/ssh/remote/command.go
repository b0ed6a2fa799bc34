package remote

import (
	"io"
	"reflect"
	"regexp"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// A Command is a line for the server's shell. The package targethost describes
// the fields that it shares with this one.
type Command struct {
	Line, Dir        string
	Env              map[string]string
	Sudo, Supervised bool
	Raw              bool
	Stdin            io.Reader
	Stdout, Stderr   io.Writer

	Plain bool // Line is POSIX sh of ours, which needs no bash and is never sent raw
	Apart bool // on a connection of its own
	// Purpose stands for a Plain line in sudo's log, as in "write /etc/hosts".
	Purpose string

	folders []string // to enter, in order
	control bool     // it stops or signals another
}

// Check refuses a command that no shell can take.
func (c Command) Check() error {
	if strings.ContainsRune(c.Line+c.Dir, 0) {
		return fault.BadArguments.Errorf("the command or its folder holds a NUL byte, which no shell can take").
			Next("Send binary data as the command's input")
	}
	for name, value := range c.Env {
		if !variableName.MatchString(name) || strings.HasPrefix(name, "_hl") {
			return fault.BadArguments.Errorf("a name in the environment is not that of a variable").
				Next("Use letters, digits and underscores, and start with neither a digit nor _hl")
		}
		if strings.ContainsRune(value, 0) {
			return fault.BadArguments.Errorf("the value of %s holds a NUL byte", name).Next("Send binary data as the command's input")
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
	return c.Plain || c.Sudo || c.Supervised || len(c.Env) > 0 || c.Dir != "" || len(c.folders) > 0 && !c.Raw
}

// folders lists what a wrapper enters to reach dir.
func folders(workdir, dir string) []string {
	var list []string
	if rooted := strings.HasPrefix(dir, "/") || dir == "~" || strings.HasPrefix(dir, "~/"); workdir != "" && !rooted {
		list = append(list, workdir)
	}
	if dir != "" {
		list = append(list, dir)
	}
	return list
}

func (c Command) folderName() string { return strings.Join(c.folders, "/") }
