package terminal

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/pool"
	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
)

// maxCommand fits every server's limit on an exec request, as a raw shell needs.
const maxCommand = 8000

// Config is what a shell needs of its link and its caller. Package targethost
// describes the fields that it shares with this one.
type Config struct {
	Pool      *pool.Pool
	Commands  *remote.Runner
	Account   string // that the link signed in to
	InWorkdir bool   // the link has a workdir
	Raw       bool   // the account's own shell is opened, and nothing of ours is sent

	Command       string
	Sudo          bool
	User          string
	Columns, Rows uint32
	Output        io.Writer
}

// runsAs returns the account to switch to, or "" to stay.
func (c Config) runsAs() string {
	if user := cmp.Or(c.User, "root"); user != c.Account && (c.Sudo || c.User != "") {
		return user
	}
	return ""
}

func (c Config) check() error {
	switch {
	case strings.ContainsRune(c.Command+c.User, 0):
		return fault.BadArguments.Errorf("the command or the user holds a NUL byte").Next("Leave it out")
	case len(c.Command) > maxCommand:
		return fault.TooLarge.Errorf("a shell opens on a command of at most %d bytes", maxCommand).
			Next("Write a script to a file, and name that")
	case c.Raw && c.runsAs() != "":
		return fault.Unsupported.Errorf("sudo and another user need a POSIX shell, which is not in use here").
			Next("Open the shell without them")
	}
	return nil
}

// Open starts a shell, and returns once it runs. The shell outlives ctx.
func Open(ctx context.Context, config Config) (*Shell, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	if err := config.Commands.BeforeTerminal(ctx); err != nil {
		return nil, err
	}
	if config.runsAs() != "" {
		// A command's refusals are precise, and it tries a wrong password once for all calls.
		if err := config.Commands.TrySudo(ctx, config.User); err != nil {
			return nil, err
		}
	}
	channel, err := config.Pool.Session(ctx)
	if err != nil {
		return nil, err
	}
	s := &Shell{
		config: config, channel: channel, marks: newMarks(),
		keyboard: make(chan struct{}, 1), askedAgain: make(chan struct{}, 1),
		drained: make(chan struct{}), done: make(chan struct{}),
	}
	s.life, s.end = context.WithCancelCause(context.WithoutCancel(ctx))
	started := make(chan error, 1)
	go func() {
		defer close(s.drained)
		rest, err := s.start()
		if started <- err; err == nil && s.show(rest) {
			s.showAll()
		}
	}()
	select {
	case err = <-started:
	case <-ctx.Done():
		err = fault.From(ctx.Err())
	case <-time.After(remote.StartLimit):
		err = fault.Failed.Errorf("the shell did not start within %s", remote.StartLimit).
			Next("Check that the account's start-up files wait for nothing, or say that it has a shell of its own").
			Suggest(hostlink.SetShell, "")
	}
	if err != nil {
		s.end(err)
		s.mute()
		_ = channel.Close()
		return nil, err
	}
	if !config.Raw {
		config.Commands.TerminalStarted(channel)
	}
	go s.supervise()
	return s, nil
}

// start asks for the terminal and the shell, and returns the shell's first output.
func (s *Shell) start() ([]byte, error) {
	s.roundTrip = s.config.Pool.RoundTrip()
	granted, err := s.request("pty-req", ssh.Marshal(struct {
		Term                         string
		Columns, Rows, Width, Height uint32
		Modes                        string
	}{Term: "xterm", Columns: s.config.Columns, Rows: s.config.Rows, Modes: "\x00"}))
	if err == nil && granted {
		granted, err = s.request(s.programRequest())
	}
	if err != nil {
		return nil, errLost()
	}
	if !granted {
		return nil, fault.Unsupported.Errorf("the server gives this account no terminal").Next("Use host_run")
	}
	// A terminal has one stream, and the other must not fill the channel's window.
	go func() { _, _ = io.Copy(io.Discard, s.channel.Stderr()) }()
	if s.config.Raw {
		return nil, nil
	}
	return s.load()
}

// programRequest returns the one request that starts anything.
func (s *Shell) programRequest() (name string, payload []byte) {
	line := s.config.Command
	if !s.config.Raw {
		line = s.config.Commands.TerminalLine(s.marks.firstScript(s.config.runsAs(), line))
	}
	if line == "" {
		return "shell", nil
	}
	return "exec", ssh.Marshal(struct{ Line string }{line})
}

