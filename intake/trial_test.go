package intake_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/linkevent"
)

func TestAStartCostsAtMostOneConnectionBesideTheLinks(t *testing.T) {
	_, otherKey := newKey(t)
	accept, sudo := turn{intake.TopicHostKey, "yes"}, turn{intake.TopicSudoPassword, "sudo word"}
	for name, c := range map[string]struct {
		ownKey      func(*world) string
		typed       bool
		connections int
	}{
		"own keys get in":        {(*world).key, false, 1},
		"no keys, so a password": {func(*world) string { return "" }, true, 2},
		"own keys are refused":   {func(*world) string { return otherKey }, true, 2},
	} {
		for _, flags := range []intake.Flags{{Reuse: true, Sudo: true}, {Direct: true, Sudo: true}, {Direct: true}} {
			t.Run(name, func(t *testing.T) {
				w := newWorld(t, hosttest.Options{})
				w.desk.UserSetup, flags.Server = true, one(w.server)
				w.write(".ssh/id_ed25519", c.ownKey(w))
				switch {
				case c.typed:
					w.expect(accept, byPassword, turn{intake.TopicPassword, w.password}, sudo, dontSave)
				case flags.Sudo:
					w.expect(accept, sudo)
				default:
					w.expect(accept)
				}
				answer, events := w.collect(flags), make(chan linkevent.Event, 8)
				answer.Link.Observe = func(event linkevent.Event) { events <- event }

				link, err := answer.Connect(t.Context())
				require.NoError(t, err)
				defer link.Close()
				assert.Equal(t, c.connections, w.srv.Counts().Connections)
				assert.Equal(t, knownhosts.Person, link.Info().HostKey.Source)
				assert.Contains(t, w.stored(), "ssh-ed25519", "the key is kept")
				require.Len(t, events, 1)
				assert.Equal(t, linkevent.Connected, (<-events).Kind)
				if c.typed || flags.Sudo {
					secrets, err := link.Secrets(t.Context(), "web")
					require.NoError(t, err)
					assert.Contains(t, secrets, mask.NewSecret("web.sudo_password", sudo.reply))
				}
			})
		}
	}
}

func TestKeepingASignInTakesOneConnection(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	flags := w.withPassword()
	flags.SudoPassword = one("PASSWORD")
	_, err := w.desk.SaveSignIns(t.Context(), flags)
	require.NoError(t, err)
	w.createNightly(flags)
	assert.Equal(t, 2, w.srv.Counts().Connections)
}

func TestATrialStartsNoForcedCommand(t *testing.T) {
	started := filepath.Join(t.TempDir(), "started")
	w := newWorld(t, hosttest.Options{Version: "OpenSSH_9.2", ForcedCommand: "echo >>" + started})
	password := turn{intake.TopicPassword, w.password}
	w.expect(byPassword, password, noSudo, dontSave)
	w.collect(w.flags())

	flags := w.flags()
	flags.Shell, flags.Sudo = one("raw"), true
	w.expect(byPassword, password, dontSave)
	w.collect(flags)

	flags.Password, flags.SudoPassword = one("PASSWORD"), one("PASSWORD")
	_, err := w.desk.SaveSignIns(t.Context(), flags)
	require.NoError(t, err)
	require.NoError(t, w.srv.Close())
	assert.NoFileExists(t, started)
}

func TestStarStandsForEveryHostWithNoValueOfItsOwn(t *testing.T) {
	w := newComputer(t)
	w.env["A"], w.env["ALL"] = "first password", "shared password"
	answers, err := w.desk.Collect(t.Context(), nil, intake.Flags{
		Server: []string{"a=a.test", "b=b.test"}, Password: []string{"a=A", "*=ALL"}, Shell: []string{"*=RAW", "b=sftp"},
		Settings: one("*=" + w.write("all.yaml", "user: deploy\nhostKey: "+goldenPin+"\n")),
	})
	require.NoError(t, err)
	var got []string
	for _, a := range answers {
		got = append(got, a.Link.Address.String(), w.signIn(a).Password.Reveal(), string(a.Link.Shell), a.Link.HostKeys.Pin)
	}
	assert.Equal(t, []string{
		"deploy@a.test:22", "first password", "raw", goldenPin, "deploy@b.test:22", "shared password", "sftp", goldenPin,
	}, got)

	_ = w.refusal(intake.Flags{Server: one("*=box")}, intake.ErrBadArguments, "no target host")
	_ = w.refusal(intake.Flags{Server: one("box"), Shell: one("fish")}, intake.ErrBadArguments, "posix, raw or sftp")
}

func TestASecondScheduleLeavesTheFirstOnesSignIn(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	first, second := w.withPassword(), w.flags()
	first.SudoPassword = one("PASSWORD")
	second.Key, second.Shell = one(w.write("id", w.key())), one("sftp")
	w.createNightly(first)
	_, err := w.desk.CreateSchedule(t.Context(), "Weekly", nil, second)
	require.NoError(t, err)

	nightly, weekly := w.collect(nightly), w.collect(intake.Flags{Schedule: "weekly"})
	assert.Equal(t, []string{"password", "key"}, []string{w.connect(nightly).Method, w.connect(weekly).Method})
	assert.Equal(t, w.password, w.signIn(nightly).SudoPassword.Reveal())
	assert.Empty(t, w.signIn(weekly).SudoPassword.Reveal())
	assert.Equal(t, targethost.ShellSFTP, weekly.Link.Shell)
	for name, version := range map[string]string{"nightly": "1", "weekly": "2"} {
		stored, err := os.ReadFile(filepath.Join(w.desk.Home, "schedules", name+".json"))
		require.NoError(t, err)
		assert.Contains(t, string(stored), `"version":`+version)
	}
	require.NoError(t, w.desk.RemoveSignIn(t.Context(), w.server+"#weekly"))
}
