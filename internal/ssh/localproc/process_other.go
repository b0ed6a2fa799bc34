//go:build !unix

package localproc

import (
	"context"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
)

// Start fails: this system has no POSIX shell.
func Start(context.Context, remote.Command) (*remote.Process, error) {
	return nil, fault.Unsupported.Errorf("this computer has no POSIX shell").Next("Run the step on a link")
}
