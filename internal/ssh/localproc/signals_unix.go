//go:build unix

package localproc

import (
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
)

// starting guards the program's signal dispositions, of which there is one set.
var starting sync.Mutex

// StartWithDefaultSignals starts cmd as sshd would, even if this program runs under
// nohup. A child inherits an ignored signal, and a shell cannot undo that. A caught
// one is reset, so for the moment of the start this program catches and drops them.
func StartWithDefaultSignals(cmd *exec.Cmd) error {
	starting.Lock()
	defer starting.Unlock()
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
			defer signal.Ignore(s)
		}
	}
	return cmd.Start()
}
