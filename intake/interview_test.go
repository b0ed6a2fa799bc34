package intake_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/manifest"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

var (
	byPassword = turn{intake.TopicMethod, "password"}
	noSudo     = turn{intake.TopicSudoPassword, ""}
	save       = turn{intake.TopicSave, "y"}
	dontSave   = turn{intake.TopicSave, ""}
)

func TestWrongPasswordIsAskedAgainAndNeverSaved(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	wrong := turn{intake.TopicPassword, "not the one"}
	w.expect(byPassword, wrong, wrong, wrong)
	_ = w.refusal(w.flags(), targethost.ErrSignInFailed, "refused")
	assert.Equal(t, 3, w.srv.Counts().SignIns, "one try for each time that it was typed")
	assert.Empty(t, w.keychain)

	backToMenu := turn{intake.TopicPassword, ""}
	p := w.expect(byPassword, wrong, backToMenu, byPassword, turn{intake.TopicPassword, w.password}, noSudo, dontSave)
	assert.Equal(t, "prompt", w.connect(w.collect(w.flags())).Source)
	assert.Contains(t, p.told, "sign_in_failed")
	assert.Empty(t, w.keychain)
}

func TestHostKeyIsSettledBeforeAnySecretIsAsked(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	flags := intake.Flags{Server: one(w.server)}
	p := w.expect(turn{intake.TopicHostKey, ""})
	_ = w.refusal(flags, knownhosts.ErrUnknown, "")
	assert.Equal(t, w.pin, p.asked[0].HostKey.Fingerprint)

	w.expect(turn{intake.TopicHostKey, "yes"})
	flags.Password = one("PASSWORD")
	assert.Equal(t, knownhosts.Person, w.connect(w.collect(flags)).HostKey.Source)

	require.NoError(t, w.srv.ChangeHostKeys())
	w.expect()
	_ = w.refusal(intake.Flags{Server: one(w.server)}, knownhosts.ErrChanged, w.pin)
}

func TestAcceptanceCoversOnlyTheKeyThatWasShown(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	w.expect(turn{intake.TopicHostKey, "yes"}, byPassword, turn{intake.TopicPassword, w.password}, noSudo, dontSave)
	answer := w.collect(intake.Flags{Server: one(w.server)})
	require.NoError(t, w.srv.ChangeHostKeys())
	_, err := targethost.Connect(t.Context(), answer.Link)
	require.ErrorIs(t, err, knownhosts.ErrUnknown)
}

func TestSavedKeyIsItsPathAndPassphrase(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	path := w.write("my key", w.lockedKey())
	p := w.expect(turn{intake.TopicMethod, "key"}, turn{intake.TopicKeyFile, "'" + path + "' "},
		turn{intake.TopicPassphrase, "wrong"}, turn{intake.TopicPassphrase, passphrase}, noSudo, save)
	w.collect(w.flags())
	assert.Contains(t, p.told, "passphrase does not unlock")
	assert.NotContains(t, w.keychain[w.server], `"pem"`)
	assert.NotContains(t, w.stored(), passphrase)

	w.desk.Prompter = nil
	answer := w.collect(w.flags())
	assert.Equal(t, passphrase, w.signIn(answer).Keys[0].Passphrase.Reveal())
	assert.Equal(t, "keychain", w.connect(answer).Source)

	require.NoError(t, os.Remove(path))
	_ = w.refusal(w.flags(), intake.ErrSignInMissing, "my key, which is gone")
}

func TestNamedSignInIsAskedOnlyWhatItLacks(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	flags := w.flags()
	flags.Key = one(w.write("id", w.key()))
	w.expect()
	w.collect(flags)

	w.write("id", w.lockedKey())
	flags.Sudo = true
	w.expect(turn{intake.TopicPassphrase, passphrase}, turn{intake.TopicSudoPassword, " with spaces "})
	assert.Equal(t, " with spaces ", w.signIn(w.collect(flags)).SudoPassword.Reveal())
}

func TestServerQuestion(t *testing.T) {
	w := newComputer(t)
	w.env["P"] = "some password"
	m := &manifest.Manifest{Hosts: []manifest.Host{{ID: "web", Prompt: "Which machine?", Required: true}, {ID: "spare"}}}
	for _, server := range []string{"a", "b", "c", "d", "e", "f", "c"} {
		p := w.expect(turn{intake.TopicServer, "root:hunter2@" + server}, turn{intake.TopicServer, server}, turn{intake.TopicServer, ""})
		answers, err := w.desk.Collect(t.Context(), m, intake.Flags{Password: one("web=P")})
		require.NoError(t, err)
		assert.Len(t, answers, 1)
		assert.Contains(t, p.asked[0].Text, "Which machine?")
		assert.NotContains(t, p.told+w.stored(), "hunter2")
	}
	p := w.expect(turn{intake.TopicServer, ""}, turn{intake.TopicServer, ""}, turn{intake.TopicServer, ""})
	_ = w.refusal(intake.Flags{}, intake.ErrBadAddress, "no host")
	assert.Equal(t, []string{"c", "f", "e", "d", "b"}, p.asked[0].Choices)
}

func TestSaveListRemove(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	w.env["PASSWORD"] = "not the one"
	_, err := w.desk.SaveSignIns(t.Context(), w.withPassword())
	require.ErrorIs(t, err, targethost.ErrSignInFailed)
	assert.Empty(t, w.keychain)

	w.env["PASSWORD"] = w.password
	saved, err := w.desk.SaveSignIns(t.Context(), w.withPassword())
	require.NoError(t, err)
	listed, err := w.desk.SignIns()
	require.NoError(t, err)
	assert.Equal(t, []intake.SavedSignIn{{Name: w.server, Password: true, Saved: saved[0].Saved}}, listed)
	assert.NotContains(t, w.stored(), w.password)
	_ = w.refusal(intake.Flags{Server: one("other@server.test")}, intake.ErrSignInMissing, "no sign-in")

	require.NoError(t, w.desk.RemoveSignIn(t.Context(), " ssh://"+w.server))
	assert.Empty(t, w.keychain)
	assert.Empty(t, w.stored())
	require.ErrorIs(t, w.desk.RemoveSignIn(t.Context(), w.server), intake.ErrNotFound)
}

func TestWithoutAKeychain(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	w.desk.Keychain = noKeychain{}
	_, err := w.desk.SaveSignIns(t.Context(), w.withPassword())
	require.ErrorIs(t, err, intake.ErrKeychainUnavailable)

	p := w.expect(byPassword, turn{intake.TopicPassword, w.password}, noSudo, save)
	w.connect(w.collect(w.flags()))
	assert.Contains(t, p.told, "keychain_unavailable")
	assert.NoDirExists(t, filepath.Join(w.desk.Home, "sign-ins"))

	w.desk.Keychain, w.desk.Prompter = w.keychain, nil
	_, err = w.desk.SaveSignIns(t.Context(), w.withPassword())
	require.NoError(t, err)
	w.desk.Keychain = noKeychain{}
	_ = w.refusal(w.flags(), intake.ErrKeychainUnavailable, "")
	require.ErrorIs(t, w.desk.RemoveSignIn(t.Context(), w.server), intake.ErrKeychainUnavailable)
	assert.Contains(t, w.stored(), w.server, "it is still saved, so it is still listed")
}
