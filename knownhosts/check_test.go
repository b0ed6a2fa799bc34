package knownhosts_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/knownhosts"
)

func TestPin(t *testing.T) {
	for _, test := range []struct {
		name, list string
		keys       []ssh.Signer
		pin        ssh.Signer
		dials      int
		want       error
	}{
		{name: "the first key", keys: allKeys, pin: edKey, dials: 1},
		{name: "the second key", keys: allKeys, pin: ecKey, dials: 2},
		{name: "the third key", keys: allKeys, pin: rsaKey, dials: 3},
		{name: "none of the keys", keys: allKeys, pin: oldKey, dials: 4, want: knownhosts.ErrChanged},
		{name: "a recorded key is not enough", list: "box <ed>", keys: []ssh.Signer{edKey}, pin: oldKey, dials: 2, want: knownhosts.ErrChanged},
		{name: "a certificate is not enough", list: "@cert-authority * <ca>", keys: certified(ca, nil), pin: oldKey, dials: 4, want: knownhosts.ErrChanged},
		{name: "under a certificate", list: "@cert-authority * <ca>", keys: certified(ca, nil), pin: edKey, dials: 1},
		{name: "beside a recorded key that the server has", list: "box <rsa>", keys: allKeys, pin: ecKey, dials: 3},
		{name: "beside a recorded key that it lacks", list: "box <rsa>", keys: []ssh.Signer{edKey}, pin: edKey, dials: 1, want: knownhosts.ErrChanged},
		{name: "beside a changed key of another type", list: "box <old>", keys: allKeys, pin: rsaKey, dials: 1, want: knownhosts.ErrChanged},
		{name: "changed", list: "box <old>", keys: allKeys, pin: edKey, dials: 1, want: knownhosts.ErrChanged},
		{name: "revoked", list: "@revoked box <ec>", keys: allKeys, pin: ecKey, dials: 2, want: knownhosts.ErrRevoked},
	} {
		t.Run(test.name, func(t *testing.T) {
			own := filepath.Join(t.TempDir(), "own")
			v := knownhosts.Verifier{UserFiles: []string{list(t, test.list)}, OwnFile: own, Pin: fingerprint(test.pin), Ask: neverAsk}
			trust, dials, err := connect(t.Context(), v, serve(t, test.keys...), "box", 22)
			require.ErrorIs(t, err, test.want)
			assert.Equal(t, test.dials, dials)
			assert.NoFileExists(t, own)
			if err == nil {
				assert.Equal(t, v.Pin, trust.Fingerprint)
				assert.Equal(t, knownhosts.Pin, trust.Source)
			}
		})
	}
}

func TestAPinDoesNotOverrideARecordOfItsOwnType(t *testing.T) {
	v := knownhosts.Verifier{UserFiles: []string{list(t, "box <rsa>\nbox <old>")}, Pin: fingerprint(edKey)}
	check := must(v.Begin(t.Context(), "box", 22))
	_, err := check.Verify(t.Context(), rsaKey.PublicKey())
	require.NoError(t, check.Again(err))
	_, err = check.Verify(t.Context(), edKey.PublicKey())
	require.ErrorIs(t, check.Again(err), knownhosts.ErrChanged)
}

func TestAgainPassesOtherFailuresOn(t *testing.T) {
	check := must(knownhosts.Verifier{Pin: fingerprint(ecKey)}.Begin(t.Context(), "box", 22))
	_, err := check.Verify(t.Context(), edKey.PublicKey())
	require.NoError(t, check.Again(err))
	assert.Equal(t, io.EOF, check.Again(io.EOF))
}

