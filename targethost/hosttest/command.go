package hosttest

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
)

// command returns the login shell with args, in the account's home and environment.
func (s *session) command(args ...string) *exec.Cmd {
	server := s.server
	cmd := exec.Command(server.opts.Shell, args...)
	cmd.Dir = server.Dir()
	cmd.Env = append([]string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + server.Dir(),
		"TMPDIR=" + server.tempDir(),
		"SHELL=" + server.opts.Shell,
		"USER=" + account,
		"LOGNAME=" + account,
	}, server.opts.Env...)
	return cmd
}

// start starts cmd and returns the function that serves it to its end.
// As with OpenSSH, a command that cannot start is a message and status 1.
func (s *session) start(cmd *exec.Cmd) func() {
	start, relay := s.startOnPipes, s.relayPipes
	if s.terminal != nil {
		start, relay = s.startOnTerminal, s.relayTerminal
	}
	if err := start(cmd); err != nil {
		return func() {
			_, _ = fmt.Fprintln(s.channel.Stderr(), err)
			s.sendStatus(1)
		}
	}
	s.process = cmd
	return relay
}

// startOnPipes makes the pipes itself, so that waiting for the command is not
// waiting for its output, and so that they can break while it lives on.
func (s *session) startOnPipes(cmd *exec.Cmd) error {
	var theirs [3]*os.File
	defer func() { closeFiles(theirs[:]...) }()
	for fd := range theirs {
		ours, other, err := os.Pipe()
		if err != nil {
			return err
		}
		if fd == 0 {
			ours, other = other, ours
		}
		s.pipes, theirs[fd] = append(s.pipes, ours), other
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs[0], theirs[1], theirs[2]
	return s.server.processes.start(cmd, false)
}

func (s *session) relayPipes() {
	stdin, stdout, stderr := s.pipes[0], s.pipes[1], s.pipes[2]
	s.work.Go(func() {
		_, _ = io.Copy(stdin, s.channel)
		_ = stdin.Close()
		_, _ = io.Copy(io.Discard, s.channel) // input that nobody reads must not block the client
	})
	var exited sync.WaitGroup
	defer exited.Wait()
	exited.Go(func() {
		s.awaitExit()
		_ = stdin.Close()
	})
	var output sync.WaitGroup
	output.Go(func() { _, _ = io.Copy(s.channel.Stderr(), stderr) })
	_, _ = io.Copy(s.channel, stdout)
	output.Wait()
	_ = s.channel.CloseWrite()
}

func (s *session) startOnTerminal(cmd *exec.Cmd) error {
	defer s.terminal.attach(cmd)()
	return s.server.processes.start(cmd, true)
}

func (s *session) relayTerminal() {
	s.work.Go(func() { _, _ = io.Copy(s.terminal.master, s.channel) })
	var exited sync.WaitGroup
	defer exited.Wait()
	exited.Go(func() {
		s.awaitExit()
		s.terminal.finishOutput()
	})
	s.terminal.copyOutput(s.channel)
}

// awaitExit waits for the command and tells the client how it ended.
func (s *session) awaitExit() {
	s.server.processes.wait(s.process)
	if name := fatalSignal(s.process.ProcessState); name != "" {
		s.sendSignal(name)
		return
	}
	s.sendStatus(s.process.ProcessState.ExitCode())
}

func closeFiles(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // nil and closed files are harmless
	}
}