func (s *Shell) request(name string, payload []byte) (bool, error) {
	began := time.Now()
	granted, err := s.channel.SendRequest(name, true, payload)
	s.roundTrip = min(s.roundTrip, time.Since(began))
	return granted, err
}

// load sees the two scripts through. Nothing is typed before a mark has asked for it.
func (s *Shell) load() (rest []byte, err error) {
	output := &startOutput{shell: s}
	if _, _, err := output.skipTo(s.marks.prefix() + ";"); err != nil {
		return nil, err
	}
	fields, _, err := output.skipTo("\a")
	if err != nil {
		return nil, err
	}
	var ok bool
	if s.session, ok = parseSession(fields); !ok {
		return nil, errNoShell(fields)
	}
	if err := s.awaitLoader(output); err != nil {
		return nil, err
	}
	s.typeAside(s.marks.secondScript(s.config))
	_, _, err = output.skipTo(s.marks.loaded())
	return output.unread, err
}

// awaitLoader answers the sudo that may come before the loader, once.
func (s *Shell) awaitLoader(output *startOutput) error {
	for answered := false; ; answered = true {
		_, mark, err := output.skipTo(s.marks.loading(), s.marks.sudoPrompt())
		if err != nil || mark == s.marks.loading() {
			return err
		}
		if answered {
			s.config.Commands.PasswordRefused()
		}
		password, err := s.config.Commands.TerminalPassword()
		if err != nil {
			return err
		}
		s.typeAside(password.Reveal() + "\n")
	}
}

// typeAside types while the echo is being read. A failure shows as the end of the output.
func (s *Shell) typeAside(text string) {
	go func() { _, _ = io.WriteString(s.channel, text) }()
}

// startOutput reads what a terminal prints before its shell runs.
type startOutput struct {
	shell  *Shell
	unread []byte
}

// skipTo reads up to one of the marks, and returns what came before it.
func (o *startOutput) skipTo(marks ...string) (before []byte, mark string, err error) {
	const longestMark = 64
	piece := make([]byte, 32<<10)
	for searched := 0; len(o.unread) < remote.MaxGreeting; {
		for _, mark := range marks {
			if at := bytes.Index(o.unread[searched:], []byte(mark)); at >= 0 {
				before, o.unread = o.unread[:searched+at], o.unread[searched+at+len(mark):]
				return before, mark, nil
			}
		}
		if err != nil {
			return nil, "", o.shell.unstarted(o.unread)
		}
		var n int
		n, err = o.shell.channel.Read(piece)
		searched, o.unread = max(0, len(o.unread)-longestMark), append(o.unread, piece[:n]...)
	}
	return nil, "", remote.ErrEndlessGreeting()
}

// unstarted explains a channel that ended before the shell ran.
func (s *Shell) unstarted(said []byte) error {
	select {
	case <-s.channel.Exited():
	case <-s.channel.Closed():
	}
	switch status, known := s.channel.Status(); {
	case !known:
		return errLost()
	case s.session.ID != 0:
		return fault.Failed.Errorf("the shell did not start: %s", lastWords(said)).Next("Use host_run")
	case status == remote.StatusNoWorkdir:
		return fault.NotFound.Errorf("the workdir does not exist on the server").Next("Create it, or name another")
	case status == remote.StatusClosedWorkdir:
		return fault.PermissionDenied.Errorf("the account may not enter the workdir").Next("Name another")
	}
	return errNoShell(said)
}

func errNoShell(said []byte) error {
	return fault.Unsupported.
		Errorf("this account has no POSIX shell to open, and a forced command may have run once: %s",
			lastWords(said)).Next("Say what the account offers, or use the other tools").Suggest(hostlink.SetShell, "")
}

// lastWords returns the last lines of what a server said, as one.
func lastWords(said []byte) string {
	lines := strings.FieldsFunc(string(said), func(r rune) bool { return r == '\r' || r == '\n' })
	return strings.Join(lines[max(0, len(lines)-3):], " ")
}

func errLost() error {
	return fault.LinkLost.Errorf("the link was lost, and the shell with it; " +
		"what it was running may or may not have finished").
		Next("Open a new shell")
}
