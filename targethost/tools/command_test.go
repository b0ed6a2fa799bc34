package tools_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/testkit"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// follow pages through a stream to its end, and returns it with the last page.
func (r *testRun) follow(args object) (text string, last object) {
	r.tb.Helper()
	for args["wait_seconds"] = 30; ; args["offset"] = last["next_offset"] {
		last = r.call("host_output", args)
		text += last["content"].(string)
		if last["next_offset"] == nil {
			return text, last
		}
	}
}

// startWaiting starts a job that prints its pid and then waits.
func (r *testRun) startWaiting() (id any, pid string) {
	r.tb.Helper()
	id = r.call("host_run", object{"command": "echo $$; exec sleep 600", "background": true})["output_id"]
	page := r.call("host_output", object{"output_id": id, "wait_seconds": 30})
	require.Equal(r.tb, true, page["running"])
	return id, strings.TrimSpace(page["content"].(string))
}

// goneScript ends once a process has, or is only waiting to be reaped.
func goneScript(pid string) string {
	return fmt.Sprintf(`while kill -0 %[1]s 2>/dev/null && ! grep -qs ') Z' /proc/%[1]s/stat; do sleep 0.02; done`, pid)
}

func TestHostRun(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	require.NoError(t, os.Mkdir(filepath.Join(r.server.Dir(), "app"), 0o700))
	const line = `cat; echo "$A" "${PWD##*/}" >&2; exit 3`
	assert.Equal(t, object{"exit_status": 3.0, "stdout": "<in>", "stderr": "b app\n"},
		r.call("host_run", object{"command": line, "stdin": "<in>", "env": object{"A": "b"}, "cwd": "app", "intent": "try it"}))
	logged := r.log("server")[0]
	assert.Equal(t, receipt.Call{
		Seq: 1, Host: "server", Time: logged.Time, Milliseconds: logged.Milliseconds, Tool: "host_run", Intent: "try it",
		Command: line, Detail: "in app, env A", ExitStatus: new(3), BytesIn: 4, BytesOut: 10,
		Content: receipt.Content{Input: &receipt.Excerpt{Text: "<in>"}},
	}, logged)

	assert.Equal(t, object{"exit_status": 0.0, "stdout_base64": "/wAK", "stderr": ""}, r.call("host_run", object{"command": "cat", "stdin_base64": "/wAK"}))
	assert.Equal(t, object{
		"hosts":   []any{object{"id": "server", "sudo": r.server.SignIn().SudoPassword.Reveal() != ""}},
		"scratch": r.Scratch(), "jobs": []any{}, "shells": []any{},
	}, r.call("host_list", nil))
}

func TestHostRunMasksBeforeItEncodes(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	result := r.call("host_run", object{"command": `printf '\377'; cat; echo ` + r.password + ` >&2`, "stdin": r.password, "intent": r.password})
	assert.Equal(t, base64.StdEncoding.EncodeToString([]byte("\xff[masked:server.password]")), result["stdout_base64"])
	assert.Equal(t, "[masked:server.password]\n", result["stderr"])
	r.leavesNo(r.password)
}

func TestHostRunTimesOutWithTheOutputSoFar(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	result := r.call("host_run", object{"command": "echo $$; sleep 600", "timeout_seconds": 1.5})
	assert.Subset(t, result, object{"timed_out": true, "exit_status": -1.0})
	require.Regexp(t, `^\d+\n$`, result["stdout"])
	assert.Equal(t, "timeout", r.log("server")[0].Stopped)
	assert.Subset(t, r.call("host_run", object{"command": goneScript(strings.TrimSpace(result["stdout"].(string)))}), object{"exit_status": 0.0})
}

func TestACancelledCommandReturnsTheOutputSoFar(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result, err := r.Call(tools.WithProgress(ctx, func(tools.Progress) { cancel() }), "host_run",
		json.RawMessage(`{"command":"while echo so far, so good and more; do sleep 0.05; done"}`))
	require.NoError(t, err)
	assert.Regexp(t, `"stdout":"so far.*"stopped":"cancelled"`, string(result))
}

func TestLongOutputIsCutAndPaged(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	sent := "start" + strings.Repeat("é日😀"+r.password, 4000) + "end"
	want := strings.ReplaceAll(sent, r.password, "[masked:server.password]")
	result := r.call("host_run", object{"command": "cat >&2", "stdin": sent})
	cut := result["stderr"].(string)
	assert.Equal(t, true, result["truncated"])
	assert.LessOrEqual(t, len(cut), 32<<10)
	parts := strings.Split(cut, "\n")
	require.Len(t, parts, 3)
	assert.True(t, strings.HasPrefix(want, parts[0]) && strings.HasSuffix(want, parts[2]))
	assert.Equal(t, fmt.Sprintf("[%d bytes left out: host_output has them from offset %d]", len(want)-len(parts[0])-len(parts[2]), len(parts[0])), parts[1])

	for _, limit := range []int{0, 1001, 1 << 30} {
		text, last := r.follow(object{"output_id": result["output_id"], "stream": "stderr", "limit": limit})
		assert.Equal(t, want, text)
		assert.Subset(t, last, object{"running": false, "exit_status": 0.0})
	}
	r.fails("bad_arguments", "host_output", object{"output_id": result["output_id"], "offset": 1})
	r.leavesNo(r.password)
}

