package intake_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

func TestHandoff(t *testing.T) {
	box := startServer(t, hosttest.Options{})
	w := newWorld(t, hosttest.Options{JumpTo: []*hosttest.Server{box}})
	w.sshConfig(w.hostBlock("box", box) + "ProxyJump " + w.server + "\nHost *\nIdentityFile ~/jump\n")
	w.write("jump", w.key())
	w.env["SUDO"] = "Latin-1 \xe9"
	flags := intake.Flags{Server: one("web=box"), Key: one("~/.ssh/box key"), SudoPassword: one("SUDO"), Workdir: one("/srv")}
	dir := t.TempDir()

	_, err := intake.WriteHandoff(t.Context(), dir, intake.Answers{w.collect(flags)}, nil)
	require.ErrorIs(t, err, knownhosts.ErrUnknown, "nobody has accepted the jump host's key")

	w.expect(turn{intake.TopicHostKey, "yes"})
	handoff, err := intake.WriteHandoff(t.Context(), dir, intake.Answers{w.collect(flags)}, nil)
	require.NoError(t, err)
	assert.Zero(t, box.Counts().SignIns)
	answers, err := intake.ReadHandoff(dir)
	require.NoError(t, err)
	_, err = intake.ReadHandoff(dir)
	require.ErrorIs(t, err, intake.ErrNotFound)

	answer := answers[0]
	assert.Equal(t, []string{"web", "box", "/srv"}, []string{answer.ID, answer.Typed, answer.Link.Workdir})
	assert.Regexp(t, "(?s)trust was user_file.*trust was person", answer.Notes)
	assert.Equal(t, w.env["SUDO"], w.signIn(answer).SudoPassword.Value)
	require.Equal(t, w.srv.Addr().Addr(), answer.Link.Jump.IP, "the link's side resolves nothing")
	answer.Link.Jump.Dial = w.srv.DialContext
	assert.Equal(t, "handoff", w.connect(answer).Source)
	require.NoError(t, box.ChangeHostKeys())
	_, err = targethost.Connect(t.Context(), answer.Link)
	require.ErrorIs(t, err, knownhosts.ErrChanged)

	require.NoError(t, handoff.Close())
	require.NoError(t, handoff.Close())
	assert.NoDirExists(t, dir)
}

func TestHandoffThatIsNeverRead(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	dir := filepath.Join(t.TempDir(), "handoff")
	handoff, err := intake.WriteHandoff(t.Context(), dir, intake.Answers{w.collect(w.withPassword())}, nil)
	require.NoError(t, err)
	require.NoError(t, handoff.Close())
	assert.NoDirExists(t, dir)
}

func TestHandoffRefusals(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	precious := w.write("precious", "x")
	for _, dir := range []string{w.desk.UserHome, precious} {
		_, err := intake.WriteHandoff(t.Context(), dir, nil, nil)
		require.ErrorContains(t, err, "new or empty")
		assert.FileExists(t, precious)
	}

	w.desk.UserSetup = true
	w.startAgent(0)
	_, err := intake.WriteHandoff(t.Context(), t.TempDir(), intake.Answers{w.collect(w.flags())}, nil)
	require.ErrorContains(t, err, "ssh-agent cannot be handed over")
}
