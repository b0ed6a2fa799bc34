//go:build unix

package main

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func passedSignals() []os.Signal {
	return []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2}
}

func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// pass sends a signal on. That fails only if the program has just ended.
func (p *program) pass(sig os.Signal) {
	number, _ := sig.(syscall.Signal)
	switch {
	case p.apart:
		_ = syscall.Kill(-p.Process.Pid, number)
	case (number == syscall.SIGINT || number == syscall.SIGQUIT) && inForeground():
		// The terminal sent it to both of us, and many programs take a second one as "quit now".
	default:
		_ = p.Process.Signal(sig)
	}
}

// inForeground reports whether what is typed at a terminal comes to this process.
func inForeground() bool {
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer tty.Close()
	foreground, err := unix.IoctlGetInt(int(tty.Fd()), unix.TIOCGPGRP)
	ours, _ := unix.Getpgid(0)
	return err == nil && foreground == ours
}
