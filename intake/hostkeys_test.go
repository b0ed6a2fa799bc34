package intake_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

func TestHostKeyIsAcceptedListedAndForgotten(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	_, err := w.desk.AcceptHostKey(t.Context(), w.server, "")
	require.ErrorIs(t, err, knownhosts.ErrUnknown)
	_, err = w.desk.AcceptHostKey(t.Context(), w.server, w.pin)
	require.NoError(t, err)
	assert.Zero(t, w.srv.Counts().SignIns)

	accepted, err := w.desk.AcceptedHostKeys()
	require.NoError(t, err)
	require.Len(t, accepted, 1)
	assert.Equal(t, w.pin, accepted[0].Fingerprint)
	recorded, err := w.desk.HostKeysOf(t.Context(), w.server)
	require.NoError(t, err)
	assert.Equal(t, accepted, recorded)

	require.NoError(t, w.srv.ChangeHostKeys())
	newPin := w.srv.Config().HostKeys.Pin
	_, err = w.desk.AcceptHostKey(t.Context(), w.server, newPin)
	require.ErrorIs(t, err, knownhosts.ErrChanged)
	_, err = w.desk.ForgetHostKeys(t.Context(), w.server)
	require.NoError(t, err)
	_, err = w.desk.ForgetHostKeys(t.Context(), w.server)
	require.ErrorIs(t, err, intake.ErrNotFound)
	_, err = w.desk.AcceptHostKey(t.Context(), w.server, newPin)
	require.NoError(t, err)
}
