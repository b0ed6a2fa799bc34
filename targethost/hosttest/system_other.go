//go:build !unix

package hosttest

import (
	"errors"
	"os"
	"syscall"
)

// Without sessions, process groups and terminals, a command can only be killed,
// and alone.

func newSession(bool) *syscall.SysProcAttr { return nil }

func signalGroup(leader int, name string) error {
	if name != "KILL" {
		return errors.ErrUnsupported
	}
	process, err := os.FindProcess(leader)
	if err != nil {
		return err
	}
	return errors.Join(process.Kill(), process.Release())
}

func processExists(int) bool { return false }

func groupExists(int) bool { return false }

func fatalSignal(*os.ProcessState) string { return "" }

func openPTY() (master, slave *os.File, err error) { return nil, nil, errors.ErrUnsupported }

func readWaiting(*os.File) []byte { return nil }
