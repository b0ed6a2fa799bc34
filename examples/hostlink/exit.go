package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

const (
	exitFailure    = 1
	exitUsage      = 2
	exitSignalled  = 128 // plus the signal's number
	exitExecFailed = 255 // as ssh, so that it cannot be taken for the command's own
)

// An exitError ends the program with a status of its own choice.
type exitError struct {
	status int
	err    error // nil if there is nothing to say
}

func (e exitError) Error() string { return fmt.Sprintf("exit status %d", e.status) }

// failWith gives err, unless it is nil, an exit status.
func failWith(status int, err error) error {
	if err == nil {
		return nil
	}
	return exitError{status, err}
}

// programEnded passes on a program's status. A failure of ours never exits 0.
func programEnded(status int, err error) error {
	if err != nil {
		status = cmp.Or(status, exitFailure)
	}
	return exitError{status, err}
}

// report prints err, if there is one, and returns the exit status for it.
func report(cmd *cobra.Command, err error) int {
	status := exitFailure
	switch exit, chosen := errors.AsType[exitError](err); {
	case err == nil:
		return 0
	case chosen:
		status, err = exit.status, exit.err
	case errors.Is(err, tools.ErrBadArguments):
		status = exitUsage
	}
	// Whoever closed the pipe, head say, has had enough and needs no message.
	if broken, ok := errors.AsType[*os.PathError](err); ok && broken.Path == os.Stdout.Name() &&
		errors.Is(broken, syscall.EPIPE) {
		return exitSignalled + int(syscall.SIGPIPE)
	}
	printError(cmd, err)
	return status
}

// printError prints a line for each failure that err joins.
func printError(cmd *cobra.Command, err error) {
	_, coded := err.(*hostlink.Error) //nolint:errorlint // err itself, not what it wraps
	if joined, ok := err.(interface{ Unwrap() []error }); ok && !coded {
		for _, each := range joined.Unwrap() {
			printError(cmd, each)
		}
	} else if err != nil {
		failure := tools.FailureOf(advise(cmd, err))
		warn(failure.Code + ": " + failure.Message)
	}
}
