package broker

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/testkit"
	"github.com/hostlink-sdk/hostlink/internal/service/relay"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

func (w *world) web() observe.Target {
	list, err := w.Targets(w.agent)
	require.NoError(w.t, err)
	return list[0]
}

func TestATargetNeedsAMatchingProbeAndConfirmation(t *testing.T) {
	w := newWorld(t)
	require.ErrorIs(t, w.AddTarget(w.owner, "web.example.com", "dc1"), observe.ErrBadArguments)
	w.perform(observe.Action{Kind: observe.Confirm, Subject: "web", HostKey: hostKey})
	assert.Equal(t, pending, w.web().State)
	_, err := w.sendAs(w.connector, relay.Message{Verb: relay.Probe, Report: &relay.Report{Target: "web", HostKey: hostKey}})
	require.ErrorIs(t, err, observe.ErrConflict, "a probe with no grant behind it")
	assert.Equal(t, pending, w.probe(otherKey))
	require.ErrorIs(t, w.SendCode(t.Context(), w.owner, observe.Action{Kind: observe.ShowAuthority, Subject: "web"}), observe.ErrTargetDisabled)
	assert.Equal(t, enabled, w.probe(hostKey))

	wrong := observe.Action{Kind: observe.Confirm, Subject: "web", HostKey: otherKey}
	_, err = w.try(w.owner, wrong, w.code(wrong))
	require.ErrorIs(t, err, observe.ErrConflict)

	assert.Equal(t, keyChanged, w.probe(otherKey))
	assert.Equal(t, keyChanged, w.probe(hostKey), "the old confirmation is gone")
}

func TestRevokeRaisesTheAuthorityAndStopsAWaitingConnector(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := readyWorld(t)
		confirm := observe.Action{Kind: observe.Confirm, Subject: "web", HostKey: hostKey}
		earlier := w.code(confirm)
		waited := make(chan error)
		go func() {
			_, err := w.sendAs(w.connector, relay.Message{Verb: relay.Work})
			waited <- err
		}()
		synctest.Wait()
		require.NoError(t, w.RevokeConnector(w.owner, "dc1"))
		require.ErrorIs(t, <-waited, observe.ErrConnectorRefused)
		assert.Equal(t, observe.Target{Name: "web", State: revoked, Connector: "dc1", Authority: 2}, w.web())
		assert.Contains(t, w.kinds(""), "connector.revoked target.revoked")

		w.connector = w.enrolled("dc1")
		require.NoError(t, w.AddTarget(w.owner, "web", "dc1"))
		assert.Equal(t, pending, w.probe(hostKey))
		_, err := w.try(w.owner, confirm, earlier)
		require.ErrorIs(t, err, observe.ErrBadCode)
		w.perform(confirm)
		assert.Equal(t, enabled, w.web().State)
		assert.EqualValues(t, 2, w.web().Authority)
	})
}

func TestEnrolmentTokens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		replaced, token, late := w.invite("dc2"), w.invite("dc2"), w.invite("dc3")
		require.ErrorIs(t, testkit.ErrorOf(w.enrolAs(nil, replaced)), observe.ErrConnectorRefused)
		require.NoError(t, testkit.ErrorOf(w.enrolAs(nil, token)))
		require.ErrorIs(t, testkit.ErrorOf(w.enrolAs(nil, token)), observe.ErrConnectorRefused)
		time.Sleep(tokenLifetime + time.Second)
		require.ErrorIs(t, testkit.ErrorOf(w.enrolAs(nil, late)), observe.ErrConnectorRefused)

		token = w.invite("dc1")
		require.ErrorIs(t, testkit.ErrorOf(w.enrolAs(nil, token)), observe.ErrConnectorRefused, "a token alone replaces no identity")
		old := w.connector
		require.NoError(t, w.rotate())
		w.send(relay.Message{Verb: relay.Hello})
		_, err := w.sendAs(old, relay.Message{Verb: relay.Hello})
		require.ErrorIs(t, err, observe.ErrConnectorRefused)
	})
}

func TestAConnectorGetsNothingFromAProjectThatIsOff(t *testing.T) {
	w := readyWorld(t)
	rep := w.running()
	token := w.invite("dc2")
	require.ErrorIs(t, w.Disable("shpo"), observe.ErrNotFound)
	require.NoError(t, w.Disable("shop"))
	require.ErrorIs(t, testkit.ErrorOf(w.enrolAs(nil, token)), observe.ErrOff)
	for _, verb := range []relay.Verb{relay.Hello, relay.Work, relay.Grant, relay.Result, relay.Verify, relay.Probe} {
		_, err := w.sendAs(w.connector, relay.Message{Verb: verb, Target: "web", Request: rep.Request, Report: rep})
		require.ErrorIs(t, err, observe.ErrOff, verb)
	}
}
