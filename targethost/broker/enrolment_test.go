package broker

import (
	"errors"
	"net/http"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/mask"
)

func (w *world) web() Target {
	list, err := w.Targets(w.agent)
	require.NoError(w.t, err)
	return list[0]
}

func TestATargetNeedsAMatchingProbeAndConfirmation(t *testing.T) {
	w := newWorld(t)
	require.ErrorIs(t, w.AddTarget(w.owner, "web.example.com", "dc1"), ErrBadArguments)
	w.perform(Action{Kind: Confirm, Subject: "web", HostKey: hostKey})
	assert.Equal(t, pending, w.web().State)
	_, err := w.connector.send(t.Context(), message{Verb: verbProbe, Report: &report{Target: "web", HostKey: hostKey}})
	require.ErrorIs(t, err, ErrConflict, "a probe with no grant behind it")
	assert.Equal(t, pending, w.probe(otherKey))
	require.ErrorIs(t, w.SendCode(t.Context(), w.owner, Action{Kind: ShowAuthority, Subject: "web"}), ErrTargetDisabled)
	assert.Equal(t, enabled, w.probe(hostKey))

	wrong := Action{Kind: Confirm, Subject: "web", HostKey: otherKey}
	_, err = w.try(w.owner, wrong, w.code(wrong))
	require.ErrorIs(t, err, ErrConflict)

	assert.Equal(t, keyChanged, w.probe(otherKey))
	assert.Equal(t, keyChanged, w.probe(hostKey), "the old confirmation is gone")
}

func TestRevokeRaisesTheAuthorityAndStopsAWaitingConnector(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := readyWorld(t)
		confirm := Action{Kind: Confirm, Subject: "web", HostKey: hostKey}
		earlier := w.code(confirm)
		waited := make(chan error)
		go func() {
			_, err := w.connector.send(t.Context(), message{Verb: verbWork})
			waited <- err
		}()
		synctest.Wait()
		require.NoError(t, w.RevokeConnector(w.owner, "dc1"))
		require.ErrorIs(t, <-waited, ErrConnectorRefused)
		require.ErrorIs(t, w.connector.Run(t.Context()), ErrConnectorRefused)
		assert.Equal(t, Target{Name: "web", State: revoked, Connector: "dc1", Authority: 2}, w.web())
		assert.Contains(t, w.kinds(""), "connector.revoked target.revoked")

		w.connector = w.enrolled("dc1")
		require.NoError(t, w.AddTarget(w.owner, "web", "dc1"))
		assert.Equal(t, pending, w.probe(hostKey))
		_, err := w.try(w.owner, confirm, earlier)
		require.ErrorIs(t, err, ErrBadCode)
		w.perform(confirm)
		assert.Equal(t, enabled, w.web().State)
		assert.EqualValues(t, 2, w.web().Authority)
	})
}

func TestEnrolmentTokens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		invite := func(name string) mask.Secret {
			token, err := w.InviteConnector(w.owner, name)
			require.NoError(t, err)
			return token
		}
		replaced, token, late := invite("dc2"), invite("dc2"), invite("dc3")
		require.ErrorIs(t, w.stranger().Enrol(t.Context(), replaced), ErrConnectorRefused)
		require.NoError(t, w.stranger().Enrol(t.Context(), token))
		require.ErrorIs(t, w.stranger().Enrol(t.Context(), token), ErrConnectorRefused)
		time.Sleep(tokenLifetime + time.Second)
		require.ErrorIs(t, w.stranger().Enrol(t.Context(), late), ErrConnectorRefused)

		token = invite("dc1")
		require.ErrorIs(t, w.stranger().Enrol(t.Context(), token), ErrConnectorRefused, "a token alone replaces no identity")
		old, err := readIdentity(w.connector.IdentityFile)
		require.NoError(t, err)
		require.NoError(t, w.connector.Enrol(t.Context(), token))
		w.send(message{Verb: verbHello})
		_, err = w.connector.sendAs(t.Context(), old.Seed, message{Verb: verbHello})
		require.ErrorIs(t, err, ErrConnectorRefused)
	})
}

type losesReplies struct{ *world }

func (l losesReplies) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := l.world.RoundTrip(r)
	return nil, errors.Join(err, response.Body.Close(), os.ErrDeadlineExceeded)
}

func TestARotationSurvivesALostReply(t *testing.T) {
	w := newWorld(t)
	token, err := w.InviteConnector(w.owner, "dc1")
	require.NoError(t, err)
	unlucky := w.connector
	unlucky.Client = &http.Client{Transport: losesReplies{w}}
	require.ErrorIs(t, unlucky.Enrol(t.Context(), token), fault.Unreachable)
	require.NoError(t, w.connector.Enrol(t.Context(), token))
	w.send(message{Verb: verbHello})
}

func TestAConnectorSendsNothingInTheClear(t *testing.T) {
	w := newWorld(t) // whose transport never dials
	w.connector.URL = "http://gateway.test/"
	_, err := w.connector.Doctor(t.Context())
	require.ErrorIs(t, err, ErrBadArguments)
}

func TestAConnectorGetsNothingFromAProjectThatIsOff(t *testing.T) {
	w := readyWorld(t)
	rep := w.running()
	token, err := w.InviteConnector(w.owner, "dc2")
	require.NoError(t, err)
	require.ErrorIs(t, w.Disable("shpo"), ErrNotFound)
	require.NoError(t, w.Disable("shop"))
	require.ErrorIs(t, w.stranger().Enrol(t.Context(), token), ErrOff)
	for _, verb := range []verb{verbHello, verbWork, verbGrant, verbResult, verbVerify, verbProbe} {
		_, err := w.connector.send(t.Context(), message{Verb: verb, Target: "web", Request: rep.Request, Report: rep})
		require.ErrorIs(t, err, ErrOff, verb)
	}
}
