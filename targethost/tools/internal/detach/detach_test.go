//go:build linux

package detach_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/detach"
)

type sink struct {
	bytes.Buffer
	skipped int64
}

func (s *sink) Skip(size int64) error { s.skipped += size; return nil }

// A job is one that a test has started, as a later link sees it.
type job struct {
	*detach.Follower
	t              *testing.T
	id             detach.ID
	stdout, stderr sink
}

func connect(t *testing.T, config targethost.Config) *targethost.Link {
	t.Helper()
	link, err := targethost.Connect(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { _ = link.Close() })
	return link
}

// start starts a job over a link of its own, which it closes.
func start(t *testing.T, config targethost.Config, user string, command targethost.Command, limit time.Duration) *job {
	t.Helper()
	j := &job{t: t, id: detach.NewID(user)}
	first := connect(t, config)
	require.NoError(t, detach.Start(t.Context(), first, j.id, command, limit))
	require.NoError(t, first.Close())
	j.Follower = detach.NewFollower(connect(t, config), j.id, &j.stdout, &j.stderr)
	return j
}

func startLine(t *testing.T, server *hosttest.Server, line string) *job {
	t.Helper()
	return start(t, server.Config(), "", targethost.Command{Line: line}, time.Minute)
}

func (j *job) follow(mode detach.Mode) (last detach.State) {
	j.t.Helper()
	assert.NoError(j.t, j.Follow(j.t.Context(), mode, func(state detach.State) { last = state }))
	return last
}

// awaitLines returns the first count lines of a running job.
func (j *job) awaitLines(count int) []string {
	j.t.Helper()
	ctx, cancel := context.WithTimeout(j.t.Context(), time.Minute)
	defer cancel()
	require.ErrorIs(j.t, j.Follow(ctx, detach.Wait, func(detach.State) {
		if strings.Count(j.stdout.String(), "\n") >= count {
			cancel()
		}
	}), context.Canceled, j.stderr.String())
	return strings.Split(j.stdout.String(), "\n")[:count]
}

func store(server *hosttest.Server) string {
	return filepath.Join(server.Dir(), ".local/state/hostlink/jobs")
}

func alive(pid string) bool {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	return err == nil && !bytes.Contains(stat, []byte(") Z"))
}

func TestAJobOutlivesItsLink(t *testing.T) {
	t.Parallel()
	server := hosttest.Serve(t, hosttest.Options{})
	require.NoError(t, os.Mkdir(filepath.Join(server.Dir(), "app"), 0o700))
	j := start(t, server.Config(), "", targethost.Command{
		Line: `cat; until [ -e go ]; do /bin/sleep 0.02; done; echo "$job $HOME ${PWD##*/}" >&2; printf '\0\377'; exit 3`,
		Dir:  "app", Env: map[string]string{"job": "it's\nhere", "HOME": "/x"}, Stdin: strings.NewReader("in\n"),
	}, time.Minute)
	assert.Equal(t, []string{"in"}, j.awaitLines(1))
	assert.Equal(t, detach.State{Phase: detach.Running}, j.follow(detach.Once))

	require.NoError(t, os.WriteFile(filepath.Join(server.Dir(), "app/go"), nil, 0o600))
	var followers sync.WaitGroup
	for range 3 {
		followers.Go(func() { assert.Equal(t, detach.State{Phase: detach.Exited, Status: 3}, j.follow(detach.Wait)) })
	}
	followers.Wait()
	assert.Equal(t, "in\n\x00\xff", j.stdout.String())
	assert.Equal(t, "it's\nhere /x app\n", j.stderr.String())

	files, err := filepath.Glob(filepath.Join(store(server), j.id.String(), "*"))
	require.NoError(t, err)
	for _, path := range append(files, store(server)) {
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Zero(t, info.Mode().Perm()&0o077, path)
		assert.NotContains(t, []string{"line", "stdin", "input"}, info.Name())
	}
}

func TestAJobSeesWhatAnyCommandSees(t *testing.T) {
	t.Parallel()
	server := hosttest.Serve(t, hosttest.Options{})
	const line = `umask; grep SigIgn /proc/self/status; ls /proc/self/fd; env | cut -d= -f1 | sort; no-such-program`
	var stdout, stderr bytes.Buffer
	status, err := connect(t, server.Config()).Run(t.Context(),
		targethost.Command{Line: line, Stdout: &stdout, Stderr: &stderr})
	require.NoError(t, err)
	j := startLine(t, server, line)
	assert.Equal(t, detach.State{Phase: detach.Exited, Status: status}, j.follow(detach.Wait))
	assert.Equal(t, stdout.String(), j.stdout.String())
	assert.Equal(t, stderr.String(), j.stderr.String())
}

func TestNoArgumentListHoldsTheLineOrTheScripts(t *testing.T) {
	t.Parallel()
	j := startLine(t, hosttest.Serve(t, hosttest.Options{}), `
		read -r _ _ _ _ _ session _ </proc/$$/stat
		for stat in $(grep -ls ") . [0-9]* [0-9]* $session " /proc/[0-9]*/stat); do
			tr '\0' ' ' 2>/dev/null <${stat%stat}cmdline; echo
		done`)
	j.follow(detach.Wait)
	assert.Contains(t, j.stdout.String(), "sh -s hostlink")
	assert.NotContains(t, j.stdout.String(), "session")
	for line := range strings.Lines(j.stdout.String()) {
		assert.Less(t, len(line), 60, line)
	}
}

