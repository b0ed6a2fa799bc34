//go:build browser

package console_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/console"
)

func TestBrowserFollowsARunAndStopsIt(t *testing.T) {
	t.Parallel()
	runs := new(recordedRuns)
	b := openTab(t, serve(t, console.Access{Runs: runs}))
	b.see("main", "No runs yet")
	b.picture("runs-empty")

	recorder, _ := runs.start(t, "r1", hostile)
	require.NoError(t, recorder.Note("web", hostile))
	require.NoError(t, recorder.Event("web", "lost", hostile))
	b.see("tbody", "Live")
	b.staysText()
	b.click(".row-link")

	text := &receipt.Excerpt{Text: hostile}
	call := receipt.Call{Host: "web", Tool: hostile, Command: hostile, Intent: hostile, Path: hostile, Detail: hostile}
	require.NoError(t, recorder.Begin(&call))
	b.see(".call", "running")
	call.Error, call.Message, call.Input, call.Stdout, call.Stderr = "failed", hostile, text, text, text
	call.Approval = &receipt.Approval{Class: "write", Allowed: true, By: hostile, Reason: hostile}
	call.Changes = []receipt.Change{{Action: receipt.Moved, From: hostile, Path: hostile, Diff: "-a\n+" + hostile}}
	require.NoError(t, recorder.End(&call))
	b.see(".call .status", "failed")
	b.click(".host summary")
	b.click(".call summary")
	b.see(".diff .added", hostileShown)
	b.staysText()
	b.picture("run-hostile")

	require.NoError(t, recorder.End(&receipt.Call{Host: "web", Tool: "host_run", Command: "uptime"}))
	b.see(".call", "uptime")
	b.see(".diff .added", hostileShown) // a new call closes nothing

	b.click(".stop")
	b.see("#verdict", "Intact")
	runs.mu.Lock()
	assert.Equal(t, "ann", runs.stoppedBy)
	runs.mu.Unlock()

	b.press("/")
	b.until(`document.activeElement.name == "q"`)
	b.fill("[name=q]", "UPTIME")
	b.press("\r")
	b.until(`location.search.includes("UPTIME") && document.querySelectorAll(".call").length == 1`)
}
