//go:build linux

package proof_test

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// searchProcesses searches the arguments and environments on both machines. It
// reads those of the run alone, and shows nothing of them but the secret.
func (a *agent) searchProcesses() {
	runners := runnersProcesses(a.web.home)
	for place, text := range map[string]string{
		"the runner's cmdline": readEach(runners, "cmdline"),
		// The file does not show what a process has set since it started.
		"the runner's environ": readEach(runners, "environ") + strings.Join(os.Environ(), "\x00"),
		"the server's cmdline": a.web.processes("cmdline"),
		// A job has the stand-in's value where the agent asked for it.
		"the server's environ": strings.ReplaceAll("\x00"+a.web.processes("environ"), "\x00DB="+a.database, ""),
	} {
		if found := a.oracle.find(text); found != "" {
			a.leaked(place, found, "")
		}
	}
}

// searchWhileRunning also makes sure that the server's list has a job that is known to run.
func (a *agent) searchWhileRunning() {
	listed := func() bool { return strings.Contains(a.web.processes("environ"), "DB="+a.database) }
	require.Eventually(a.t, listed, patience, time.Millisecond, "the job's child is among the processes")
	a.searchProcesses()
}

// runnersProcesses returns the folders in /proc of this process and its
// descendants, less the commands of an embedded server that works in home.
func runnersProcesses(home string) []string {
	children := map[string][]string{}
	stats, _ := filepath.Glob("/proc/[0-9]*/stat") // the pattern is sound
	for _, path := range stats {
		stat, _ := os.ReadFile(path) // it may have ended
		if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) > 1 {
			children["/proc/"+fields[1]] = append(children["/proc/"+fields[1]], filepath.Dir(path))
		}
	}
	self, _ := filepath.EvalSymlinks("/proc/self") // everythingLeaks fails without it
	family := []string{self}
	for i := 0; i < len(family); i++ {
		for _, child := range children[family[i]] {
			if cwd, err := os.Readlink(child + "/cwd"); err == nil && !strings.HasPrefix(cwd, home) {
				family = append(family, child)
			}
		}
	}
	return family
}

func readEach(processes []string, file string) string {
	var all strings.Builder
	for _, process := range processes {
		data, _ := os.ReadFile(filepath.Join(process, file)) // it may have ended
		all.Write(data)
	}
	return all.String()
}
