//go:build unix

package hosttest_test

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

func requireExit(t *testing.T, err error) *ssh.ExitError {
	t.Helper()
	var exit *ssh.ExitError
	require.ErrorAs(t, err, &exit)
	return exit
}

// gate makes the FIFO "gate" in the server's home. A command that reads it
// waits until open is called.
func gate(t *testing.T, srv *hosttest.Server) (open func()) {
	t.Helper()
	path := filepath.Join(srv.Dir(), "gate")
	require.NoError(t, exec.Command("mkfifo", path).Run())
	return func() { require.NoError(t, os.WriteFile(path, nil, 0)) }
}

func TestCommandHasExactStreamsAndAStatus(t *testing.T) {
	session := newSession(t, connect(t, start(t, hosttest.Options{})))
	input := bytes.Repeat([]byte("\x00\xff\r\n"), 1<<20)
	var stdout, stderr bytes.Buffer
	session.Stdin, session.Stdout, session.Stderr = bytes.NewReader(input), &stdout, &stderr
	assert.Equal(t, 7, requireExit(t, session.Run("cat; echo oops >&2; exit 7")).ExitStatus())
	assert.True(t, bytes.Equal(input, stdout.Bytes()))
	assert.Equal(t, "oops\n", stderr.String())
}

func TestCommandSeesItsHomeAndNothingOfOurEnvironment(t *testing.T) {
	t.Setenv("OURS", "private")
	srv := start(t, hosttest.Options{Env: []string{"PATH=/only", "EXTRA=1"}})
	out, err := newSession(t, connect(t, srv)).Output(`echo "$PWD $HOME $PATH $EXTRA ${OURS-unset}"`)
	require.NoError(t, err)
	assert.Equal(t, srv.Dir()+" "+srv.Dir()+" /only 1 unset\n", string(out))
}

func TestSignalReachesTheProcessGroup(t *testing.T) {
	session := newSession(t, connect(t, start(t, hosttest.Options{})))
	firstLine(t, session, "(echo ready; exec sleep 1000) & wait")
	require.NoError(t, session.Signal(ssh.SIGTERM))
	assert.Equal(t, "TERM", requireExit(t, session.Wait()).Signal()) // a surviving sleep would hold the channel open
}

func TestSignalsCanBeRefused(t *testing.T) {
	session := newSession(t, connect(t, start(t, hosttest.Options{NoSignals: true})))
	firstLine(t, session, "echo ready; sleep 1000")
	ok, err := session.SendRequest("signal", true, ssh.Marshal(struct{ Name string }{"TERM"}))
	require.NoError(t, err)
	assert.False(t, ok)
}

func TestOutputFollowsTheExitStatus(t *testing.T) {
	srv := start(t, hosttest.Options{})
	open := gate(t, srv)
	channel, requests, err := connect(t, srv).OpenChannel("session", nil)
	require.NoError(t, err)
	_, err = channel.SendRequest("exec", false, ssh.Marshal(struct{ Line string }{"(cat gate; echo late) &"}))
	require.NoError(t, err)
	assert.Equal(t, "exit-status", (<-requests).Type)
	open()
	out, err := io.ReadAll(channel)
	require.NoError(t, err)
	assert.Equal(t, "late\n", string(out))
}

func TestCommandOutlivesItsChannelAndKeepsItsSession(t *testing.T) {
	srv := start(t, hosttest.Options{MaxSessions: 1})
	open := gate(t, srv)
	client := connect(t, srv)
	session := newSession(t, client)
	firstLine(t, session, `trap '' PIPE; while echo on; do :; done; : >broken; cat gate`)
	require.NoError(t, session.Close())
	awaitFile(t, srv, "broken")
	_, err := client.NewSession()
	require.ErrorContains(t, err, "open failed")

	open()
	require.Eventually(t, func() bool { _, err := client.NewSession(); return err == nil }, patience, tick)
}

func TestForcedCommandReplacesTheRequest(t *testing.T) {
	srv := start(t, hosttest.Options{ForcedCommand: `echo "not $SSH_ORIGINAL_COMMAND"`})
	out, err := newSession(t, connect(t, srv)).Output("echo mine")
	require.NoError(t, err)
	assert.Equal(t, "not echo mine\n", string(out))
	assert.Equal(t, hosttest.Counts{Connections: 1, SignIns: 1, Channels: 1, Commands: 1}, srv.Counts())
}

func TestTerminalHasItsSizeModesAndAllOutput(t *testing.T) {
	session := newSession(t, connect(t, start(t, hosttest.Options{})))
	require.NoError(t, session.RequestPty("vt100", 24, 80, ssh.TerminalModes{ssh.ECHO: 0}))
	require.NoError(t, session.WindowChange(30, 100))
	session.Stdin = strings.NewReader("unseen\n")
	out, err := session.Output(`trap '' HUP; read x; echo "$TERM ${#x}"; stty size </dev/tty; sleep 1000 & printf %090000d 0`)
	require.NoError(t, err)
	assert.Equal(t, "vt100 6\r\n30 100\r\n"+strings.Repeat("0", 90000), string(out))
}

func TestShellIsInteractive(t *testing.T) {
	session := newSession(t, connect(t, start(t, hosttest.Options{})))
	require.NoError(t, session.RequestPty("dumb", 24, 80, nil))
	session.Stdin = strings.NewReader("case $- in *i*) exit 3; esac; exit 4\n")
	require.NoError(t, session.Shell())
	assert.Equal(t, 3, requireExit(t, session.Wait()).ExitStatus())
}

func TestClosingATerminalHangsUp(t *testing.T) {
	srv := start(t, hosttest.Options{})
	session := newSession(t, connect(t, srv))
	require.NoError(t, session.RequestPty("dumb", 24, 80, nil))
	firstLine(t, session, `trap ': >hung-up' HUP; sleep 1000 & echo ready; wait`)
	require.NoError(t, session.Close())
	awaitFile(t, srv, "hung-up")
}

func TestCloseLeavesNothing(t *testing.T) {
	commands := []string{"echo $$; exec sleep 1000", "sleep 1000 >/dev/null 2>&1 & echo $!"}
	if runtime.GOOS == "linux" {
		commands = append(commands, `setsid sh -c 'echo $$; exec sleep 1000' &`)
	}
	srv, bystander := start(t, hosttest.Options{}), start(t, hosttest.Options{})
	survivor := newSession(t, connect(t, bystander))
	firstLine(t, survivor, commands[0])
	client := connect(t, srv)
	require.NoError(t, newSession(t, client).Run("mkdir -p locked/in && chmod 0 locked"))

	// Each process holds the FIFO open, so its end shows that all have gone.
	fifo := filepath.Join(t.TempDir(), "alive")
	require.NoError(t, exec.Command("mkfifo", fifo).Run())
	hold, err := os.OpenFile(fifo, os.O_RDWR, 0)
	require.NoError(t, err)
	alive, err := os.Open(fifo)
	require.NoError(t, err)
	defer alive.Close()
	for _, command := range commands {
		firstLine(t, newSession(t, client), "exec 3>'"+fifo+"'; "+command)
	}
	require.NoError(t, hold.Close())

	require.NoError(t, srv.Close())
	_ = alive.SetReadDeadline(time.Now().Add(patience)) // macOS has none on a FIFO
	_, err = io.ReadAll(alive)
	require.NoError(t, err, "a process survived")
	assert.NoDirExists(t, filepath.Dir(srv.Dir()))
	require.NoError(t, survivor.Signal(ssh.SIGTERM))
	assert.Equal(t, "TERM", requireExit(t, survivor.Wait()).Signal())
}
