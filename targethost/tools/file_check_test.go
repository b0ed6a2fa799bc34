package tools_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// noBackup is a command that succeeds if the server's temporary folder has no staged file.
const noBackup = `! ls -A "$TMPDIR" | grep hostlink-`

func TestAFailedCheckLeavesAllAsItWas(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	top := plantSite(t, r)
	require.NoError(t, os.Link(top+"/www/a", top+"/twin"))
	before := snapshot(t, top)
	held, err := os.Stat(top + "/conf")
	require.NoError(t, err)
	for _, step := range []struct {
		tool string
		args object
	}{
		{"host_edit", object{"path": "w/link", "old": "80", "new": "bad"}},
		{"host_write", object{"path": "w/conf", "content": "bad", "append": true}},
		{"host_write", object{"path": "w/binary", "content": "bad", "mode": "0400"}},
		{"host_write", object{"path": "w/twin", "content": "bad"}},
		{"host_write", object{"path": "w/new/deep/f", "content": "bad"}},
	} {
		step.args["check"] = "cat " + step.args["path"].(string) + "; echo why >&2; exit 3"
		message := r.fails("check_failed", step.tool, step.args)
		assert.Regexp(t, `(?s)is as it was: the check failed \(exit 3\):\n.*bad.*\nwhy\. Mend`, message)
		assert.NotContains(t, message, r.password)
		require.Equal(t, before, snapshot(t, top), "%s %v", step.tool, step.args)
	}
	now, err := os.Stat(top + "/conf")
	require.NoError(t, err)
	assert.True(t, os.SameFile(held, now))
	line := r.log("server")[0]
	assert.Equal(t, []any{"cat w/link; echo why >&2; exit 3", 3}, []any{line.Command, *line.ExitStatus})
	assert.Empty(t, line.Changes)
	assert.EqualValues(t, 0, r.call("host_run", object{"command": noBackup})["exit_status"])
}

func TestACheckSeesOnlyTheNewFileAndCanRunIt(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	plant(t, r.server.Dir(), "d/f", "old")
	r.call("host_write", object{
		"path": "d/f", "content": "#!/bin/sh\n", "mode": "0755",
		"check": `d/f && [ "$(ls -A d)" = f ] && ls -l "$TMPDIR"/.hostlink-* | grep '^-rw-------'`,
	})
	assert.Equal(t, "#!/bin/sh\n", r.contentOf("d/f"))
	assert.EqualValues(t, 0, r.call("host_run", object{"command": noBackup})["exit_status"])
	r.call("host_undo", nil)
	assert.Equal(t, "old", r.contentOf("d/f"))
}

func TestAFailedCheckDoesNotOverwriteAnothersChange(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	plant(t, r.server.Dir(), "f", "old")
	message := r.fails("file_changed", "host_write", object{"path": "f", "content": "a", "check": "printf b >>f; false"})
	assert.Regexp(t, `could not be put back.*\.hostlink-\w+ is there, it holds the old content`, message)
	assert.Equal(t, "abold", r.call("host_run", object{"command": `cat f "$TMPDIR"/.hostlink-*`})["stdout"])
}

func TestTheServerTakesBackAWriteWhoseCheckIsCutShort(t *testing.T) {
	t.Parallel()
	for _, code := range []string{"link_lost", "cancelled"} {
		r := newRun(t, setup{})
		plant(t, r.server.Dir(), "f", "old")
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		failure := make(chan error)
		go func() {
			_, err := r.Call(ctx, "host_write", json.RawMessage(`{"path":"f","content":"new","check":"cp f seen; sleep 600"}`))
			failure <- err
		}()
		holds := func(name, want string) func() bool {
			return func() bool {
				content, _ := os.ReadFile(filepath.Join(r.server.Dir(), name))
				return string(content) == want
			}
		}
		require.Eventually(t, holds("seen", "new"), time.Minute, 10*time.Millisecond)
		map[string]func(){"link_lost": r.server.DropConnections, "cancelled": cancel}[code]()
		assert.Equal(t, code, tools.FailureOf(<-failure).Code)
		require.Eventually(t, holds("f", "old"), time.Minute, 10*time.Millisecond)
	}
}

func TestACheckIsACommandLikeAnyOther(t *testing.T) {
	t.Parallel()
	write := func(check string) object { return object{"path": "f", "content": "x", "check": check} }
	r := newRun(t, setup{config: func(c *tools.Config) { c.Approval = approval.Policy{Ask: approval.AskDestructive} }})
	r.fails("approval_denied", "host_write", write("rm -rf data"))
	r.fails("masked_content", "host_write", write("echo [masked:server.password]"))

	noCommands := newRun(t, setup{config: func(c *tools.Config) { c.Tools, _ = tools.Except("host_run") }})
	noCommands.fails("bad_arguments", "host_write", write("true"))

	noShell := newRun(t, setup{server: hosttest.Options{SFTPOnly: true}})
	noShell.fails("unsupported", "host_write", write("true"))
	for _, run := range []*testRun{r, noCommands, noShell} {
		assert.NoFileExists(t, filepath.Join(run.server.Dir(), "f"))
	}
}
