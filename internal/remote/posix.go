package remote

import (
	"context"
	"errors"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// POSIX reports whether lines reach a POSIX shell. Unless a command has shown
// that already, it runs one that does nothing.
func (r *Runner) POSIX(ctx context.Context) (bool, error) {
	if r.shellWorks.Load() {
		return true, nil
	}
	process, err := r.Start(ctx, Command{Line: ":", Dir: "/", Plain: true})
	if errors.Is(err, fault.Unsupported) {
		return false, nil
	}
	if err == nil {
		_, err = process.Wait()
	}
	return err == nil, err
}
