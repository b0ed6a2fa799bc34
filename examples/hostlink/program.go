package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/hostlink-sdk/hostlink/intake"
)

// A program runs in our place: it has our streams, gets our signals, and gives
// us its exit status.
type program struct {
	*exec.Cmd
	apart bool // it is in a session of its own, which the terminal's keys do not reach
}

// findProgram looks the program up from here, as it may start somewhere else.
func findProgram(args []string) (*program, error) {
	path, err := exec.LookPath(args[0])
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, intake.ErrNotFound.Errorf("the program to start is not there, or cannot be run").
			Next("Check the first word after --, and that the file is executable")
	}
	cmd := exec.Command(path, args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return &program{Cmd: cmd}, nil
}

// leaveTerminal keeps the program from answering the questions that are asked
// about it.
func (p *program) leaveTerminal() {
	p.apart, p.SysProcAttr = true, ownSession()
	if isTerminal(os.Stdin) {
		p.Stdin = nil
	}
}

// run returns the exit status, which is 128+n after signal n.
func (p *program) run(ctx context.Context) (int, error) {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, heeded(passedSignals()...)...)
	defer signal.Stop(signals)
	if err := ctx.Err(); err != nil { // a signal came too early to be passed on
		return 0, err
	}
	if err := p.Start(); err != nil {
		return 0, err
	}
	ended := make(chan error, 1)
	go func() { ended <- p.Wait() }()
	for {
		select {
		case sig := <-signals:
			p.pass(sig)
		case err := <-ended:
			exit, failed := errors.AsType[*exec.ExitError](err)
			if !failed {
				return 0, err
			}
			if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
				return exitSignalled + int(status.Signal()), nil
			}
			return exit.ExitCode(), nil
		}
	}
}

// programEnded passes on a program's status. A failure of ours never exits 0.
func programEnded(status int, err error) error {
	if err != nil {
		status = cmp.Or(status, exitFailure)
	}
	return exitError{status, err}
}
