//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const account = "admin"

// A lab is what all rows share. Its server sees this machine's files, so the
// benchmark lays them out and compares them without going through either side.
type lab struct {
	dir    string // has the binaries, and a folder for the row under way
	uid    int    // the account's, on the server
	source string // a few megabytes of Go's own source code
}

// A route is one way to the lab's OpenSSH. The zero value is near, with SFTP.
type route struct{ far, noSFTP bool }

func (r route) host() string {
	if r.far {
		return os.Getenv("LAB_FAR")
	}
	return os.Getenv("LAB_NEAR")
}

func (r route) port() string {
	if r.noSFTP {
		return "2202"
	}
	return "22"
}

func (r route) String() string {
	name := "near"
	if r.far {
		name = "far"
	}
	if r.noSFTP {
		name += ", no SFTP"
	}
	return name
}

func keyFile() string        { return filepath.Join(os.Getenv("LAB"), "id") }
func knownHostsFile() string { return filepath.Join(os.Getenv("LAB"), "known_hosts") }
func password() string       { return os.Getenv("LAB_PASSWORD") }

// enterLab gives this process and its children a home that has only the lab's
// host keys, so that nobody's own set-up is read or timed.
func enterLab(ctx context.Context, dir string) lab {
	l := lab{dir: dir, source: goSource(output(ctx, "go", "env", "GOROOT"))}
	home := filepath.Join(dir, "home")
	check(os.MkdirAll(filepath.Join(home, ".ssh"), 0o700))
	check(os.WriteFile(filepath.Join(home, ".ssh/known_hosts"), []byte(read(knownHostsFile())), 0o600))
	check(os.Setenv("HOME", home))
	check(os.Setenv("HOSTLINK_HOME", filepath.Join(home, "hostlink")))
	check(os.Unsetenv("SSH_AUTH_SOCK"))
	l.uid = must(strconv.Atoi(output(ctx, openSSH{}.command("id -u")...)))
	return l
}

// describe names the hardware and the versions, and says how busy the machine is.
func (l lab) describe(ctx context.Context) string {
	find := func(pattern, text string) string {
		return strings.Join(regexp.MustCompile(pattern).FindStringSubmatch(text + "\n")[1:], "")
	}
	return fmt.Sprintf("%d cores (%s, %s), %.0f GB of memory, Linux %s, files on %s; load average %s at the start.\n%s, %s, rsync %s.",
		runtime.NumCPU(), find(`model name\s*: (.*)|$`, read("/proc/cpuinfo")), runtime.GOARCH,
		kernelFigure("/proc/meminfo", "MemTotal")/1e9, find(`^([\d.]*)`, read("/proc/sys/kernel/osrelease")),
		output(ctx, "findmnt", "--noheadings", "--first-only", "--output", "FSTYPE", "--target", l.dir),
		strings.Fields(read("/proc/loadavg"))[0], runtime.Version(),
		find(`^([^ ,]*)`, output(ctx, "sh", "-c", "ssh -V 2>&1")), find(`version (\S+)|$`, output(ctx, "rsync", "--version")))
}

// kernelFigure returns, in bytes, a field that a file under /proc gives in kB.
func kernelFigure(path, field string) float64 {
	_, rest, found := strings.Cut(read(path), field+":")
	expect(found, "%s has no %s", path, field)
	return kib * must(strconv.ParseFloat(strings.Fields(rest)[0], 64))
}

// onServer runs f on a thread in the server's network. The sockets that f makes
// stay there.
func onServer(f func()) {
	together(1, 1, func(int) {
		runtime.LockOSThread() // never unlocked, so that the thread ends with this goroutine
		namespace := must(os.Open("/run/netns/" + os.Getenv("LAB_NAME") + "-server"))
		defer namespace.Close()
		check(unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET))
		f()
	})
}