func TestParseFingerprint(t *testing.T) {
	want := fingerprint(edKey)
	assert.Equal(t, want, must(knownhosts.ParseFingerprint(" sha256"+want[6:]+"=\r\n")))
	for _, pin := range []string{" ", "hunter2", want[7:], want[:40], ssh.FingerprintLegacyMD5(edKey.PublicKey())} {
		_, err := knownhosts.Verifier{Pin: pin}.Begin(t.Context(), "box", 22)
		require.ErrorIs(t, err, knownhosts.ErrBadArguments, pin)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAnUnknownKey(t *testing.T) {
	addr, user := serve(t, allKeys...), list(t, "other <old>\n")
	v := knownhosts.Verifier{UserFiles: []string{user}, OwnFile: filepath.Join(t.TempDir(), "new", "known_hosts")}
	_, _, err := connect(t.Context(), v, addr, "Box", 2222)
	require.ErrorIs(t, err, knownhosts.ErrUnknown)
	remedy, subject := fault.From(err).Suggestion()
	assert.Equal(t, hostlink.SetFingerprint, remedy)
	assert.Equal(t, fingerprint(edKey), subject)

	answer := false
	v.Ask = func(_ context.Context, offer knownhosts.Offer) (bool, error) {
		assert.Equal(t, knownhosts.Offer{Host: "box", Port: 2222, Type: "ssh-ed25519", Fingerprint: fingerprint(edKey)}, offer)
		return answer, nil
	}
	_, _, err = connect(t.Context(), v, addr, "Box", 2222)
	require.ErrorIs(t, err, knownhosts.ErrUnknown)
	assert.NoFileExists(t, v.OwnFile)

	answer = true
	trust, _, err := connect(t.Context(), v, addr, "Box", 2222)
	require.NoError(t, err)
	assert.Equal(t, knownhosts.Person, trust.Source)

	v.Ask = neverAsk
	trust, _, err = connect(t.Context(), v, addr, "box", 2222)
	require.NoError(t, err)
	assert.Equal(t, knownhosts.OwnList, trust.Source)
	assert.Equal(t, v.OwnFile, trust.File)
	assert.Equal(t, expand("other <old>\n"), string(must(os.ReadFile(user))))
}

func TestEitherListMakesAKeyChanged(t *testing.T) {
	right, wrong := list(t, "box <ed>"), list(t, "box <rsa>\nbox <old>")
	for _, v := range []knownhosts.Verifier{
		{UserFiles: []string{right}, OwnFile: wrong, Ask: neverAsk},
		{UserFiles: []string{wrong}, OwnFile: right, Ask: neverAsk},
	} {
		err := verify(t.Context(), v, edKey)
		require.ErrorIs(t, err, knownhosts.ErrChanged)
		for _, fact := range []string{fingerprint(edKey), fingerprint(oldKey), wrong + ":2"} {
			require.ErrorContains(t, err, fact)
		}
	}
	err := verify(t.Context(), knownhosts.Verifier{UserFiles: []string{wrong, right}}, edKey)
	require.NoError(t, err, "the user's files are one list")
}

func TestTheTypeInBothListsIsAskedFor(t *testing.T) {
	v := knownhosts.Verifier{UserFiles: []string{list(t, "box <ed>\nbox <rsa>")}, OwnFile: list(t, "box <rsa>")}
	trust, _, err := connect(t.Context(), v, serve(t, allKeys...), "box", 22)
	require.NoError(t, err)
	assert.Equal(t, []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01}, trust.Algorithms())
}

func TestTrustIsInOneKey(t *testing.T) {
	check := must(knownhosts.Verifier{UserFiles: []string{list(t, "box <ed>\nbox <old>")}}.Begin(t.Context(), "box", 0))
	trust := must(check.Verify(t.Context(), edKey.PublicKey()))
	require.NoError(t, trust.Same(certified(ca, nil)[0].PublicKey()))
	require.ErrorIs(t, trust.Same(oldKey.PublicKey()), knownhosts.ErrChanged)
	require.ErrorIs(t, knownhosts.Trust{}.Same(edKey.PublicKey()), knownhosts.ErrChanged)
	_, err := check.Verify(t.Context(), oldKey.PublicKey())
	require.ErrorIs(t, err, knownhosts.ErrChanged)
}

func TestRevocationsThatSSHWouldMiss(t *testing.T) {
	for _, line := range []string{
		"@revoked [box]:2222 ssh-ed25519 AAAA", "@revoked *", "@revoked", "@revoked |1|cut <ed>",
		"@revoked box <ed>", "@REVOKED * <ed>", "@revoke * <ed>", "@revoked <ed>", "\ufeff@revoked * <ed>",
	} {
		path := list(t, "[box]:2222 <ed>\n"+line)
		_, _, err := connect(t.Context(), knownhosts.Verifier{UserFiles: []string{path}}, serve(t, edKey), "box", 2222)
		require.ErrorIs(t, err, knownhosts.ErrRevoked, line)
		require.ErrorContains(t, err, path+":2")
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	text := expand("box <ed>\r\n\r\n@revoked * <old>\r\n")
	for name, saved := range map[string]string{
		"CRLF":   text,
		"CR":     strings.ReplaceAll(text, "\n", ""),
		"pasted": strings.ReplaceAll(text, " ", "\u00a0"),
		"BOM":    "\ufeff" + text,
		"UTF-16": must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)),
	} {
		v := knownhosts.Verifier{UserFiles: []string{list(t, saved)}}
		err := verify(t.Context(), v, edKey)
		require.NoError(t, err, name)
		err = verify(t.Context(), v, oldKey)
		require.ErrorContains(t, err, ":3 revokes", name)
	}
}

func TestAListThatCannotBeReadIsARefusal(t *testing.T) {
	unreadable := []string{t.TempDir()}
	if os.Geteuid() > 0 {
		unreadable = append(unreadable, list(t, ""))
		require.NoError(t, os.Chmod(unreadable[1], 0))
	}
	for _, path := range unreadable {
		for _, v := range []knownhosts.Verifier{{UserFiles: []string{path}}, {OwnFile: path}} {
			v.Pin = fingerprint(edKey)
			err := verify(t.Context(), v, edKey)
			require.ErrorIs(t, err, knownhosts.ErrFile)
		}
	}
	absent := []string{filepath.Join(t.TempDir(), "none"), filepath.Join(list(t, ""), "none"), os.DevNull}
	err := verify(t.Context(), knownhosts.Verifier{UserFiles: absent, Ask: sayYes}, edKey)
	require.NoError(t, err)
}

func TestManyStarsTakeNoExponentialTime(t *testing.T) {
	v := knownhosts.Verifier{UserFiles: []string{list(t, strings.Repeat("*a", 100)+"b <ed>")}}
	assert.Empty(t, must(v.Lookup(t.Context(), strings.Repeat("a", 250), 22)))
}

// No line may turn a revoked key, or one that is not in the list, into a known one.
func FuzzList(f *testing.F) {
	for _, test := range decisions() {
		f.Add(expand(test.list[:min(len(test.list), 500)]))
	}
	path := list(f, "")
	stranger := newEd25519()
	f.Fuzz(func(t *testing.T, text string) {
		require.NoError(t, os.WriteFile(path, []byte("@revoked * "+keyText(edKey)+"\n"+text), 0o600))
		v := knownhosts.Verifier{UserFiles: []string{path}}
		err := verify(t.Context(), v, edKey)
		require.Error(t, err)
		require.NotErrorIs(t, err, knownhosts.ErrUnknown)
		err = verify(t.Context(), v, stranger)
		require.Error(t, err)
	})
}
