package intake_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

// These tests need a process of their own: a session bus and a controlling
// terminal belong to the whole process.

const childVariable = "INTAKE_TEST_CHILD"

func inChild() bool { return os.Getenv(childVariable) != "" }

// child returns the command that runs this test again, in a home of its own,
// behind the words of wrapper.
func child(t *testing.T, wrapper ...string) *exec.Cmd {
	t.Helper()
	home := t.TempDir()
	words := slices.Concat(wrapper, []string{os.Args[0], "-test.v", "-test.run=^" + t.Name() + "$"})
	cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
	cmd.Env = []string{childVariable + "=1", "PATH=" + os.Getenv("PATH"), "HOME=" + home, "XDG_RUNTIME_DIR=" + home, "TMPDIR=" + os.TempDir()}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func passes(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Contains(t, string(out), "--- PASS: "+t.Name())
}

func TestKeyFromAPipeIsNotSaved(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	out, in, err := os.Pipe()
	require.NoError(t, err)
	defer out.Close()
	_, err = in.WriteString(w.key())
	require.NoError(t, errors.Join(err, in.Close()))
	flags := w.flags()
	flags.Key = one(fmt.Sprintf("/dev/fd/%d", out.Fd()))
	_, err = w.desk.SaveSignIns(t.Context(), flags)
	require.ErrorContains(t, err, "not through a pipe")
	assert.Empty(t, w.keychain)
}

func TestRealKeychain(t *testing.T) {
	if !inChild() {
		need(t, "dbus-run-session", "gnome-keyring-daemon", "dbus-send")
		passes(t, child(t, "dbus-run-session", "--"))
		return
	}
	daemon := exec.CommandContext(t.Context(), "gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
	daemon.Stdin = strings.NewReader("the keyring's password")
	require.NoError(t, daemon.Start())
	t.Cleanup(func() { _ = daemon.Wait() })
	require.Eventually(t, func() bool { // asking the service itself would start a second, locked one
		return exec.Command("dbus-send", "--session", "--print-reply", "--dest=org.freedesktop.DBus", "/",
			"org.freedesktop.DBus.GetNameOwner", "string:org.freedesktop.secrets").Run() == nil
	}, 30*time.Second, 20*time.Millisecond)

	w := newWorld(t, hosttest.Options{})
	w.desk.Keychain = nil
	for range 2 { // the second takes the place of the first
		_, err := w.desk.SaveSignIns(t.Context(), w.withPassword())
		require.NoError(t, err)
	}
	assert.Equal(t, "keychain", w.connect(w.collect(w.flags())).Source)
	w.createNightly(w.flags())
	w.connect(w.collect(nightly))

	require.NoError(t, w.desk.RemoveSignIn(t.Context(), w.server))
	_ = w.refusal(nightly, intake.ErrSignInMissing, "no longer in the keychain")
	require.ErrorIs(t, w.desk.RemoveSignIn(t.Context(), w.server), intake.ErrNotFound)
}

func TestKeychainThatIsAbsentOrSilent(t *testing.T) {
	if !inChild() {
		passes(t, child(t))
		return
	}
	for _, c := range []struct {
		socket, says string
		limit        time.Duration
	}{
		{filepath.Join(t.TempDir(), "absent"), "cannot be used", 0},
		{listenUnix(t).Addr().String(), "no answer", 50 * time.Millisecond},
	} {
		t.Setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path="+c.socket)
		_, err := intake.SystemKeychain{Timeout: c.limit}.Get(t.Context(), "admin@box:22")
		require.ErrorIs(t, err, intake.ErrKeychainUnavailable)
		require.ErrorContains(t, err, c.says)
		require.NotErrorIs(t, err, intake.ErrNotFound)
	}
}

func TestNoTerminal(t *testing.T) {
	if !inChild() {
		passes(t, child(t))
		return
	}
	_, err := intake.OpenTerminal()
	require.ErrorIs(t, err, intake.ErrUnsupported)
}

func TestControllingTerminal(t *testing.T) {
	if inChild() {
		terminal, err := intake.OpenTerminal()
		require.NoError(t, err)
		reply, err := terminal.Ask(t.Context(), intake.Question{Text: "Secret:", Hidden: true})
		require.NoError(t, err)
		require.Equal(t, "typed", reply)
		require.NoError(t, terminal.Close())
		return
	}
	var out strings.Builder
	cmd := child(t)
	cmd.Stdout = &out
	master, err := pty.Start(cmd)
	require.NoError(t, err)
	defer master.Close()
	(&screen{t: t, master: master}).reply("Secret:", "typed\r")
	require.NoError(t, cmd.Wait(), out.String())
	assert.NotContains(t, out.String(), "Secret:", "standard output may be a protocol's")
}

func TestHandoffGoesWithAKilledWriter(t *testing.T) {
	if inChild() {
		_, err := intake.WriteHandoff(t.Context(), os.Getenv("HANDOFF"), nil, nil)
		require.NoError(t, err)
		_, _ = os.Stderr.WriteString("written\n")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	dir := filepath.Join(t.TempDir(), "-a 'b' $c")
	cmd := child(t)
	cmd.Env = append(cmd.Env, "HANDOFF="+dir)
	_, err := cmd.StdinPipe()
	require.NoError(t, err)
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	require.True(t, bufio.NewScanner(stderr).Scan())
	require.FileExists(t, filepath.Join(dir, "answers.json"))

	require.NoError(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL))
	require.Error(t, cmd.Wait())
	require.Eventually(t, func() bool { _, err := os.Stat(dir); return os.IsNotExist(err) }, 30*time.Second, 5*time.Millisecond)
}

func TestHandoffBelongsToTheLinksUser(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "handoff")
	handoff, err := intake.WriteHandoff(t.Context(), dir, nil, &intake.Owner{UID: 4711, GID: 4712})
	if os.Getuid() != 0 {
		require.ErrorContains(t, err, "run as root")
		assert.NoDirExists(t, dir)
		return
	}
	require.NoError(t, err)
	defer handoff.Close()
	for path, mode := range map[string]uint32{dir: 0o700, filepath.Join(dir, "answers.json"): 0o600} {
		var stat syscall.Stat_t
		require.NoError(t, syscall.Stat(path, &stat))
		assert.Equal(t, []uint32{4711, 4712, mode}, []uint32{stat.Uid, stat.Gid, stat.Mode & 0o777})
	}
}
