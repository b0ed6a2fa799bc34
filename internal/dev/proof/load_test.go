//go:build linux

package proof_test

import (
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/testkit"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/linkevent"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
)

// A usage is what this process holds, the embedded servers' share included, and
// what runs on the server.
type usage struct{ Goroutines, Descriptors, HeapKiB, Processes int }

func measure(server *hosttest.Server) usage {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	descriptors, _ := filepath.Glob("/proc/self/fd/*") // the pattern is sound
	return usage{runtime.NumGoroutine(), len(descriptors), int(memory.HeapAlloc >> 10), len(processesOf(server))}
}

// settlesAt waits for what is still ending. The slack allows for spare channels
// and connections, and does not grow with the load.
func settlesAt(t *testing.T, server *hosttest.Server, before, slack usage) {
	t.Helper()
	assert.EventuallyWithT(t, func(c *assert.CollectT) {
		now := measure(server)
		assert.LessOrEqual(c, now.Goroutines, before.Goroutines+slack.Goroutines, "goroutines")
		assert.LessOrEqual(c, now.Descriptors, before.Descriptors+slack.Descriptors, "descriptors")
		assert.LessOrEqual(c, now.HeapKiB, before.HeapKiB+slack.HeapKiB, "KiB of heap")
		assert.LessOrEqual(c, now.Processes, before.Processes+slack.Processes, "the server's processes")
	}, patience, 50*time.Millisecond)
	t.Logf("from %+v to %+v", before, measure(server))
}

// work makes one round of calls in a folder of its own, and returns how many.
func work(t *testing.T, run *runner.Run, dir string, round int) (made int) {
	t.Helper()
	do := func(tool string, arguments args) reply {
		made++
		r := call(t.Context(), run, tool, arguments)
		assert.NoError(t, r.err, tool)
		return r
	}
	for _, host := range []string{"web", "files"} {
		do("host_write", args{"host": host, "path": dir + "/f", "content": content})
		assert.Equal(t, content, do("host_read", args{"host": host, "path": dir + "/f"}).Content)
		do("host_ls", args{"host": host, "path": dir})
		do("host_get", args{"host": host, "remote": dir + "/f", "local": dir})
		made++
		assert.Equal(t, "not_found", call(t.Context(), run, "host_read", args{"host": host, "path": "absent"}).failure.Code)
	}
	do("host_edit", args{"host": "files", "path": dir + "/f", "old": "first", "new": "last"})
	do("host_put", args{"host": "files", "local": dir, "remote": dir + "/g"})
	do("host_move", args{"host": "files", "path": dir + "/g", "to": dir + "/f"})
	do("host_delete", args{"host": "files", "path": dir, "recursive": true})
	do("host_undo", args{"change": do("host_edit", args{"host": "web", "path": dir + "/f", "old": "first", "new": "last"}).Change})
	do("host_run", args{"hosts": []string{"*"}, "command": "cat", "stdin": content})
	do("host_list", nil)
	for range 4 {
		assert.Equal(t, dir, do("host_run", args{"host": "web", "command": "printf " + dir}).Stdout)
	}
	if round%4 == 0 {
		job := do("host_run", args{"host": "web", "command": "echo; sleep 600 & sleep 600", "background": true}).OutputID
		do("host_output", args{"output_id": job})
		do("host_stop", args{"output_id": job})
		shell := do("host_shell_open", args{"host": "web"}).Shell
		do("host_shell_send", args{"shell": shell, "text": "sleep 600 &\n"})
		do("host_shell_read", args{"shell": shell, "screen": true})
		do("host_shell_close", args{"shell": shell})
		do("host_write", args{"host": "web", "path": dir + "/f", "content": content, "check": "true"})
	}
	if round%16 == 0 {
		job := do("host_run", args{"host": "web", "command": "echo; sleep 600", "detach": true}).OutputID
		do("host_output", args{"output_id": job})
		do("host_stop", args{"output_id": job})
	}
	return made
}

