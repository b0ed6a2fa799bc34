//go:build linux

package proof_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/receipt"
)

func noting(name string) string { return "echo " + name + " >>ran" }

// typing is noting for a shell, with a word that shows the line's end.
func typing(name string) string { return noting(name) + "; echo ov''er\n" }

func commandErrands() []errand {
	run := func(name string, more args) order {
		more["command"] = noting(name)
		return order{"host_run", more}
	}
	// The intent makes each line of the log need a new block of the disk.
	plain := []order{run("one", args{"intent": padding(5000)}), run("two", args{"intent": padding(5000)})}
	return []errand{
		{Name: "commands", Calls: plain, Handshake: true},
		{Name: "a tunnel", Calls: plain, Handshake: true, Tunnel: true},
		{Name: "two hosts", Calls: []order{run("one", args{"hosts": []string{"*"}})}, TwoHosts: true},
		{Name: "a detached job", Calls: []order{
			run("one", args{"detach": true}), {"host_output", args{"output_id": "", "until_exit": true}},
		}},
		{Name: "a shell", Calls: []order{
			{"host_shell_open", args{}},
			{"host_shell_send", args{"shell": "", "text": typing("one"), "wait_for": "over"}},
		}},
	}
}

func (tr trial) judgeCommands(done []order) {
	require.EventuallyWithT(tr.t, func(t *assert.CollectT) {
		assert.Empty(t, processesOf(tr.server), "on the server, all ends")
		assert.Empty(t, linksInto("/proc/[0-9]*/cwd", tr.dir), "a ProxyCommand ends with its runner")
	}, 20*time.Second, 10*time.Millisecond)
	ran := tr.judgeHost("web", ".", done)
	if tr.TwoHosts {
		tr.judgeHost("second", "second", done)
	}
	if tr.Calls[0].Args["detach"] == true {
		tr.judgeDetached(ran)
	}
}

// judgeHost reports whether any command ran on the host.
func (tr trial) judgeHost(host, workdir string, done []order) bool {
	ran := strings.Fields(contentOf(filepath.Join(tr.server.Dir(), workdir, "ran")))
	slices.Sort(ran)
	assert.Equal(tr.t, slices.Compact(slices.Clone(ran)), ran, "nothing runs twice")
	for _, name := range []string{"one", "two"} {
		promised := slices.ContainsFunc(done, func(o order) bool {
			return o.Args["command"] == noting(name) && (o.Args["detach"] == nil || !tr.serverKilled)
		})
		if !slices.Contains(ran, name) {
			assert.False(tr.t, promised, "the call for %s succeeded, and it did not run", name)
			continue
		}
		lines := slices.DeleteFunc(tr.log(host), func(line receipt.Call) bool {
			return line.Command != noting(name) && line.Command != typing(name)
		})
		assert.Len(tr.t, lines, 1, "the lines for %s, which ran", name)
	}
	return len(ran) > 0
}

var listedJob = regexp.MustCompile(`job-\w+`)

// judgeDetached checks that a later run can find a job that ran, and is told the truth about any.
func (tr trial) judgeDetached(ran bool) {
	later := start(tr.t, oneHost(tr.t.TempDir(), tr.server.Config()))
	jobs := listedJob.FindAllString(string(succeed(tr.t, later, "host_list", args{"facts": true}).raw), -1)
	require.True(tr.t, len(jobs) == 1 || len(jobs) == 0 && !ran, "the jobs are %v", jobs)
	for _, job := range jobs {
		end := call(tr.t.Context(), later, "host_output", args{"output_id": job, "until_exit": true})
		assert.False(tr.t, end.Running)
		if end.exitedWell() || !tr.serverKilled {
			assert.Equal(tr.t, ran, end.exitedWell(), "%s %v", end.raw, end.err)
		}
	}
}
