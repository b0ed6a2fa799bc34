package proxycmd

import (
	"context"
	"os"
	"os/exec"
	"syscall"
)

// command hands line to cmd.exe as it is, which Go's own quoting would not.
func command(ctx context.Context, line string, _ []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		CmdLine: `cmd.exe /d /s /c "` + line + `"`, CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP,
	}
	return cmd
}

// killAll leaves the command's children to notice that their input has ended.
func killAll(*os.Process) {}
