package intake_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/intake/internal/keychain"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

// These tests need a process of their own: a session bus belongs to the whole process.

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
		_, err := keychain.System{Timeout: c.limit}.Get(t.Context(), "admin@box:22")
		require.ErrorIs(t, err, intake.ErrKeychainUnavailable)
		require.ErrorContains(t, err, c.says)
		require.NotErrorIs(t, err, intake.ErrNotFound)
	}
}

func TestNoSessionBusIsLaunched(t *testing.T) {
	if !inChild() {
		passes(t, child(t))
		return
	}
	if _, err := os.Stat(fmt.Sprintf("/run/user/%d", os.Getuid())); err == nil {
		t.Setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path="+t.TempDir()) // which keeps us from this user's own
	}
	bin := t.TempDir()
	require.NoError(t, os.WriteFile(bin+"/dbus-launch", []byte("#!/bin/sh\n: >\"$0.ran\"\n"), 0o700))
	t.Setenv("PATH", bin)
	_, err := keychain.System{}.Get(t.Context(), "admin@box:22")
	require.ErrorIs(t, err, intake.ErrKeychainUnavailable)
	assert.NoFileExists(t, bin+"/dbus-launch.ran")
}
