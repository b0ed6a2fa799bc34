package signed_test

import (
	"crypto/ed25519"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/service/signed"
)

type note struct{ Text string }

const notes signed.Kind[note] = "note"

func testKey() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)) }

func TestEveryByteIsCovered(t *testing.T) {
	document, err := notes.Sign(testKey(), note{"hello"})
	require.NoError(t, err)
	content, signer, err := notes.Open(document + "\r\n")
	require.NoError(t, err)
	assert.Equal(t, note{"hello"}, content)
	assert.Equal(t, signed.Fingerprint(testKey().Public().(ed25519.PublicKey)), signer)
	assert.True(t, signed.IsFingerprint(signer))

	for i := range document {
		changed := []byte(document)
		changed[i] ^= 1
		_, _, err := notes.Open(string(changed))
		require.Error(t, err, "byte %d changed", i)
		_, _, err = notes.Open(document[:i])
		require.Error(t, err, "cut at %d", i)
	}
}

func TestRefusals(t *testing.T) {
	other, err := signed.Kind[note]("other").Sign(testKey(), note{})
	require.NoError(t, err)
	_, _, err = notes.Open(strings.Replace(other, "other", "note", 1))
	require.ErrorIs(t, err, signed.ErrInvalid, "another kind, relabelled")

	wider, err := signed.Kind[map[string]string]("note").Sign(testKey(), map[string]string{"Unless": "x"})
	require.NoError(t, err)
	_, _, err = notes.Open(wider)
	require.ErrorIs(t, err, signed.ErrInvalid, "an unknown field")

	_, _, err = notes.Open("hostlink-note.2.anything")
	require.ErrorIs(t, err, fault.NewerFormat)

	_, err = notes.Sign(nil, note{})
	require.ErrorIs(t, err, signed.ErrInvalid)
}
