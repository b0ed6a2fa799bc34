//go:build unix

package main

import (
	"bufio"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/receipt"
)

// atTerminal starts hostlink on a real terminal.
func (s *stage) atTerminal(args ...string) *dialogue {
	s.t.Helper()
	cmd := s.command(args...)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 120})
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = terminal.Close() })
	return &dialogue{t: s.t, cmd: cmd, in: terminal, out: terminal}
}

func (d *dialogue) answer(prompt, reply string) {
	d.t.Helper()
	d.expect(prompt)
	d.send(reply + "\r")
}

// useSecretService gives the stage a GNOME Keyring on a session bus of its own.
func (s *stage) useSecretService() {
	s.t.Helper()
	for _, program := range []string{"dbus-run-session", "gnome-keyring-daemon", "dbus-send"} {
		if _, err := exec.LookPath(program); err != nil {
			s.t.Skip("needs", program)
		}
	}
	s.env = append(s.env, "XDG_RUNTIME_DIR="+s.path("home"), "TEST_OWN_BUS=1")
	bus := exec.Command("dbus-run-session", "--", "sh", "-c", `
		printf unlock | gnome-keyring-daemon --foreground --unlock --components=secrets >/dev/null &
		echo "$DBUS_SESSION_BUS_ADDRESS"; cat; kill $!; wait`)
	bus.Env = s.env
	hold, err := bus.StdinPipe()
	require.NoError(s.t, err)
	out, err := bus.StdoutPipe()
	require.NoError(s.t, err)
	require.NoError(s.t, bus.Start())
	s.t.Cleanup(func() { _, _ = hold.Close(), bus.Wait() })
	address, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(s.t, err)
	s.env = append(s.env, "DBUS_SESSION_BUS_ADDRESS="+strings.TrimSpace(address))
	require.Eventually(s.t, func() bool {
		owned := exec.Command("dbus-send", "--session", "--print-reply", "--dest=org.freedesktop.DBus", "/",
			"org.freedesktop.DBus.GetNameOwner", "string:org.freedesktop.secrets")
		owned.Env = s.env
		return owned.Run() == nil
	}, patience, 20*time.Millisecond)
}

func (s *stage) receipt() receipt.Receipt {
	s.t.Helper()
	verified, err := receipt.Verify(s.path("run"), nil)
	require.NoError(s.t, err)
	return verified
}

func TestFromPromptsToASchedule(t *testing.T) {
	t.Parallel()
	for name, keychain := range map[string]func(*stage){"stand-in keychain": func(*stage) {}, "GNOME Keyring": (*stage).useSecretService} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newStage(t, t.TempDir())
			keychain(s)
			box := s.servers["box"]
			password := box.SignIn().Password.Reveal()
			call := []string{"host_run", `{"command": "echo ran-$((6*7))"}`}
			run := func(flags ...string) *dialogue {
				return s.atTerminal(append(append([]string{"call", "--run-dir", "run"}, flags...), call...)...)
			}

			first := run()
			first.answer(`Which server`, "tester@box.test")
			first.answer(regexp.QuoteMeta(box.Config().HostKeys.Pin)+`(?s).*Accept\? `, "yes")
			first.answer(`(?s)How do you sign in.*> `, "password")
			first.answer(`Password for tester@box.test`, password)
			first.answer(`Sudo password`, "")
			first.answer(`Save this sign-in`, "yes")
			first.expect(`ran-42`)
			assert.NotContains(t, first.ends(0), password)
			assert.Equal(t, 2, box.Counts().Connections, "one to show the host key, and the link")
			assert.Equal(t, "person", s.receipt().Hosts[0].HostKey.AcceptedIn)

			second := run()
			second.answer(`1\) tester@box.test`, "1")
			second.answer(`> \[saved\]`, "")
			second.expect(`ran-42`)
			second.ends(0)
			assert.Equal(t, "keychain", s.receipt().Hosts[0].SignIn.Source)
			assert.Equal(t, "own_list", s.receipt().Hosts[0].HostKey.AcceptedIn)

			s.atTerminal("schedule", "create", "nightly", "--intake", "tester@box.test").ends(0)
			assert.Contains(t, run("--schedule", "nightly").ends(0), "ran-42")

			require.NoError(t, box.ChangeHostKeys())
			sent := box.Counts().SignIns
			refused := run("--schedule", "nightly").ends(1)
			assert.Contains(t, refused, "hostlink: host_key_changed: ")
			assert.NotContains(t, refused, "Accept?")
			assert.Equal(t, sent, box.Counts().SignIns)
		})
	}
}

func TestMCPAsksNothingAtATerminal(t *testing.T) {
	t.Parallel()
	s := newStage(t, t.TempDir())
	out := s.atTerminal("mcp", "--intake", "tester@box.test", "--host-password", "BOX_PW", "--ask", "all").ends(1)
	assert.Contains(t, out, "hostlink: host_key_unknown: ")
}

func TestApprovalAtTheTerminal(t *testing.T) {
	t.Parallel()
	s := newStage(t, t.TempDir())
	d := s.atTerminal(s.onBox("run", "--ask", "write", "--", "sh", "-c", `
		test -t 0 || echo no input
		(: </dev/tty) 2>/dev/null || echo no terminal
		agent host_run '{"command": "touch allowed"}'
		agent host_run '{"command": "touch denied"}'`)...)
	d.expect(`no input\s+no terminal`)
	d.answer(`(?s)touch allowed.*Allow this call`, "y")
	d.answer(`(?s)touch denied.*Allow this call`, "n")
	d.expect(`approval_denied`)
	d.ends(0)
	assert.FileExists(t, s.servers["box"].Dir()+"/allowed")
	assert.NoFileExists(t, s.servers["box"].Dir()+"/denied")
}

func TestCtrlCReachesTheAgentAndKeepsItsTools(t *testing.T) {
	t.Parallel()
	s := newStage(t, t.TempDir())
	d := s.atTerminal(s.onBox("run", "--", "sh", "-c", `trap 'agent host_list {}; exit 5' INT; echo ready; while :; do sleep 0.05; done`)...)
	d.expect(`ready`)
	d.send("\x03")
	d.expect(`"id":"server"`)
	d.ends(5)
	assert.Equal(t, receipt.Complete, s.receipt().State)
}

func TestCtrlCAtAPromptEndsTheRun(t *testing.T) {
	t.Parallel()
	d := newStage(t, t.TempDir()).atTerminal("call", "host_list")
	d.expect(`Which server`)
	d.send("\x03")
	assert.Contains(t, d.ends(1), "hostlink: cancelled: ")
}

func TestProgressBar(t *testing.T) {
	t.Parallel()
	s := newStage(t, t.TempDir())
	require.NoError(t, os.WriteFile(s.path("big"), make([]byte, 3<<20), 0o600))
	out := s.atTerminal(s.onBox("put", "big", "big")...).ends(0)
	assert.Contains(t, out, "100% |")
	assert.Contains(t, out, "Copied 1 file, 3145728 bytes.")
}

func TestExecAtATerminalConnectsOnce(t *testing.T) {
	t.Parallel()
	s := newStage(t, t.TempDir())
	box := s.servers["box"]
	require.NoError(t, os.Rename(s.path("box.key"), s.path("home/.ssh/id_ed25519")))
	d := s.atTerminal("exec", "--intake", "tester@box.test", "--host-fingerprint", box.Config().HostKeys.Pin, "read word; echo heard $word")
	d.send("ping\r")
	assert.Contains(t, d.ends(0), "heard ping")
	assert.Equal(t, 1, box.Counts().Connections)
}
