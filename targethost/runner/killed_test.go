package runner_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// victimDir names the variable that makes the test binary the run to be killed.
const victimDir = "HOSTLINK_TEST_VICTIM"

// unending lasts as long as its server reads what it prints.
const unending = "while echo waiting; do sleep 0.1; done"

func TestAKilledRunLeavesItsCallsAndNothingElse(t *testing.T) {
	if dir := os.Getenv(victimDir); dir != "" {
		runUntilKilled(t, dir)
		return
	}
	dir := t.TempDir()
	victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=1m")
	victim.Env = append(os.Environ(), victimDir+"="+dir, "TMPDIR="+t.TempDir())
	out, err := victim.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, victim.Start())
	line, _ := bufio.NewReader(out).ReadString('\n')
	assert.Equal(t, "running\n", line)
	require.ErrorIs(t, receipt.Recover(dir, nil), receipt.ErrFailed, "the run is still going")
	require.NoError(t, victim.Process.Kill())
	_, _ = io.Copy(io.Discard, out)
	require.Error(t, victim.Wait())

	var page strings.Builder
	require.NoError(t, receipt.Show(&page, dir))
	assert.Regexp(t, `(?s)"seq 100000": exit 0.*Unfinished calls.*`+unending, page.String())
	require.NoError(t, receipt.Recover(dir, nil))
	recovered, err := receipt.Verify(dir, nil)
	require.NoError(t, err)
	assert.Equal(t, receipt.CutOff, recovered.State)
	assert.Equal(t, 2, recovered.Hosts[0].Calls)
	left, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	assert.Equal(t, []string{filepath.Join(dir, ".lock"), filepath.Join(dir, "receipts"), filepath.Join(dir, "scratch")}, left)
}

func runUntilKilled(t *testing.T, dir string) {
	t.Helper()
	_, answer := serve(t, "web", hosttest.Options{})
	run, err := runner.Start(t.Context(), runner.Config{Answers: intake.Answers{answer}, Dir: dir})
	require.NoError(t, err)
	require.NoError(t, hostRun(t, run, `{"command":"seq 100000"}`))
	ctx := tools.WithProgress(t.Context(), func(tools.Progress) { fmt.Println("running") })
	_, err = run.Tools().Call(ctx, "host_run", json.RawMessage(`{"command":"`+unending+`"}`))
	require.NoError(t, err)
}
