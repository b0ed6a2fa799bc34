package process

import (
	"golang.org/x/sys/unix"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

func guard() error {
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fault.Failed.Errorf("this process cannot hide its memory: %w", err).
			Next("Allow it the prctl system call")
	}
	return nil
}
