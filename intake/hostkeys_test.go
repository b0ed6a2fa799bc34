package intake_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	sshhosts "golang.org/x/crypto/ssh/knownhosts"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

func TestAcceptingASecondKeyIsNoAlarm(t *testing.T) {
	w := newWorld(t, hosttest.Options{HostKeyTypes: []string{ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256}})
	keys := w.srv.HostKeys()
	for _, key := range keys {
		trust, err := w.desk.AcceptHostKey(t.Context(), w.server, ssh.FingerprintSHA256(key))
		require.NoError(t, err)
		assert.Equal(t, ssh.FingerprintSHA256(keys[0]), trust.Fingerprint)
	}
	require.NoError(t, w.srv.ChangeHostKeys())
	for _, key := range w.srv.HostKeys() {
		_, err := w.desk.AcceptHostKey(t.Context(), w.server, ssh.FingerprintSHA256(key))
		require.ErrorIs(t, err, knownhosts.ErrChanged)
	}
	forgotten, err := w.desk.ForgetHostKeys(t.Context(), w.server)
	require.NoError(t, err)
	assert.Len(t, forgotten, 1)
}

func TestHostKeysOfAServerOnAnotherPort(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	key := w.srv.HostKeys()[0]
	w.write(".ssh/known_hosts", fmt.Sprintln(sshhosts.Line(one("box"), key))+"* "+string(ssh.MarshalAuthorizedKey(key)))
	for _, server := range []string{"box", "box:2222"} {
		records, err := w.desk.HostKeysOf(t.Context(), server)
		require.NoError(t, err)
		assert.Len(t, records, 2, server)
	}
	_, err := w.desk.ForgetHostKeys(t.Context(), "box:2222")
	require.ErrorIs(t, err, intake.ErrNotFound)
	assert.ErrorContains(t, err, "box:2222")
}
