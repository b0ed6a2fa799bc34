package terminal

import (
	"context"
	"io"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/pool"
	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
)

// Config is what a shell needs of its link and its caller.
type Config struct {
	Pool          *pool.Pool
	Commands      *remote.Runner
	Columns, Rows uint32
	Output        io.Writer
}

// Open starts a shell, and returns once it runs. The shell outlives ctx.
func Open(ctx context.Context, config Config) (*Shell, error) {
	channel, err := config.Pool.Session(ctx)
	if err != nil {
		return nil, err
	}
	s := &Shell{
		config: config, channel: channel, marks: newMarks(),
		keyboard: make(chan struct{}, 1), drained: make(chan struct{}), done: make(chan struct{}),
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
		err = fault.Failed.Errorf("the shell did not start within %s", remote.StartLimit).Next("Check that the account's start-up files wait for nothing")
	}
	if err != nil {
		s.end(err)
		s.mute()
		_ = channel.Close()
		return nil, err
	}
	go s.supervise()
	return s, nil
}

// start asks for the terminal and the shell, and returns what follows the start mark.
func (s *Shell) start() ([]byte, error) {
	s.roundTrip = s.config.Pool.RoundTrip()
	granted, err := s.request("pty-req", ssh.Marshal(struct {
		Term                         string
		Columns, Rows, Width, Height uint32
		Modes                        string
	}{Term: "xterm", Columns: s.config.Columns, Rows: s.config.Rows, Modes: "\x00"}))
	if err == nil && granted {
		line := s.config.Commands.TerminalLine(s.marks.Script())
		granted, err = s.request("exec", ssh.Marshal(struct{ Line string }{line}))
	}
	if err != nil {
		return nil, errLost()
	}
	if !granted {
		return nil, fault.Unsupported.Errorf("the server gives this account no terminal").Next("Use host_run")
	}
	// A terminal has one stream, and the other must not fill the channel's window.
	go func() { _, _ = io.Copy(io.Discard, s.channel.Stderr()) }()

	var greeting []byte
	for piece := make([]byte, 32<<10); len(greeting) < remote.MaxGreeting; {
		n, err := s.channel.Read(piece)
		greeting = append(greeting, piece[:n]...)
		// The mark is short, so it is enough to look at the end.
		if session, rest, ok := s.marks.Started(greeting[max(0, len(greeting)-n-512):]); ok {
			s.session = session
			return rest, nil
		}
		if err != nil {
			return nil, s.unstarted(string(greeting))
		}
	}
	return nil, remote.ErrEndlessGreeting()
}

func (s *Shell) request(name string, payload []byte) (bool, error) {
	began := time.Now()
	granted, err := s.channel.SendRequest(name, true, payload)
	s.roundTrip = min(s.roundTrip, time.Since(began))
	return granted, err
}

// unstarted explains a channel that ended before the start mark.
func (s *Shell) unstarted(said string) error {
	select {
	case <-s.channel.Exited():
	case <-s.channel.Closed():
	}
	switch status, known := s.channel.Status(); {
	case !known:
		return errLost()
	case status == remote.StatusNoWorkdir:
		return fault.NotFound.Errorf("the workdir does not exist on the server").Next("Create it, or name another")
	case status == remote.StatusClosedWorkdir:
		return fault.PermissionDenied.Errorf("the account may not enter the workdir").Next("Name another")
	}
	said = strings.TrimSpace(said)
	return fault.Unsupported.Errorf("this account has no POSIX shell to open: %s", said[strings.LastIndexByte(said, '\n')+1:]).
		Next("Use the other tools")
}

func errLost() error {
	return fault.LinkLost.Errorf("the link was lost, and the shell with it; what it was running may or may not have finished").
		Next("Open a new shell")
}
