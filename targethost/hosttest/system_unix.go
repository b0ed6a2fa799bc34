//go:build unix

package hosttest

import (
	"errors"
	"os"
	"strings"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

func newSession(onTerminal bool) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Setctty: onTerminal}
}

func signalGroup(leader int, name string) error {
	signal := unix.SignalNum("SIG" + name)
	if signal == 0 {
		return unix.EINVAL
	}
	return unix.Kill(-leader, signal)
}

func processExists(pid int) bool { return !errors.Is(unix.Kill(pid, 0), unix.ESRCH) }

func groupExists(leader int) bool { return processExists(-leader) }

// fatalSignal returns the SSH name of the signal that ended a process, if one did.
func fatalSignal(state *os.ProcessState) string {
	status := state.Sys().(syscall.WaitStatus)
	if !status.Signaled() {
		return ""
	}
	return strings.TrimPrefix(unix.SignalName(status.Signal()), "SIG")
}

// openPTY opens a terminal whose master does not block. The library's does, and
// then neither a deadline nor Close would interrupt a read.
func openPTY() (master, slave *os.File, err error) {
	blocking, slave, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer blocking.Close()
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, nil, errors.Join(err, slave.Close())
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, nil, errors.Join(err, slave.Close(), unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), blocking.Name()), slave, nil
}

// readWaiting returns what a terminal's master holds, without waiting for more.
func readWaiting(master *os.File) []byte {
	raw, err := master.SyscallConn()
	if err != nil {
		return nil
	}
	const moreThanAKernelHolds = 128 << 10
	waiting := make([]byte, 0, moreThanAKernelHolds)
	_ = raw.Control(func(fd uintptr) {
		for {
			n, _ := unix.Read(int(fd), waiting[len(waiting):cap(waiting)])
			if n <= 0 {
				return
			}
			waiting = waiting[:len(waiting)+n]
		}
	})
	return waiting
}