func TestAFloodIsStopped(t *testing.T) {
	testkit.Slow(t)
	if testing.Short() {
		t.Skip("it writes 512 MiB")
	}
	t.Parallel()
	r := newRun(t, setup{})
	result := r.call("host_run", object{"command": "cat /dev/zero", "timeout_seconds": 600})
	assert.Equal(t, "output_limit", result["stopped"])
	assert.InDelta(t, 512<<20, r.log("server")[0].BytesOut, 1<<20)
}

func TestABackgroundJobIsFollowedAndStopped(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{hosts: []string{"web", "db"}})
	id := r.call("host_run", object{"host": "web", "command": "printf 'name? '; until [ -e go ]; do sleep 0.02; done; echo ok; exit 4", "background": true})["output_id"]
	assert.Equal(t, object{"content": "name? ", "next_offset": 6.0, "running": true}, r.call("host_output", object{"output_id": id, "wait_seconds": 30}))
	assert.Equal(t, map[string][]string{"web": {id.(string)}}, r.Jobs())
	r.fails("not_found", "host_output", object{"host": "db", "output_id": id})
	r.call("host_run", object{"host": "web", "command": "touch go"})
	text, last := r.follow(object{"output_id": id})
	assert.Equal(t, "name? ok\n", text)
	assert.Subset(t, last, object{"exit_status": 4.0})
	assert.Empty(t, r.Jobs())
}

func TestHostStop(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	id, pid := r.startWaiting()
	for range 2 {
		assert.Subset(t, r.call("host_stop", object{"output_id": id}), object{"stopped": "host_stop", "stdout": pid + "\n"})
	}
	assert.Subset(t, r.call("host_run", object{"command": goneScript(pid)}), object{"exit_status": 0.0})
}

func TestAJobThatNeverPausesCanBeFollowed(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	id := r.call("host_run", object{"command": "while echo .; do sleep 0.01; done", "background": true})["output_id"]
	assert.Contains(t, r.call("host_output", object{"output_id": id, "wait_seconds": 10})["content"], ".\n")
}

func TestCloseEndsJobs(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	_, pid := r.startWaiting()
	require.NoError(t, r.Close())
	r.fails("cancelled", "host_list", nil)
	events, err := os.ReadFile(filepath.Join(r.dir, "receipts", "events.log"))
	require.NoError(t, err)
	assert.Contains(t, string(events), "out-1: stopped (cancelled)")
	assert.Subset(t, newRun(t, setup{}).call("host_run", object{"command": goneScript(pid)}), object{"exit_status": 0.0})
}

func TestALostJobGivesItsOutputAndThenSaysSo(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	id, pid := r.startWaiting()
	r.server.DropConnections()
	r.fails("link_lost", "host_output", object{"output_id": id, "offset": len(pid) + 1, "wait_seconds": 30})
	assert.Equal(t, object{"content": pid + "\n", "next_offset": float64(len(pid) + 1), "running": false}, r.call("host_output", object{"output_id": id}))
}

func TestALostCommandKeepsItsOutput(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	ctx := tools.WithProgress(t.Context(), func(tools.Progress) { r.server.DropConnections() })
	_, err := r.Call(ctx, "host_run", json.RawMessage(`{"command":"echo step 1; sleep 600"}`))
	require.ErrorContains(t, err, "link_lost")
	require.ErrorContains(t, err, "out-1")
	assert.Equal(t, "step 1\n", r.call("host_output", object{"output_id": "out-1"})["content"])
}

func TestAStopLeavesNoPieceOfASecret(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	id := r.call("host_run", object{"command": "cat; sleep 600", "stdin": "pw: " + r.password[:len(r.password)-1], "background": true})["output_id"]
	assert.Equal(t, "pw: "+maskedPassword, r.call("host_output", object{"output_id": id, "wait_seconds": 30})["content"])
	assert.Equal(t, "pw: "+maskedPassword, r.call("host_stop", object{"output_id": id})["stdout"])

	id = r.call("host_run", object{"command": "cat; sleep 600", "stdin": "pw: " + r.password[:7], "background": true})["output_id"]
	assert.Equal(t, "pw: ", r.call("host_output", object{"output_id": id, "wait_seconds": 30})["content"])
	assert.Equal(t, "pw: ", r.call("host_stop", object{"output_id": id})["stdout"], "too little of it to be a piece")
}

func BenchmarkOutput(b *testing.B) {
	r := newRun(b, setup{})
	b.SetBytes(256 << 20)
	for b.Loop() {
		r.call("host_run", object{"command": "head -c 268435456 /dev/zero"})
	}
}
