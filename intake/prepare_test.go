package intake_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

// prepare returns the flags, and the answer that they give with nobody to ask.
func (w *world) prepare(flags intake.Flags) (intake.Flags, intake.Answer) {
	w.Helper()
	prepared, err := w.desk.Prepare(w.Context(), nil, flags)
	require.NoError(w, err)
	w.desk.Prompter = nil
	return prepared, w.collect(prepared)
}

func TestPrepareSavesWhatWasTyped(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	w.expect(turn{intake.TopicServer, w.server}, turn{intake.TopicHostKey, "yes"},
		byPassword, turn{intake.TopicPassword, w.password}, noSudo)
	prepared, answer := w.prepare(intake.Flags{Workdir: one("/srv")})
	assert.Equal(t, intake.Flags{Server: one("server=" + w.server), Workdir: one("server=/srv")}, prepared)
	assert.Equal(t, 2, w.srv.Counts().Connections)
	assert.Equal(t, "keychain", w.connect(answer).Source)
}

func TestPrepareNeedsNoKeychainForAKeyFile(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	path, flags := w.write("id", w.key()), w.flags()
	w.desk.Keychain, flags.Key = noKeychain{}, one("~/id")
	prepared, answer := w.prepare(flags)
	assert.Equal(t, one("server="+path), prepared.Key)
	assert.Equal(t, "key file", w.connect(answer).Source)
}

func TestPrepareKeepsASudoPasswordBesideTheAgent(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	w.desk.UserSetup = true
	w.startAgent(0)
	w.expect(noSudo)
	w.prepare(w.flags())
	assert.Empty(t, w.keychain)

	w.expect(turn{intake.TopicSudoPassword, "sudo word"})
	_, answer := w.prepare(w.flags())
	assert.Equal(t, 2, w.srv.Counts().Connections)
	assert.Equal(t, "sudo word", w.signIn(answer).SudoPassword.Reveal())
	assert.Equal(t, "ssh-agent", w.connect(answer).Method)
	assert.JSONEq(t, `{"version":2,"data":{"sudo_password":"c3VkbyB3b3Jk"}}`, w.keychain[w.server])
}

func TestPrepareNamesVariablesOnlyWithoutAKeychain(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	w.desk.Keychain = noKeychain{}
	prepared, _ := w.prepare(w.withPassword())
	assert.Equal(t, one("server=PASSWORD"), prepared.Password)

	w.expect(byPassword, turn{intake.TopicPassword, w.password}, noSudo)
	_, err := w.desk.Prepare(t.Context(), nil, w.flags())
	require.ErrorIs(t, err, intake.ErrKeychainUnavailable, "what was typed would be lost")

	w.desk.Keychain, w.desk.Prompter = w.keychain, nil
	prepared, answer := w.prepare(w.withPassword())
	assert.Empty(t, prepared.Password)
	assert.Equal(t, "keychain", w.connect(answer).Source)
}
