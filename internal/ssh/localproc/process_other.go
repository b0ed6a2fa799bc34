//go:build !unix

package localproc

import (
	"context"
	"os/exec"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
)

// StartWithDefaultSignals starts cmd, which inherits no signals on this system.
func StartWithDefaultSignals(cmd *exec.Cmd) error { return cmd.Start() }

// Start fails: this system has no POSIX shell.
func Start(context.Context, remote.Command) (*remote.Process, error) {
	return nil, fault.Unsupported.Errorf("this computer has no POSIX shell").Next("Run the step on a link")
}
