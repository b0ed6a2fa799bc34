//go:build linux

package proof_test

import (
	"context"
	"crypto/sha256"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/testkit"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
)

const (
	content = "the first line\nthe second line\n"
	heapCap = 192 << 20
	// hostile tries to start a line of the log, and to drive and to reorder a terminal.
	hostile = "\r\n{\"seq\":99,\"tool\":\"forged\"}\n\x1b]0;title\a\x1b[2J\u009b2J\u202e\u2028"
)

// A request is a call that a sound server would answer.
type request struct {
	tool string
	args args
}

func fileRequests() []request {
	return []request{
		{"host_read", args{"path": "d/f"}},
		{"host_edit", args{"path": "d/f", "old": "first", "new": "first "}},
		{"host_write", args{"path": "d/w", "content": content}},
		{"host_ls", args{"path": "d"}},
		{"host_get", args{"remote": "d/f", "local": "got"}},
		{"host_put", args{"local": "own", "remote": "d/put"}},
		{"host_move", args{"path": "d/f", "to": "d/g"}},
		{"host_delete", args{"path": "d", "recursive": true}},
	}
}

func allRequests() []request {
	return append(fileRequests(),
		request{"host_run", args{"command": "cat d/f"}},
		request{"host_run", args{"command": "true", "detach": true}},
		request{"host_output", args{"output_id": "job-abcd2345"}},
		request{"host_write", args{"path": "w", "content": content, "check": "true"}},
		request{"host_shell_open", nil},
	)
}

// against starts a lazy run, so that even the greeting is met through a tool.
func against(t *testing.T, options hosttest.Options) (*runner.Run, *hosttest.Server) {
	t.Helper()
	server := serve(t, options)
	writeFile(t, filepath.Join(server.Dir(), "d", "f"), content)
	config := oneHost(t.TempDir(), server.Config())
	config.Lazy = true
	run := start(t, config)
	writeFile(t, filepath.Join(run.Tools().Scratch(), "own"), content)
	return run, server
}

