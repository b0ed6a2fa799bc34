package intake_test

import (
	"context"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

// A screen is the person's side of a real terminal.
type screen struct {
	t           *testing.T
	master, tty *os.File
	terminal    *intake.Terminal
	shown       string
}

func newScreen(t *testing.T) *screen {
	t.Helper()
	master, tty, err := pty.Open()
	require.NoError(t, err)
	own, err := os.OpenFile(tty.Name(), os.O_RDWR|syscall.O_NOCTTY, 0)
	require.NoError(t, err)
	s := &screen{t: t, master: master, tty: tty, terminal: intake.NewTerminal(own, own)}
	hangUp := time.AfterFunc(time.Minute, func() { _ = own.Close(); _ = tty.Close() }) // a missing prompt fails the test
	t.Cleanup(func() { hangUp.Stop(); _ = s.terminal.Close(); _ = tty.Close(); _ = master.Close() })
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
	state, err := unix.IoctlGetTermios(int(s.tty.Fd()), unix.TCGETS)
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

func TestRunsAtATerminal(t *testing.T) {
	w, s := newWorld(t, hosttest.Options{}), newScreen(t)
	w.desk.Prompter = s.terminal
	collect := func() (intake.Answers, error) { return w.desk.Collect(t.Context(), nil, intake.Flags{}) }

	first := meanwhile(collect)
	s.reply("Which server", w.server+"\r")
	s.reply(w.pin, "")
	s.reply("Accept?", "yes\r")
	s.reply("2) password", "2\r")
	s.reply("Password for", w.password+"\r")
	s.reply("Sudo password", "\r")
	s.reply("Save this", "yes\r")
	answers, err := first()
	require.NoError(t, err)
	assert.Equal(t, knownhosts.Person, w.connect(answers[0]).HostKey.Source)

	second := meanwhile(collect)
	s.reply("1) "+w.server, "1\r")
	s.reply("[saved]", "\r")
	answers, err = second()
	require.NoError(t, err)
	info := w.connect(answers[0])
	assert.Equal(t, knownhosts.OwnList, info.HostKey.Source)
	assert.Equal(t, "keychain", info.Source)
	assert.NotContains(t, s.shown+w.stored(), w.password)

	w.createNightly(intake.Flags{Server: one(w.server)})
	w.connect(w.collect(nightly))
	require.NoError(t, w.srv.ChangeHostKeys())
	_, err = targethost.Connect(t.Context(), w.collect(nightly).Link)
	require.ErrorIs(t, err, knownhosts.ErrChanged)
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
		"half\x03":                       intake.ErrCancelled,
		"\x04":                           intake.ErrCancelled,
		strings.Repeat("x", 5000) + "\r": intake.ErrTooLarge,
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
	n, err := s.tty.Read(line)
	require.NoError(t, err)
	assert.Equal(t, "for the shell\n", string(line[:n]), "no reader is left behind")
}

func TestQuestionCannotDriveTheTerminal(t *testing.T) {
	s := newScreen(t)
	wait := meanwhile(func() (string, error) {
		return s.terminal.Ask(t.Context(), intake.Question{Text: "a\x1b[2J", Choices: one("b\x1b[2J"), Default: "c\x1b"})
	})
	s.reply(`[c\x1b]`, "9\r")
	reply, err := wait()
	require.NoError(t, err)
	assert.Equal(t, "9", reply)
	assert.NotContains(t, s.shown, "\x1b")
}