func twoHosts(t *testing.T, web targethost.Config) runner.Config {
	t.Helper()
	config := oneHost(t.TempDir(), web)
	config.Answers = append(config.Answers, config.Answers[0])
	config.Answers[1].ID, config.Answers[1].Link = "files", serve(t, hosttest.Options{SFTPOnly: true}).Config()
	return config
}

func TestCallsLeaveUsageFlat(t *testing.T) {
	testkit.Slow(t)
	server := serve(t, hosttest.Options{})
	config := twoHosts(t, server.Config())
	first := start(t, config) // builds the tables that a process keeps for good
	work(t, first, "first", 1)
	require.NoError(t, first.Close())
	idle := measure(server)
	run, dirs := start(t, config), []string{"a", "b", "c"}
	load := func(each int) {
		var agents sync.WaitGroup
		for _, dir := range dirs {
			agents.Go(func() {
				for round, made := 0, 0; made < each && !t.Failed(); round++ {
					made += work(t, run, dir, round)
				}
			})
		}
		agents.Wait()
	}
	load(1)
	warm := measure(server)
	load(*calls / len(dirs))
	// The heap keeps the last 256 jobs and 1,000 changes. For the receipt it also keeps the names and
	// hashes of each shell's files, under 1 KiB, and about one call in 100 opens a shell.
	kept := 2048 + *calls/100
	settlesAt(t, server, warm, usage{Goroutines: 24, Descriptors: 4, HeapKiB: kept, Processes: 2})
	require.NoError(t, run.Close())
	settlesAt(t, server, idle, usage{Goroutines: 2, HeapKiB: kept})

	verified, err := receipt.Verify(run.Dir(), nil)
	require.NoError(t, err)
	t.Logf("%d calls to the two hosts", verified.Hosts[0].Calls+verified.Hosts[1].Calls)
}

func TestReconnectsLeaveUsageFlat(t *testing.T) {
	testkit.Slow(t)
	t.Run("direct", func(t *testing.T) {
		server := serve(t, hosttest.Options{})
		reconnectOften(t, server, server.Config())
	})
	t.Run("through a tunnel", func(t *testing.T) {
		server := serve(t, hosttest.Options{})
		link, end := throughProxyCommand(t.Context(), server.Config(), server.Dir()) // so its processes are counted
		defer end()
		reconnectOften(t, server, link)
	})
}

func reconnectOften(t *testing.T, server *hosttest.Server, link targethost.Config) {
	t.Helper()
	lost := make(chan struct{}, 1)
	link.Observe = func(event linkevent.Event) {
		if event.Kind == linkevent.Lost {
			lost <- struct{}{}
		}
	}
	run := start(t, oneHost(t.TempDir(), link))
	lose := func(round int) {
		switch round % 4 { // what the loss finds open
		case 0:
			shell := succeed(t, run, "host_shell_open", nil).Shell
			defer call(t.Context(), run, "host_shell_close", args{"shell": shell})
		case 1:
			succeed(t, run, "host_run", args{"command": "sleep 600", "background": true})
		case 2:
			succeed(t, run, "host_write", args{"path": "f", "content": content})
		}
		server.DropConnections()
		<-lost
	}
	count := func() { succeed(t, run, "host_run", args{"command": "printf . >>count"}) }
	count()
	succeed(t, run, "host_shell_close", args{"shell": succeed(t, run, "host_shell_open", nil).Shell}) // it builds tables
	warm := measure(server)
	for round := range *reconnects {
		lose(round)
		count()
	}
	// The heap keeps the last 256 jobs, and the name and hash of each transcript.
	settlesAt(t, server, warm, usage{Goroutines: 12, Descriptors: 2, HeapKiB: 1024 + min(*reconnects, 1536)})
	require.NoError(t, run.Close())

	counted, err := os.ReadFile(filepath.Join(server.Dir(), "count"))
	require.NoError(t, err)
	assert.Len(t, counted, 1+*reconnects)
	verified, err := receipt.Verify(run.Dir(), nil)
	require.NoError(t, err)
	assert.Equal(t, *reconnects, verified.Hosts[0].Reconnects)
}
