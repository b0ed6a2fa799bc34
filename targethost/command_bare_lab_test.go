//go:build lab

package targethost_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

// A bareServer lacks what a wrapper would like to have. Like Dropbear, it does
// not make a command the leader of a group.
type bareServer struct {
	sh     string
	tools  []string // besides sh, sleep and cat
	noProc bool     // hiding it takes root, as the lab does
}

func (b bareServer) start(t *testing.T) (*targethost.Link, *hosttest.Server) {
	t.Helper()
	bin, programs := t.TempDir(), map[string]string{"sh": b.sh, "sleep": "sleep", "cat": "cat"}
	for _, tool := range b.tools {
		programs[tool] = tool
	}
	for name, program := range programs {
		path, err := exec.LookPath(program)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(path, filepath.Join(bin, name)))
	}
	shell := "PATH=" + bin + `; sh "$@"; exit`
	if b.noProc {
		shell = `exec unshare --mount sh -c 'mount -t tmpfs none /proc; ` + shell + `' sh "$@"`
	}
	server := serve(t, hosttest.Options{Shell: loginShell(t, shell), NoSignals: true})
	return connect(t, server.Config()), server
}

func isRunning(line string) bool { return exec.Command("pgrep", "-fx", line).Run() == nil }

func TestLabBareServers(t *testing.T) {
	for _, bare := range []bareServer{
		{sh: "dash"},
		{sh: "busybox"},
		{sh: "bash"},
		{sh: "dash", tools: []string{"bash"}},
		{sh: "dash", tools: []string{"setsid"}, noProc: true},
		{sh: "bash", noProc: true}, // like macOS
	} {
		t.Run(fmt.Sprint(bare), func(t *testing.T) {
			t.Parallel()
			link, server := bare.start(t)
			got := run(t, link, targethost.Command{
				Line: `read -r x; echo "$x $V $PWD"; exit 3`, Dir: "/", Env: map[string]string{"V": "a\nb"}, Stdin: strings.NewReader("in\n"),
			})
			assert.Equal(t, result{Status: 3, Stdout: "in a\nb /\n"}, got)

			sleep := sleeper()
			ctx, cancel := context.WithCancel(t.Context())
			line := fmt.Sprintf("trap 'sleep .1; echo bye; exit' TERM; (trap '' TERM; echo ready; %s; :) & wait", sleep)
			process, lines := start(ctx, t, link, targethost.Command{Line: line})
			lines()
			cancel()
			_, err := process.Wait()
			require.ErrorIs(t, err, context.Canceled)
			assert.False(t, isRunning(sleep))

			_, lines = start(t.Context(), t, link, targethost.Command{Line: line, Supervised: true})
			lines()
			require.Eventually(t, func() bool { return isRunning(sleep) }, 20*time.Second, 50*time.Millisecond)
			server.DropConnections()
			require.Eventually(t, func() bool { return !isRunning(sleep) }, 20*time.Second, 50*time.Millisecond)
		})
	}
}

func TestLabStopThatCannotBeSureSaysSo(t *testing.T) {
	link, _ := bareServer{sh: "dash", noProc: true}.start(t)
	ctx, cancel := context.WithCancel(t.Context())
	process, err := link.Start(ctx, targethost.Command{Line: "sleep 60"})
	require.NoError(t, err)
	cancel()
	_, err = process.Wait()
	require.ErrorContains(t, err, "may still be running")
	assert.NotErrorIs(t, err, context.Canceled)
}
