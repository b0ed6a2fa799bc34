//go:build unix

package proxycmd

import (
	"context"
	"os/exec"
	"strings"
	"syscall"
)

// command uses the person's shell, as ssh does. A session of its own lets all that it
// starts be ended, and keeps Ctrl-C from cutting the link before the run has tidied up.
func command(ctx context.Context, line string, env []string) *exec.Cmd {
	shell := "/bin/sh"
	for _, entry := range env {
		if path, ok := strings.CutPrefix(entry, "SHELL="); ok && path != "" {
			shell = path
		}
	}
	cmd := exec.CommandContext(ctx, shell, "-c", "exec "+line)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	return cmd
}

// start starts cmd, and returns a way to kill it and all that it has started.
func start(cmd *exec.Cmd) (killAll func(), _ error) {
	return func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }, cmd.Start() // there may be none left
}
