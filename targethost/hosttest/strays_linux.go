package hosttest

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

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
		if _, ours := leaders[session]; ours && isAlive(pid) || slices.Contains(environment(pid), mark) {
			_ = unix.Kill(pid, unix.SIGKILL)
			found = true
		}
	}
	return found
}

// environment returns nothing for a process that has gone or is another user's.
// In the middle of an exec the kernel shows an empty one, so that is waited out.
func environment(pid int) []string {
	for range 1000 {
		content, err := readProc(pid, "environ")
		if err != nil || content != "" || !environmentIsDue(pid) {
			return strings.Split(content, "\x00")
		}
		time.Sleep(time.Millisecond)
	}
	return nil
}

// Fields of /proc/PID/stat, by their numbers in proc(5).
const (
	statState      = 3
	statMemorySize = 23
	statCodeStart  = 26
	statEnvStart   = 50
	statEnvEnd     = 51
)

func isAlive(pid int) bool {
	stat := readStat(pid)
	return stat != nil && stat[statState] != "Z"
}

// environmentIsDue reports whether a program is being loaded, or has been and
// has an environment.
func environmentIsDue(pid int) bool {
	stat := readStat(pid)
	return stat != nil && stat[statMemorySize] != "0" &&
		(stat[statCodeStart] == "0" || stat[statEnvStart] != stat[statEnvEnd])
}

// readStat returns the fields from the state on, each at the index of its number.
func readStat(pid int) []string {
	content, _ := readProc(pid, "stat")
	afterName := content[strings.LastIndexByte(content, ')')+1:]
	fields := append(make([]string, statState), strings.Fields(afterName)...)
	if len(fields) <= statEnvEnd {
		return nil
	}
	return fields
}

func readProc(pid int, file string) (string, error) {
	content, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + file)
	return string(content), err
}
