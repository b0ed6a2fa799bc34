//go:build unix

package sweeper

import (
	"os/exec"
	"syscall"
)

// script waits on a pipe that only this process can write to, so the kernel
// ends the wait when the process dies. A line on the pipe dismisses it.
const script = `trap '' HUP INT QUIT TERM; read -r line || { dir=$1; shift; rm -f -- "$@"; rmdir -- "$dir"; }`

// outlive starts a shell in a session of its own, which a signal to our process
// group does not reach.
func outlive(dir string, paths []string) (dismiss func(), err error) {
	cmd := exec.Command("/bin/sh", append([]string{"-c", script, "hostlink-sweeper", dir}, paths...)...)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/bin:/bin:/run/current-system/sw/bin"} // ours may hold the secrets
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return func() {
		_, _ = pipe.Write([]byte("\n")) // fails only if the shell is gone already
		_ = cmd.Wait()
	}, nil
}
