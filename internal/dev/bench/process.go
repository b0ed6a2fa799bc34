//go:build linux

package main

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// command prepares a program with no shell around it.
func command(ctx context.Context, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

// finish runs cmd and returns what it printed, unless that goes elsewhere.
func finish(cmd *exec.Cmd) string {
	var stdout, stderr strings.Builder
	if cmd.Stdout == nil {
		cmd.Stdout = &stdout
	}
	cmd.Stderr = &stderr
	err := cmd.Run()
	expect(err == nil, "%s: %w: %.500s%.200s", cmd.Args[0], err, &stderr, &stdout)
	return stdout.String()
}

// output runs a program for its one-line answer, or for its effect.
func output(ctx context.Context, argv ...string) string {
	return strings.TrimSpace(finish(command(ctx, argv...)))
}

// background keeps cmd running until the row ends.
func (s *scene) background(cmd *exec.Cmd) {
	if cmd.Stderr == nil {
		cmd.Stderr = os.Stderr
	}
	check(cmd.Start())
	s.cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // it may have ended
		_ = cmd.Wait()                          // the signal is its status
	})
}

// pipe runs from | to, and waits for both.
func pipe(from, to *exec.Cmd) {
	r, w, err := os.Pipe()
	check(err)
	from.Stdout, to.Stdin = w, r
	cmds, ends := []*exec.Cmd{from, to}, []*os.File{w, r}
	together(2, 2, func(i int) {
		defer ends[i].Close()
		finish(cmds[i])
	})
}
