package live_test

import (
	"context"
	"iter"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/live"
)

var restart = approval.Request{Host: "web", Tool: "host_run", Class: approval.Write, Call: `{"command":"restart"}`}

func publish(t *testing.T, registry live.Registry, stop func()) *live.Publication {
	t.Helper()
	run, err := registry.Publish(live.Info{Command: "mcp"}, stop)
	require.NoError(t, err)
	t.Cleanup(run.Close)
	return run
}

// listen returns a function that waits until the runs meet a condition.
func listen(t *testing.T, registry live.Registry, cardURL string) (until func(func([]live.Run) bool) []live.Run) {
	t.Helper()
	listener, err := registry.Listen(cardURL)
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	next, stop := iter.Pull(listener.Watch(ctx))
	t.Cleanup(func() { cancel(); stop(); listener.Close() })
	return func(met func([]live.Run) bool) []live.Run {
		for {
			runs, more := next()
			require.True(t, more, "the runs never came to that")
			if met(runs) {
				return runs
			}
		}
	}
}

func TestAPersonAnswersARunOfAnotherProcess(t *testing.T) {
	for name, home := range map[string]string{
		"a usual home":                    t.TempDir(),
		"a home too long for its sockets": filepath.Join(t.TempDir(), strings.Repeat("long", 40)),
	} {
		t.Run(name, func(t *testing.T) {
			registry := live.In(home)
			publish(t, registry, nil)
			run, until := publish(t, registry, nil), listen(t, registry, "")
			decided := make(chan approval.Decision, 1)
			go func() {
				decision, _ := run.Queue().Approve(t.Context(), restart)
				decided <- decision
			}()
			pending := until(func(runs []live.Run) bool { return len(runs[0].Waiting)+len(runs[1].Waiting) > 0 })[1].Waiting[0]
			assert.Equal(t, restart, pending.Request)

			answer := approval.Answer{Allow: true, By: "me", Covers: approval.SameClass}
			require.ErrorIs(t, registry.Answer(t.Context(), pending.ID, answer), live.ErrBadArguments)
			answer.For = time.Hour
			require.NoError(t, registry.Answer(t.Context(), pending.ID, answer))
			require.ErrorIs(t, registry.Answer(t.Context(), pending.ID, answer), live.ErrNotFound)
			assert.Equal(t, pending.ID, (<-decided).Standing)

			assert.Len(t, registry.Runs(t.Context())[1].Standing, 1)
			require.NoError(t, registry.Withdraw(t.Context(), pending.ID))
			assert.Empty(t, run.Queue().Standing())
		})
	}
}

func TestACallIsDeniedAtOnceUnlessSomeoneListens(t *testing.T) {
	registry := live.In(t.TempDir())
	queue := publish(t, registry, nil).Queue()
	decision, err := queue.Approve(t.Context(), restart)
	require.NoError(t, err)
	assert.False(t, decision.Allowed)
	assert.Contains(t, decision.Reason, "hostlink approvals watch")

	listener, err := registry.Listen("http://127.0.0.1:1/card/")
	require.NoError(t, err)
	assert.True(t, queue.WouldBeHeard())
	assert.Equal(t, "http://127.0.0.1:1/card/abc", registry.CardURL(t.Context(), "abc"))
	listener.Close()
	assert.False(t, queue.WouldBeHeard())
	assert.Empty(t, registry.CardURL(t.Context(), "abc"))
}

func TestASignInsQuestionGetsItsReply(t *testing.T) {
	registry := live.In(t.TempDir())
	queue, question := publish(t, registry, nil).Queue(), approval.Question{Text: "Code:", Hidden: true}
	defer queue.Listen()() // as an MCP client does, which is never asked
	_, err := queue.Ask(t.Context(), question)
	require.ErrorIs(t, err, approval.ErrDenied)

	until, replied := listen(t, registry, ""), make(chan string, 1)
	go func() {
		reply, _ := queue.Ask(t.Context(), question)
		replied <- reply
	}()
	id := until(func(runs []live.Run) bool { return len(runs[0].Questions) > 0 })[0].Questions[0].ID
	require.NoError(t, registry.Reply(t.Context(), id, "123456"))
	assert.Equal(t, "123456", <-replied)
	require.ErrorIs(t, registry.Reply(t.Context(), id, "123456"), live.ErrNotFound)
}

func TestARunIsListedAndStopped(t *testing.T) {
	registry, stopped := live.In(t.TempDir()), make(chan struct{})
	until := listen(t, registry, "")
	run := publish(t, registry, func() { close(stopped) })
	run.Update(live.Info{Command: "mcp", Dir: "/runs/1"})
	id := until(func(runs []live.Run) bool { return len(runs) == 1 && runs[0].Dir == "/runs/1" })[0].ID

	require.ErrorIs(t, registry.Stop(t.Context(), "x/../run-"+id), live.ErrNotFound)
	require.NoError(t, registry.Stop(t.Context(), id))
	<-stopped
	run.Close()
	until(func(runs []live.Run) bool { return len(runs) == 0 })
}

func TestTheFolderIsPrivateAndAKilledRunsSocketIsRemoved(t *testing.T) {
	home, err := os.MkdirTemp("", "live") //nolint:usetesting // its paths are too long for a socket
	require.NoError(t, err)
	defer os.RemoveAll(home)
	dir := filepath.Join(home, "live")
	require.NoError(t, os.Mkdir(dir, 0o755))
	left := filepath.Join(dir, "run-killed")
	socket, err := net.ListenUnix("unix", &net.UnixAddr{Name: left})
	require.NoError(t, err)
	socket.SetUnlinkOnClose(false)
	require.NoError(t, socket.Close())
	require.NoError(t, os.Chtimes(left, time.Time{}, time.Now().Add(-time.Hour)))

	publish(t, live.In(home), nil)
	assert.Len(t, live.In(home).Runs(t.Context()), 1)
	assert.NoFileExists(t, left)
	info, err := os.Stat(dir)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o700), info.Mode().Perm())
}
