package intake_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/intake/handoff"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

const oneTimeCode = "492817"

var givesCode = turn{intake.TopicChallenge, oneTimeCode}

func (w *world) open(flags intake.Flags) *targethost.Link {
	w.Helper()
	link, err := w.collect(flags).Connect(w.Context())
	require.NoError(w, err)
	w.Cleanup(func() { _ = link.Close() })
	require.NoError(w, link.Connect(w.Context()))
	return link
}

func TestACodeIsAskedForOnceHoweverTheRunStarts(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]struct {
		flags intake.Flags
		lazy  bool
	}{
		"the trial is reused": {flags: intake.Flags{Reuse: true}},
		"there is no trial":   {flags: intake.Flags{Direct: true}},
		"the caller connects": {},
		"lazy":                {flags: intake.Flags{Reuse: true}, lazy: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, hosttest.Options{Code: oneTimeCode})
			w.sshConfig(w.hostBlock("box", w.srv))
			p := w.expect(givesCode)
			w.desk.Lazy, start.flags.Server = start.lazy, one("box")
			info := w.open(start.flags).Info()
			assert.Equal(t, "key+keyboard-interactive", info.Method)
			assert.True(t, info.NeedsPerson)
			assert.True(t, p.asked[0].Hidden)
			assert.Equal(t, info.Address.String()+" asks: Verification code:", p.asked[0].Text)
		})
	}
}

func TestAJumpHostsCodeIsAskedForOnce(t *testing.T) {
	t.Parallel()
	for _, flags := range []intake.Flags{{Reuse: true}, {Direct: true}, {}} {
		box := hosttest.Serve(t, hosttest.Options{})
		w := newWorld(t, hosttest.Options{Code: oneTimeCode, JumpTo: []*hosttest.Server{box}})
		w.sshConfig(w.hostBlock("gate", w.srv) + w.hostBlock("box", box) + "ProxyJump gate\n")
		w.write(".ssh/box key", "no key")
		w.expect(givesCode, byPassword, turn{intake.TopicPassword, "mistyped"},
			turn{intake.TopicPassword, box.SignIn().Password.Reveal()}, noSudo, dontSave)
		flags.Server = one("box")
		link := w.open(flags)
		assert.Equal(t, 1, w.srv.Counts().Connections)
		_, err := link.Run(t.Context(), targethost.Command{Line: "true"})
		require.NoError(t, err)
	}
}

func TestADeskMayAskForCodesAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, hosttest.Options{Code: oneTimeCode, Banner: "Hello\n"})
	p := w.expect(givesCode)
	w.desk.Prompter, w.desk.SignInPrompter = nil, p
	answer := w.collect(w.withPassword())
	assert.Zero(t, w.srv.Counts().Connections)
	w.connect(answer)
	assert.Equal(t, w.server+" says: Hello\n", p.told)
}

func TestWhatTakesACodeCannotBeLeftUnattended(t *testing.T) {
	t.Parallel()
	w := newWorld(t, hosttest.Options{Code: oneTimeCode})
	w.expect()
	_, err := w.desk.CreateSchedule(t.Context(), "nightly", nil, w.withPassword())
	require.ErrorContains(t, err, "a schedule's run has nobody to answer")

	w.sshConfig(w.hostBlock("box", w.srv))
	w.expect(givesCode)
	answer := w.collect(intake.Flags{Server: one("box"), Reuse: true})
	_, err = handoff.Write(t.Context(), filepath.Join(t.TempDir(), "h"), intake.Answers{answer}, nil)
	require.ErrorContains(t, err, "takes a person")
}

func TestAServerThatTakesNoCredentials(t *testing.T) {
	t.Parallel()
	w := newWorld(t, hosttest.Options{LetsInAfter: 1, Banner: "Visit https://login.test/a\n"})
	w.desk.UserSetup = true
	flags := w.flags()
	flags.Reuse = true
	assert.Equal(t, "none", w.open(flags).Info().Method)
	p := w.expect()
	assert.Equal(t, "none", w.open(flags).Info().Method)
	assert.Equal(t, 1, strings.Count(p.told, "https://login.test/a"))
	assert.Equal(t, 2, w.srv.Counts().Connections)
}
