package targethost

import (
	"context"
	"io"

	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
)

// A Command is a line for a POSIX shell: bash where the server has it, whatever
// the account's login shell is. It runs with no terminal. With [ShellRaw], as for
// a router, a command may have only a Line, which is sent as it is.
type Command struct {
	Line string // of any length, and over any number of lines

	// Dir is where it starts. A relative one starts from the link's workdir.
	Dir string

	// Env adds to the account's environment. Its values are in no argument list
	// on the server, and not in sudo's log.
	Env map[string]string

	// Sudo runs the whole line as root. The password goes out only after sudo
	// has asked for it. Where sudoers allows no shell, a line that is one allowed
	// program and its arguments still runs.
	Sudo bool

	// User runs the whole line as that account, through sudo, with its home as
	// $HOME. It makes Sudo needless.
	User string

	// Supervised makes the command a job. It rides out five minutes without
	// network, and ends with its children within five seconds of the server's
	// seeing the connection end, even if this program is killed.
	Supervised bool

	// SuperviseOn makes a running command supervised once it is closed. Until
	// then the command pays nothing for it.
	SuperviseOn <-chan struct{}

	// Raw sends Line as it is from the start, for a router or a forced command.
	// It rules out the fields above.
	Raw bool

	// Stdin is the command's input; nil means none. A read that is under way
	// when the command ends is not waited for.
	Stdin io.Reader

	// Stdout and Stderr get its exact output; nil discards. They may be the
	// same writer. If a write fails the command is stopped.
	Stdout, Stderr io.Writer

	// OnNote, unless nil, hears what the output and the status do not show,
	// before the command counts as ended.
	OnNote func(Note)
}

// A Note is a sentence about a command, for whoever reads its result.
type Note string

// The notes.
const (
	NoteChildLeft Note = "A child of the command is still running, and what it prints from now on is dropped."
	NoteOldGroups Note = "The account's groups have changed, but a new sign-in failed or needs the person, so this run keeps the old ones."
)

func (c Command) internal() remote.Command {
	kind := remote.CallersLine
	if c.Raw {
		kind = remote.RawLine
	}
	return remote.Command{
		Line: c.Line, Dir: c.Dir, Env: c.Env, Sudo: c.Sudo, User: c.User, Kind: kind,
		Supervised: c.Supervised, SuperviseOn: c.SuperviseOn, Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr,
		OnChildLeft: func() { c.note(NoteChildLeft) }, OnOldGroups: func() { c.note(NoteOldGroups) },
	}
}

func (c Command) note(note Note) {
	if c.OnNote != nil {
		c.OnNote(note)
	}
}

// A Process is a command that has started.
type Process interface {
	// Wait returns the exit status, which is 128+n after signal n. A status
	// other than 0 is no error. Wait may be called more than once; the context
	// that was given to Start bounds it.
	Wait() (status int, err error)

	// Signal sends the command's process group a signal such as TERM or HUP.
	Signal(ctx context.Context, name string) error
}

// Run runs a command to its end, and returns its exit status. For children that
// keep its output open it waits less than a second, and they live on.
//
// Connecting, waiting for a channel and starting each have a limit; once the
// command runs, only ctx bounds it. When that ends, the command is stopped with
// all that it started and did not move to a session of its own, and the error
// wraps that of ctx. With [ErrLinkLost] the outcome may be unknown; no command is
// ever sent twice.
func (l *Link) Run(ctx context.Context, command Command) (status int, err error) {
	return wait(l.Start(ctx, command))
}

func wait(process Process, err error) (int, error) {
	if err != nil {
		return -1, err
	}
	return process.Wait()
}

// Start is [Link.Run], but returns as soon as the command runs. The end of ctx
// still stops it.
func (l *Link) Start(ctx context.Context, command Command) (Process, error) {
	process, err := l.commands.Start(ctx, command.internal())
	if err != nil {
		return nil, err
	}
	return process, nil
}

// HasPOSIXShell reports whether a [Command] goes to a POSIX shell, and not as it
// is to some other. The first time, that takes a command that does nothing,
// and fails if no shell starts for it.
func (l *Link) HasPOSIXShell(ctx context.Context) (bool, error) { return l.commands.POSIX(ctx) }
