//go:build unix

package proxycmd

import (
	"context"
	"os"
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

func killAll(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) } // there may be none left
