package intake_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

const goldenPin = "SHA256:LXEWQrcmsEQBYnyp+6wy9chTD7GQPMTbAiWHF5IaSIE"

func goldenWorld(t *testing.T) *world {
	t.Helper()
	w := newComputer(t)
	require.NoError(t, os.CopyFS(w.desk.Home, os.DirFS("testdata/home")))
	entry, err := os.ReadFile("testdata/keychain-entry.json")
	require.NoError(t, err)
	w.keychain["admin@box.test:22"] = string(entry)
	return w
}

func TestVersion1StillOpens(t *testing.T) {
	w := goldenWorld(t)
	answer := w.collect(nightly)
	link, signIn := answer.Link, w.signIn(answer)
	assert.Equal(t, "admin@box.test:22 [10.0.0.0/8] /srv login sudo "+goldenPin,
		fmt.Sprintf("%s %s %s %s %s %s", link.Address, link.Policy.Networks, link.Workdir, signIn.Password.Reveal(), signIn.SudoPassword.Reveal(), link.HostKeys.Pin))

	listed, err := w.desk.SignIns()
	require.NoError(t, err)
	assert.True(t, listed[0].Sudo)
	assert.Equal(t, "login", w.signIn(w.collect(intake.Flags{Server: one("admin@box.test")})).Password.Reveal())

	w.env["P"] = "x"
	p := w.expect(turn{intake.TopicServer, "box.test"})
	w.collect(intake.Flags{Password: one("P")})
	assert.Equal(t, one("admin@box.test"), p.asked[0].Choices)
}

func TestVersion2StillOpens(t *testing.T) {
	w := goldenWorld(t)
	require.NoError(t, os.CopyFS(w.desk.Home, os.DirFS("testdata/v2")))
	w.keychain["admin@box.test:22#router"] = `{"version":1,"data":{"password":"b3du"}}`
	answer := w.collect(intake.Flags{Schedule: "router"})
	assert.Equal(t, []string{"raw", "own"}, []string{string(answer.Link.Shell), w.signIn(answer).Password.Reveal()})
}

func TestNewerAndDamagedFilesAreRefused(t *testing.T) {
	for content, code := range map[string]error{
		`{"data":7,"version":4}`:                           intake.ErrNewerFormat,
		`{"version":1,"data":{hunter2`:                     intake.ErrStorage,
		`{"version":1}`:                                    intake.ErrStorage,
		`{"version":1,"data":{"netwroks":["10.0.0.0/8"]}}`: intake.ErrStorage,
		`{"more":7,"version":4}`:                           intake.ErrNewerFormat,
		`{}`:                                               intake.ErrStorage,
	} {
		w := goldenWorld(t)
		w.keychain["admin@box.test:22"] = content
		_, entry := w.desk.Collect(t.Context(), nil, nightly)
		for _, name := range []string{"schedules/nightly.json", "sign-ins/other.json"} {
			require.NoError(t, os.WriteFile(filepath.Join(w.desk.Home, name), []byte(content), 0o600))
		}
		_, schedule := w.desk.Collect(t.Context(), nil, nightly)
		_, index := w.desk.SignIns()
		for _, err := range []error{entry, schedule, index} {
			require.ErrorIs(t, err, code)
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

// The list is a convenience, so a newer one stops no run.
func TestANewerListOfRecentServersIsLeftAlone(t *testing.T) {
	w := goldenWorld(t)
	const newer = `{"version":4,"data":["other.test"]}`
	path := filepath.Join(w.desk.Home, "recent.json")
	require.NoError(t, os.WriteFile(path, []byte(newer), 0o600))
	w.env["P"] = "x"
	p := w.expect(turn{intake.TopicServer, "box.test"})
	w.collect(intake.Flags{Password: one("P")})
	assert.Empty(t, p.asked[0].Choices)
	assert.Contains(t, p.told, "newer_format: "+path+" has version 4")
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.JSONEq(t, newer, string(kept))
}

func TestANewerSignInIsNotReplaced(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	_, err := w.desk.SaveSignIns(t.Context(), w.withPassword())
	require.NoError(t, err)
	index, err := filepath.Glob(filepath.Join(w.desk.Home, "sign-ins", "*.json"))
	require.NoError(t, err)
	const newer = `{"version":4}`
	w.keychain[w.server] = newer
	_, err = w.desk.SaveSignIns(t.Context(), w.withPassword())
	require.ErrorContains(t, err, "the keychain's entry for "+w.server+" has version 4")

	require.NoError(t, os.WriteFile(index[0], []byte(newer), 0o600))
	_, err = w.desk.SaveSignIns(t.Context(), w.withPassword())
	require.ErrorContains(t, err, index[0]+" has version 4")
	assert.JSONEq(t, newer, w.keychain[w.server])
	w.connect(w.collect(w.withPassword())) // a run that needs no entry
}
