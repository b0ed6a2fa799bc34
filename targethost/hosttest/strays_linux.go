package hosttest

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// killStrays kills the processes that are in a leader's session or have mark in
// their environment, and reports whether there were any.
func killStrays(mark string, leaders map[int]bool) (found bool) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		session, _ := unix.Getsid(pid)
		if _, ours := leaders[session]; ours && !isZombie(pid) || hasInEnvironment(pid, mark) {
			_ = unix.Kill(pid, unix.SIGKILL)
			found = true
		}
	}
	return found
}

func hasInEnvironment(pid int, entry string) bool {
	return slices.Contains(strings.Split(readProc(pid, "environ"), "\x00"), entry)
}

func isZombie(pid int) bool { return strings.Contains(readProc(pid, "status"), "\nState:\tZ") }

// readProc returns "" for a process that has gone or is another user's.
func readProc(pid int, file string) string {
	content, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + file)
	return string(content)
}
