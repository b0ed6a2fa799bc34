//go:build unix

package targethost_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/internal/dev/testkit"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

// router connects to a server that knows one command, and answers any other with
// complaint and status.
func router(t *testing.T, complaint string, status int) (*targethost.Link, *hosttest.Server) {
	t.Helper()
	server := serve(t, hosttest.Options{
		Shell: loginShell(t, `case $2 in "show version") echo 15.2;; *) echo "$COMPLAINT"; exit $STATUS;; esac`),
		Env:   []string{"COMPLAINT=" + complaint, "STATUS=" + strconv.Itoa(status)},
	})
	return connect(t, server.Config()), server
}

func TestRawAccountGetsTheLineAsItIs(t *testing.T) {
	_, server := router(t, "% Invalid input", 1)
	config := server.Config()
	config.Shell = targethost.ShellRaw
	link := connect(t, config)
	assert.Equal(t, result{Stdout: "15.2\n"}, run(t, link, targethost.Command{Line: "show version"}))
	_, err := link.Run(t.Context(), targethost.Command{Line: "show version", Dir: "/"})
	require.ErrorIs(t, err, targethost.ErrUnsupported)
	assert.Equal(t, 1, server.Counts().Commands)
}

func TestAccountForFilesIsSentNoCommand(t *testing.T) {
	server := serve(t, hosttest.Options{})
	config := server.Config()
	config.Shell = targethost.ShellSFTP
	_, err := connect(t, config).Run(t.Context(), targethost.Command{Line: "true"})
	require.ErrorIs(t, err, targethost.ErrUnsupported)
	assert.Zero(t, server.Counts().Commands)
}

func TestRouterWorksFromTheSecondCall(t *testing.T) {
	for _, complaint := range []string{"Eh?", "", "% Invalid input", "syntax error"} {
		link, server := router(t, complaint, 1)
		_, err := link.Run(t.Context(), targethost.Command{Line: "show version"})
		require.ErrorContains(t, err, complaint)
		failure, _ := errors.AsType[*hostlink.Error](err)
		remedy, _ := failure.Suggestion()
		assert.Equal(t, hostlink.SetShell, remedy)

		assert.Equal(t, result{Stdout: "15.2\n"}, run(t, link, targethost.Command{Line: "show version"}))
		posix, err := link.HasPOSIXShell(t.Context())
		require.NoError(t, err)
		assert.False(t, posix)
		assert.Equal(t, 2, server.Counts().Commands)
	}
}

func TestFirstLoginThatFailsDoesNotMakeARouter(t *testing.T) {
	for status, next := range map[string]targethost.Command{"1": {Line: "true", Dir: "/"}, "254": {Line: "true"}} {
		server := serve(t, hosttest.Options{Shell: loginShell(t, `[ -e mended ] && exec sh "$@"; touch mended; echo busy; exit `+status)})
		link := connect(t, server.Config())
		_, err := link.Run(t.Context(), targethost.Command{Line: "true"})
		require.ErrorContains(t, err, "busy")
		run(t, link, next)
		assert.Equal(t, "wrapped\n", run(t, link, targethost.Command{Line: "echo ${_hl_tag:+wrapped}"}).Stdout, status)
	}
}

func TestCommandWhoseOutputIsHiddenIsNotRunAgain(t *testing.T) {
	server := serve(t, hosttest.Options{Shell: loginShell(t, `exec sh "$@" >/dev/null 2>&1`)})
	_, err := connect(t, server.Config()).Run(t.Context(), targethost.Command{Line: "echo x >>log"})
	require.ErrorContains(t, err, "start-up files")
	log, err := os.ReadFile(filepath.Join(server.Dir(), "log"))
	require.NoError(t, err)
	assert.Equal(t, "x\n", string(log))
}

func TestRawLineReachesAForcedCommand(t *testing.T) {
	server := serve(t, hosttest.Options{ForcedCommand: `echo "$SSH_ORIGINAL_COMMAND"; cat; exit 5`})
	got := run(t, connect(t, server.Config()), targethost.Command{Line: "it's", Raw: true, Stdin: strings.NewReader("in")})
	assert.Equal(t, result{Status: 5, Stdout: "it's\nin"}, got)
}

func TestNoCallRunsAForcedCommandTwice(t *testing.T) {
	for _, says := range []string{
		"echo deployed", `echo "asked for $SSH_ORIGINAL_COMMAND"`, "echo 'backup: file not found' >&2; exit 1",
		"echo 'deploy: line 9: notify: command not found' >&2; exit 127", "echo '100% done'",
		"echo 'syntax error'; exit 2", "echo '   ^'", "echo '% Invalid input'", "true", "false",
	} {
		for _, name := range []string{"run", "sudo", "posix", "file"} {
			server := serve(t, hosttest.Options{ForcedCommand: "echo >>log; " + says})
			link := connect(t, server.Config())
			all := calls(link)
			all["file"] = func(ctx context.Context) error { return testkit.ErrorOf(link.Files().Stat(ctx, "f")) }
			runs := func() int {
				log, err := os.ReadFile(filepath.Join(server.Dir(), "log"))
				require.NoError(t, err)
				return len(log)
			}
			require.Error(t, all[name](t.Context()), "%s: %s", name, says)
			require.Equal(t, 1, runs(), "%s: %s", name, says)
			_ = all[name](t.Context()) // only a plain line can succeed
			assert.LessOrEqual(t, runs(), 2, "%s again: %s", name, says)
		}
	}
}

func TestAccountWithNoShellGetsFilesAtTheFirstCall(t *testing.T) {
	for _, complaint := range []string{"", "This account is currently not available.", "Allowed commands: scp sftp"} {
		link, _ := router(t, complaint, 1)
		_, err := link.Files().Write(t.Context(), "f", strings.NewReader("x"), hostfs.WriteOptions{})
		require.NoError(t, err, complaint)
	}
}

func TestFirstWriteDoesNotWaitForAProgramThatReads(t *testing.T) {
	server := serve(t, hosttest.Options{Shell: loginShell(t, "exec cat")}) // as a forced sftp-server does
	_, err := connect(t, server.Config()).Files().Write(t.Context(), "f", strings.NewReader("x"), hostfs.WriteOptions{})
	require.NoError(t, err)
	assert.FileExists(t, filepath.Join(server.Dir(), "f"))
}

func TestEndlessGreetingIsRefused(t *testing.T) {
	link := connect(t, serve(t, hosttest.Options{Shell: loginShell(t, "exec cat /dev/zero")}).Config())
	_, err := link.Run(t.Context(), targethost.Command{Line: "true"})
	require.ErrorIs(t, err, targethost.ErrTooLarge)
}

func TestRestrictedBashGetsTheLineAsItIs(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("needs bash")
	}
	server := serve(t, hosttest.Options{Shell: loginShell(t, "exec "+bash+` --norc -r "$@"`), Env: []string{"PATH=" + t.TempDir()}})
	config := server.Config()
	_, err = connect(t, config).Run(t.Context(), targethost.Command{Line: "echo x"})
	require.ErrorContains(t, err, "restricted")
	config.Shell = targethost.ShellRaw
	assert.Equal(t, result{Stdout: "x\n"}, run(t, connect(t, config), targethost.Command{Line: "echo x"}))
}
