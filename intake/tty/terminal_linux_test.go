package tty_test

import (
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/intake/tty"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/netpolicy"
)

// A screen is the person's side of a real terminal.
type screen struct {
	t             *testing.T
	master, slave *os.File
	terminal      *tty.Terminal
	shown         string
}

func newScreen(t *testing.T) *screen {
	t.Helper()
	master, slave, err := pty.Open()
	require.NoError(t, err)
	own, err := os.OpenFile(slave.Name(), os.O_RDWR|syscall.O_NOCTTY, 0)
	require.NoError(t, err)
	s := &screen{t: t, master: master, slave: slave, terminal: tty.New(own, own)}
	hangUp := time.AfterFunc(time.Minute, func() { _ = own.Close(); _ = slave.Close() }) // a missing prompt fails the test
	t.Cleanup(func() { hangUp.Stop(); _ = s.terminal.Close(); _ = slave.Close(); _ = master.Close() })
	return s
}

// reply waits for prompt, and types.
func (s *screen) reply(prompt, keys string) {
	s.t.Helper()
	for from := len(s.shown); !strings.Contains(s.shown[from:], prompt); {
		var b [1]byte
		_, err := s.master.Read(b[:])
		require.NoError(s.t, err, "waiting for %q after %q", prompt, s.shown)
		s.shown += string(b[:])
	}
	_, err := io.WriteString(s.master, keys)
	require.NoError(s.t, err)
}

func (s *screen) echoes() bool {
	s.t.Helper()
	state, err := unix.IoctlGetTermios(int(s.slave.Fd()), unix.TCGETS)
	require.NoError(s.t, err)
	return state.Lflag&unix.ECHO != 0
}

// meanwhile starts do, and returns the way to wait for its results.
func meanwhile[T any](do func() (T, error)) func() (T, error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = do()
		done <- err
	}()
	return func() (T, error) { err := <-done; return value, err }
}

func TestAnIntakeAtATerminal(t *testing.T) {
	srv := hosttest.Serve(t, hosttest.Options{})
	s, server, password := newScreen(t), srv.Config().Address.String(), srv.SignIn().Password.Reveal()
	desk := intake.Desk{Home: t.TempDir(), UserHome: t.TempDir(), Prompter: s.terminal, Policy: netpolicy.Policy{Resolver: srv}, Dial: srv.DialContext}

	collected := meanwhile(func() (intake.Answers, error) { return desk.Collect(t.Context(), nil, intake.Flags{}) })
	s.reply("Which server", server+"\r")
	s.reply(srv.Config().HostKeys.Pin, "")
	s.reply("Accept?", "yes\r")
	s.reply("2) password", "2\r")
	s.reply("Password for", password+"\r")
	s.reply("Sudo password", "\r")
	s.reply("[no]", "\r")
	answers, err := collected()
	require.NoError(t, err)
	link, err := targethost.Connect(t.Context(), answers[0].Link)
	require.NoError(t, err)
	require.NoError(t, link.Close())
	assert.NotContains(t, s.shown, password)
}

// A controlling terminal belongs to a whole process, so this test starts itself
// again: without one, and with one.
func TestOpen(t *testing.T) {
	switch os.Getenv("TERMINAL") {
	case "no":
		_, err := tty.Open()
		require.ErrorIs(t, err, tty.ErrUnsupported)
		return
	case "yes":
		terminal, err := tty.Open()
		require.NoError(t, err)
		reply, err := terminal.Ask(t.Context(), intake.Question{Text: "Secret:", Hidden: true})
		require.NoError(t, err)
		require.Equal(t, "typed", reply)
		require.NoError(t, terminal.Close())
		return
	}
	var out strings.Builder
	again := func(terminal string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestOpen$")
		cmd.Env, cmd.Stdout, cmd.SysProcAttr = []string{"TERMINAL=" + terminal}, &out, &syscall.SysProcAttr{Setsid: true}
		return cmd
	}
	require.NoError(t, again("no").Run(), &out)
	cmd := again("yes")
	master, err := pty.Start(cmd)
	require.NoError(t, err)
	defer master.Close()
	(&screen{t: t, master: master}).reply("Secret:", "typed\r")
	require.NoError(t, cmd.Wait(), &out)
	assert.NotContains(t, out.String(), "Secret:", "standard output may be a protocol's")
}

func TestHiddenReply(t *testing.T) {
	s := newScreen(t)
	ask := func(ctx context.Context) func() (string, error) {
		wait := meanwhile(func() (string, error) { return s.terminal.Ask(ctx, intake.Question{Text: "Secret:", Hidden: true}) })
		s.reply("Secret:", "")
		assert.False(t, s.echoes())
		return wait
	}
	for keys, want := range map[string]error{
		"junk\x15 pä\tsé\x7fs\r":         nil,
		"half\x03":                       tty.ErrCancelled,
		"\x04":                           tty.ErrCancelled,
		strings.Repeat("x", 5000) + "\r": tty.ErrTooLarge,
	} {
		wait := ask(t.Context())
		s.reply("", keys)
		reply, err := wait()
		require.ErrorIs(t, err, want)
		if want == nil {
			assert.Equal(t, " pä\tss", reply)
		}
		assert.True(t, s.echoes())
	}

	ctx, cancel := context.WithCancel(t.Context())
	wait := ask(ctx)
	cancel()
	_, err := wait()
	require.ErrorIs(t, err, context.Canceled)
	assert.True(t, s.echoes())
	s.reply("", "for the shell\r")
	line := make([]byte, 64)
	n, err := s.slave.Read(line)
	require.NoError(t, err)
	assert.Equal(t, "for the shell\n", string(line[:n]), "no reader is left behind")
}

func TestQuestionCannotDriveTheTerminal(t *testing.T) {
	s := newScreen(t)
	wait := meanwhile(func() (string, error) {
		return s.terminal.Ask(t.Context(), intake.Question{Text: "a\x1b[2J", Choices: []string{"b\x1b[2J"}, Default: "c\x1b"})
	})
	s.reply(`[c\x1b]`, "9\r")
	reply, err := wait()
	require.NoError(t, err)
	assert.Equal(t, "9", reply)
	assert.NotContains(t, s.shown, "\x1b")
}
