package hosttest

import (
	"context"
	"errors"
	"maps"
	"os/exec"
	"sync"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"

	"github.com/hostlink-sdk/hostlink/internal/ssh/localproc"
)

// processes keeps track of all that a server's commands start.
type processes struct {
	mark string // an entry in every command's environment, which daemons inherit

	mu sync.Mutex
	// leaders has the commands whose process group may have members, by pid.
	// The value says whether the command itself still runs.
	leaders map[int]bool
	started bool
	closed  bool
}

func newProcesses(mark string) *processes {
	return &processes{mark: mark, leaders: map[int]bool{}}
}

// start starts cmd as the leader of a new session.
func (p *processes) start(cmd *exec.Cmd, onTerminal bool) error {
	cmd.Env = append(cmd.Env, p.mark)
	cmd.SysProcAttr = newSession(onTerminal)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return errors.New("the server is closing")
	}
	if err := localproc.StartWithDefaultSignals(cmd); err != nil {
		return err
	}
	p.started, p.leaders[cmd.Process.Pid] = true, true
	return nil
}

func (p *processes) wait(cmd *exec.Cmd) {
	_ = cmd.Wait() // the outcome is in cmd.ProcessState
	p.mu.Lock()
	defer p.mu.Unlock()
	if pid := cmd.Process.Pid; groupExists(pid) {
		p.leaders[pid] = false
	} else {
		delete(p.leaders, pid)
	}
}

// signal sends the signal with an SSH name, such as "TERM", to the process
// group of a command that still runs.
func (p *processes) signal(cmd *exec.Cmd, name string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.leaders[cmd.Process.Pid] && signalGroup(cmd.Process.Pid, name) == nil
}

// killAll kills every process and starts no more. It waits without the lock: in a
// synctest bubble, no time passes while another goroutine waits for a mutex.
func (p *processes) killAll(ctx context.Context) error {
	leaders, started := p.killGroups()
	// Strays are not our children, so there is nothing to wait on but the list.
	for started && killStrays(p.mark, leaders) {
		select {
		case <-time.After(time.Millisecond):
		case <-ctx.Done():
			return fault.Failed.Errorf("a process of the embedded server cannot be killed").
				Next("Look for one with %s in its environment", p.mark)
		}
	}
	return nil
}

// killGroups returns the leaders of the groups that it killed, and whether any
// command was ever started.
func (p *processes) killGroups() (leaders map[int]bool, started bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for pid, running := range p.leaders {
		if !running && processExists(pid) {
			delete(p.leaders, pid) // the group has ended, and its number is now a stranger's
			continue
		}
		_ = signalGroup(pid, "KILL")
	}
	return maps.Clone(p.leaders), p.started
}