// replacing returns a server's environment in which the programs run script.
func replacing(t *testing.T, script string, programs ...string) []string {
	t.Helper()
	dir := t.TempDir()
	for _, program := range programs {
		require.NoError(t, os.WriteFile(filepath.Join(dir, program), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	}
	return []string{"PATH=" + dir + ":" + os.Getenv("PATH")}
}

// endClearly makes calls that cannot succeed, all at once. Limits of hostlink's
// must end them before limit does.
func endClearly(ctx context.Context, t *testing.T, run *runner.Run, requests []request, limit time.Duration) {
	t.Helper()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var all sync.WaitGroup
	for _, q := range requests {
		all.Go(func() {
			began := time.Now()
			r := call(ctx, run, q.tool, q.args)
			t.Logf("%s ended after %s: %.300v", q.tool, time.Since(began).Round(time.Second), r.err)
			if ctx.Err() != nil {
				t.Errorf("no limit ended %s", q.tool)
			}
			assert.Regexp(t, `^[a-z_]+: .+\. [A-Z].*\.$`, r.err, "%s must fail with a code, a cause and a next step", q.tool)
		})
	}
	all.Wait()
}

// together runs subtests at once, however few processors there are, as they mostly wait.
func together[T any](t *testing.T, cases map[string]T, test func(*testing.T, T)) {
	t.Helper()
	var all sync.WaitGroup
	for name, c := range cases {
		all.Go(func() { t.Run(name, func(t *testing.T) { test(t, c) }) })
	}
	all.Wait()
}

// The clock is fake, and stands still while a process lives. So the programs on the
// dead disk kill their command, whose end the server then keeps to itself.
func TestAServerThatStalls(t *testing.T) {
	t.Parallel()
	type stall struct {
		options  hosttest.Options
		requests []request
		within   time.Duration
	}
	const soon, late = 31 * time.Second, 7 * time.Minute
	together(t, map[string]stall{
		"greeting":     {hosttest.Options{StallAt: hosttest.Greeting}, allRequests(), soon},
		"key exchange": {hosttest.Options{StallAt: hosttest.KeyExchange}, allRequests(), soon},
		"sign-in":      {hosttest.Options{StallAt: hosttest.SignIn}, allRequests(), soon},
		"channel":      {hosttest.Options{StallAt: hosttest.ChannelOpen}, allRequests(), soon},
		"request":      {hosttest.Options{StallAt: hosttest.Request}, allRequests(), soon},
		"login shell":  {hosttest.Options{StallAt: hosttest.Login}, allRequests(), soon},
		"SFTP's start": {hosttest.Options{StallAt: hosttest.SFTPStart, SFTPOnly: true}, fileRequests(), late},
		"SFTP's read":  {hosttest.Options{StallAt: hosttest.SFTPRead, SFTPOnly: true}, fileRequests()[:2], late},
		"a dead disk":  {hosttest.Options{StallAt: hosttest.Exit, Env: replacing(t, "kill -KILL 0", "stat", "cat", "head", "mv", "rm")}, fileRequests(), late},
	}, func(t *testing.T, s stall) {
		t.Helper()
		synctest.Test(t, func(t *testing.T) {
			s.options.InMemory = true
			run, _ := against(t, s.options)
			endClearly(t.Context(), t, run, s.requests, s.within)
			require.NoError(t, run.Close())
			assert.Len(t, logOf(t, run.Dir(), "web"), len(s.requests))
		})
	})
}

// capHeap returns a context that ends, and fails the test, if the heap passes heapCap.
func capHeap(t *testing.T) context.Context {
	t.Helper()
	runtime.GC()
	ctx, cancel := context.WithCancel(t.Context())
	var watcher sync.WaitGroup
	t.Cleanup(watcher.Wait)
	watcher.Go(func() {
		defer cancel()
		heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		for tick := time.Tick(10 * time.Millisecond); ctx.Err() == nil; <-tick {
			if metrics.Read(heap); heap[0].Value.Uint64() > heapCap {
				t.Errorf("the heap has passed %d MiB", heapCap>>20)
				return
			}
		}
	})
	return ctx
}

func TestAServerThatFloods(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	type flood struct {
		options  hosttest.Options
		requests []request
	}
	ctx, files := capHeap(t), fileRequests()
	few := []request{
		{"host_shell_open", nil}, {"host_run", args{"command": "true"}}, files[0], files[2],
		{"host_run", args{"command": "true", "detach": true}}, {"host_output", args{"output_id": "job-abcd2345"}},
	}
	together(t, map[string]flood{
		"at the login":     {hosttest.Options{ForcedCommand: "exec yes"}, few},
		"with no line end": {hosttest.Options{ForcedCommand: "exec cat /dev/zero >&2"}, few},
		"as a file":        {hosttest.Options{Env: replacing(t, "exec yes", "cat", "head")}, files[:2]},
		"as a listing":     {hosttest.Options{Env: replacing(t, "exec yes '81a4 1 1 ./x/'", "find")}, files[3:4]},
		"as complaints":    {hosttest.Options{Env: replacing(t, "exec yes >&2", "head")}, files[:1]},
	}, func(t *testing.T, f flood) {
		t.Helper()
		run, _ := against(t, f.options)
		endClearly(ctx, t, run, f.requests, patience)
	})
}

func TestAServerThatLiesAboutFiles(t *testing.T) {
	t.Parallel()
	size := func(size int64) func(int64) int64 { return func(int64) int64 { return size } }
	ctx, whole := capHeap(t), "first\n"+padding(600<<10)
	together(t, map[string]hosttest.Options{
		"short reads":     {SFTPOnly: true, ShortReads: true},
		"no size":         {SFTPOnly: true, FalseSize: size(0)},
		"too small":       {SFTPOnly: true, FalseSize: size(40_000), ShortReads: true},
		"too large":       {SFTPOnly: true, FalseSize: size(1 << 30)},
		"the largest":     {SFTPOnly: true, FalseSize: size(math.MaxInt64)},
		"a negative size": {SFTPOnly: true, FalseSize: size(-1)},
	}, func(t *testing.T, options hosttest.Options) {
		t.Helper()
		run, server := against(t, options)
		path := filepath.Join(server.Dir(), "big")
		writeFile(t, path, whole)
		holds := func(path, want string) {
			got, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.Equal(t, sha256.Sum256([]byte(want)), sha256.Sum256(got), "%s has %d bytes of %d", path, len(got), len(want))
		}
		assert.Equal(t, whole[500<<10:][:maxText], succeed(t, run, "host_read", args{"path": "big", "offset": 500 << 10}).Content)
		require.NoError(t, call(ctx, run, "host_get", args{"remote": "big", "local": "got"}).err)
		holds(filepath.Join(run.Tools().Scratch(), "got"), whole)
		// A write may be refused, as the server cannot show that it arrived, but never torn.
		if r := call(ctx, run, "host_edit", args{"path": "big", "old": "first", "new": "last"}); r.err == nil {
			holds(path, "last"+whole[len("first"):])
		} else {
			t.Log(r.err)
			holds(path, whole)
		}
	})
}

func TestHostileTextStaysText(t *testing.T) {
	t.Parallel()
	long := strings.Repeat(hostile, 2000)
	together(t, map[string]hosttest.Options{
		"from the agent alone": {},
		"banner":               {Banner: long},
		"version":              {Version: "x\x1b[2J\u009b"},
		"prompt":               {Prompts: []string{long}},
		"false names":          {SFTPOnly: true, FalseNames: []string{hostile, "../" + hostile}},
		"complaint":            {Env: replacing(t, `printf '\033[2J\r{"seq":99}\n' >&2; exit 1`, "stat", "cat", "head", "mv", "rm", "find")},
		"greeting":             {ForcedCommand: `printf '\033[2J\r{"seq":99}\033[2J'`},
	}, func(t *testing.T, options hosttest.Options) {
		t.Helper()
		run, server := against(t, options)
		writeFile(t, filepath.Join(server.Dir(), "d", hostile), hostile)
		requests := append([]request{
			{"host_get", args{"remote": "d", "local": "folder"}},
			{"host_run", args{"command": "cat d/*", "cwd": hostile, "intent": hostile}},
			{"host_read", args{"path": "d/" + hostile + "/x"}},
			{hostile, nil},
		}, allRequests()...)
		made := len(requests)
		for _, q := range requests {
			r := call(t.Context(), run, q.tool, q.args)
			if r.err != nil {
				assertHarmless(t, q.tool, strings.ReplaceAll(r.err.Error(), "\n", "\x00"))
				assert.Less(t, len(r.failure.Message), 5<<10)
			} else if r.Shell != "" {
				writeFile(t, filepath.Join(server.Dir(), "evil"), hostile+"\n> rm forged\n")
				succeed(t, run, "host_shell_send", args{"shell": r.Shell, "text": "/bin/cat evil; exit #" + hostile + "\n", "wait_seconds": 1})
				made++
			}
		}
		require.NoError(t, run.Close())

		assert.Len(t, logOf(t, run.Dir(), "web"), made)
		var page strings.Builder
		require.NoError(t, receipt.Show(&page, run.Dir()))
		assertHarmless(t, "the shown receipt", page.String())
		left := os.DirFS(filepath.Join(run.Dir(), "receipts"))
		names, err := fs.Glob(left, "*")
		require.NoError(t, err)
		for _, name := range names {
			data, err := fs.ReadFile(left, name)
			require.NoError(t, err)
			assertHarmless(t, name, string(data))
		}
	})
}

func assertHarmless(t *testing.T, what, text string) {
	t.Helper()
	obeyed := strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !strconv.IsPrint(r) })
	assert.False(t, obeyed, "%s can drive a terminal: %.2000q", what, text)
	assert.NotContains(t, text, "\n{\"seq\":99", what)
}