func TestStopEndsAllThatTheJobStarted(t *testing.T) {
	t.Parallel()
	j := startLine(t, hosttest.Serve(t, hosttest.Options{}), `
		(trap '' TERM; exec sleep 600) >/dev/null 2>&1 & echo $!
		timeout 600 sleep 600 & echo $!
		trap 'echo bye; exit' TERM; echo $$; wait`)
	pids := j.awaitLines(3)
	for range 2 {
		assert.Equal(t, detach.State{Phase: detach.Stopped}, j.follow(detach.Stop))
	}
	assert.True(t, strings.HasSuffix(j.stdout.String(), "bye\n"), j.stdout.String())
	for _, pid := range pids {
		assert.False(t, alive(pid), pid)
	}
}

func TestAJobTimesOutWithNobodyWatching(t *testing.T) {
	t.Parallel()
	server := hosttest.Serve(t, hosttest.Options{})
	j := start(t, server.Config(), "", targethost.Command{Line: "sleep 600"}, time.Millisecond)
	assert.Equal(t, detach.State{Phase: detach.TimedOut}, j.follow(detach.Wait))
}

func TestAJobMaySignalItsOwnGroup(t *testing.T) {
	t.Parallel()
	j := startLine(t, hosttest.Serve(t, hosttest.Options{}), "echo before; kill 0")
	assert.Equal(t, detach.State{Phase: detach.Exited, Status: 143}, j.follow(detach.Wait))
	assert.Equal(t, "before\n", j.stdout.String())
	assert.Empty(t, j.stderr.String())
}

func TestAChildLivesOnUntilAStop(t *testing.T) {
	t.Parallel()
	j := startLine(t, hosttest.Serve(t, hosttest.Options{}), "sleep 600 & printf $!")
	assert.Equal(t, detach.State{Phase: detach.Exited, ChildLeft: true}, j.follow(detach.Wait))
	assert.True(t, alive(j.stdout.String()))
	assert.Equal(t, detach.State{Phase: detach.Exited}, j.follow(detach.Stop))
	assert.False(t, alive(j.stdout.String()))
}

func TestAStopSparesAProcessThatTookTheJobsID(t *testing.T) {
	t.Parallel()
	server := hosttest.Serve(t, hosttest.Options{})
	j := startLine(t, server, "kill -KILL 0")
	assert.Equal(t, detach.State{Phase: detach.Lost}, j.follow(detach.Wait))

	other := exec.CommandContext(t.Context(), "sleep", "600")
	other.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	require.NoError(t, other.Start())
	t.Cleanup(func() { _ = other.Wait() })
	pid := strconv.Itoa(other.Process.Pid)
	require.NoError(t, os.WriteFile(filepath.Join(store(server), j.id.String(), "pid"), []byte(pid+"\n"), 0o600))
	assert.Equal(t, detach.State{Phase: detach.Lost}, j.follow(detach.Stop))
	assert.True(t, alive(pid))
}

func TestOnlyTheEndOfLongOutputIsKept(t *testing.T) {
	t.Parallel()
	const size = 30 << 20
	server := hosttest.Serve(t, hosttest.Options{})
	j := startLine(t, server, fmt.Sprintf("yes 0123456 | head -c %d; touch printed", size))
	_, err := connect(t, server.Config()).Run(t.Context(),
		targethost.Command{Line: "until [ -e printed ]; do sleep 0.05; done"})
	require.NoError(t, err)
	j.follow(detach.Wait)
	assert.EqualValues(t, size, j.stdout.skipped+int64(j.stdout.Len()))
	assert.InDelta(t, 8<<20, j.stdout.Len(), 4<<20)
	assert.True(t, strings.HasSuffix(strings.Repeat("0123456\n", 2<<20), j.stdout.String()))
}

func TestOldJobsAreClearedAtAStart(t *testing.T) {
	t.Parallel()
	server := hosttest.Serve(t, hosttest.Options{})
	old, running, recent := startLine(t, server, "true"), startLine(t, server, "sleep 600"), startLine(t, server, "false")
	old.follow(detach.Wait)
	recent.follow(detach.Wait)
	for _, j := range []*job{old, running} {
		then := time.Now().AddDate(0, 0, -8)
		require.NoError(t, os.Chtimes(filepath.Join(store(server), j.id.String()), then, then))
	}
	newest := startLine(t, server, "true")
	newest.follow(detach.Wait)
	jobs, err := detach.List(t.Context(), connect(t, server.Config()), "")
	require.NoError(t, err)
	assert.Equal(t, []detach.Summary{
		{ID: newest.id, State: detach.State{Phase: detach.Exited}},
		{ID: recent.id, State: detach.State{Phase: detach.Exited, Status: 1}},
		{ID: running.id, State: detach.State{Phase: detach.Running}},
	}, jobs)
	require.ErrorIs(t, old.Follow(t.Context(), detach.Once, func(detach.State) {}), fault.NotFound)
}

func TestParseID(t *testing.T) {
	t.Parallel()
	for _, user := range []string{"", "root", "ann@example.com"} {
		id := detach.NewID(user)
		parsed, ok := detach.ParseID(id.String())
		assert.True(t, ok)
		assert.Equal(t, id, parsed)
	}
	for _, text := range []string{"", "out-1", "job-../../ab", "job-abcdefgh@", "job-abcdefgh\n", "job-abcdefgh;id"} {
		_, ok := detach.ParseID(text)
		assert.False(t, ok, text)
	}
}
