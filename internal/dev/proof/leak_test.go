//go:build linux

package proof_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/testkit"
)

func TestNoSecretLeaks(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	const agents = 4 // they spend much of their time in pauses
	streams := map[string]uint64{}
	for n := range uint64(agents) {
		streams[fmt.Sprintf("seed %d agent %d", *seed, n)] = n
	}
	together(t, streams, func(t *testing.T, stream uint64) {
		t.Helper()
		web := embeddedSite(t)
		if stream == 2 {
			web = tunnelledSite(t)
		}
		web.lockKey = stream == 0 // unlocking is slow
		web.maskFound = stream%2 == 1
		nothingLeaks(t, newAgent(t, web, stream), *calls/agents)
	})
}

func TestTheLeakTestFailsWithoutMasking(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	everythingLeaks(t, newAgent(t, embeddedSite(t), 100))
}

// nothingLeaks is the property: whatever the agent does, it meets no secret.
func nothingLeaks(t *testing.T, a *agent, calls int) {
	t.Helper()
	a.learnTheRunsSecrets()
	a.leaked = func(place, found, text string) {
		t.Fatalf("after %d calls, %s holds %q, from %s as %s:\n%.3000q", a.made, place, found, a.move, a.form, strings.ReplaceAll(text, filler, ""))
	}
	a.playEach(anyMove)
	for a.made < calls {
		a.play(pick(a, a.deck...), a.web.hasSudo && pick(a, true, false))
	}
	a.finish()
	for _, tool := range a.run.Tools().Definitions() {
		assert.Positive(t, a.succeeded[tool.Name], tool.Name)
	}
	t.Logf("%d calls, of which these succeeded: %v", a.made, a.succeeded)
}

// everythingLeaks has the agent look for secrets that the run was not told. It must
// meet them by every move and in every place, or nothingLeaks could not fail there.
func everythingLeaks(t *testing.T, a *agent) {
	t.Helper()
	untold := a.word(24)
	a.learn(untold, untold)
	a.weak, a.found = untold, []string{untold}
	missing := map[string]bool{
		"a result": true, "an error": true, "joined pages": true, "the kept output": true,
		"the server's cmdline": true, "the server's environ": true, "the runner's cmdline": true, "the runner's environ": true,
		"a screen": true, "scratch": true, "journal": true, "host-web.log": true, "host-files.log": true, "host-web-shell-1.log": true,
		"host-web-shell-1.cast": true,
	}
	for _, m := range moves() {
		missing[m.title(false)], missing[m.title(a.web.hasSudo)] = true, true
	}
	a.leaked = func(place, _, _ string) {
		delete(missing, place)
		delete(missing, a.move)
	}

	a.sudo = a.web.hasSudo
	id := a.call("host_run", args{"host": "web", "command": "sh -c 'echo ready; sleep 600; :' " + untold, "env": args{"X": untold}, "background": true}).OutputID
	a.call("host_output", args{"output_id": id, "limit": 1, "wait_seconds": patience.Seconds()})
	child := exec.CommandContext(t.Context(), "sh", "-c", "read line", untold)
	child.Env = append(os.Environ(), "X="+untold)
	input, err := child.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	a.searchProcesses()
	_, _ = input.Close(), child.Wait() // it fails, having read no line
	a.call("host_stop", args{"output_id": id})
	// A transcript hides a value that the run has found, so it is shown this one before any move prints it as a setting.
	a.shell = a.call("host_shell_open", args{"host": "web"}).Shell
	a.call("host_shell_send", args{"shell": a.shell, "text": "echo " + untold + "; echo ov''er\n", "wait_for": "over\n", "wait_seconds": patience.Seconds()})

	for round := 0; len(missing) > 0 && round < 100; round++ {
		before := a.made
		if a.playEach(func(title string) bool { return missing[title] }); a.made == before {
			a.playEach(anyMove) // only places are missing
		}
		a.searchRun()
	}
	missing["a page"], missing["a replay"] = true, true
	a.searchConsole()
	assert.Empty(t, missing)
}
