package intake_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/manifest"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

var nightly = intake.Flags{Schedule: "nightly"}

func (w *world) createNightly(flags intake.Flags) intake.Schedule {
	w.Helper()
	schedule, err := w.desk.CreateSchedule(w.Context(), "nightly", nil, flags)
	require.NoError(w, err)
	return schedule
}

func TestAScheduleKeepsMaskFoundAndARunMayAddIt(t *testing.T) {
	for _, kept := range []bool{false, true} {
		w := newWorld(t, hosttest.Options{})
		flags := w.withPassword()
		flags.MaskFound = kept
		assert.Equal(t, kept, w.collect(flags).MaskFound)
		w.createNightly(flags)
		assert.Equal(t, kept, w.collect(nightly).MaskFound)
		assert.True(t, w.collect(intake.Flags{Schedule: "nightly", Options: intake.Options{MaskFound: true}}).MaskFound)
	}
}

func TestAScheduleKeepsRecordAndARunMayOnlyRaiseIt(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	flags := w.withPassword()
	flags.Record = receipt.KeepChanges
	w.createNightly(flags)
	for asked, want := range map[receipt.Level]receipt.Level{"": "changes", "calls": "changes", "all": "all"} {
		run := intake.Flags{Schedule: "nightly", Options: intake.Options{Record: asked}}
		assert.Equal(t, want, w.collect(run).Record)
	}
}

func TestSchedule(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	flags := w.withPassword()
	flags.Workdir, flags.Networks = one("/srv"), one(w.srv.Addr().Addr().String())
	w.createNightly(flags)
	assert.NotContains(t, w.stored(), w.password)
	listed, err := w.desk.Schedules()
	require.NoError(t, err)
	require.Len(t, listed, 1)
	assert.Equal(t, []intake.ScheduledHost{{ID: "server", Typed: w.server, Address: w.server, SignIn: w.server, Fingerprint: w.pin, Workdir: "/srv"}}, listed[0].Hosts)

	_, err = w.desk.CreateSchedule(t.Context(), "Nightly", nil, flags)
	require.ErrorContains(t, err, "already")
	_, err = w.desk.CreateSchedule(t.Context(), "../nightly", nil, flags)
	require.ErrorIs(t, err, intake.ErrBadArguments)

	clear(w.env)
	w.expect()
	answer := w.collect(nightly)
	assert.Equal(t, "keychain", w.connect(answer).Source)
	assert.Equal(t, "["+flags.Networks[0]+"/32]", fmt.Sprint(answer.Link.Policy.Networks))

	for says, hosts := range map[string][]manifest.Host{"does not declare": nil, "no answer": {{ID: "server"}, {ID: "db", Required: true}}} {
		_, err = w.desk.Collect(t.Context(), &manifest.Manifest{Hosts: hosts}, nightly)
		require.ErrorContains(t, err, says)
	}

	require.NoError(t, w.srv.ChangeHostKeys())
	before := w.srv.Counts().SignIns
	_, err = targethost.Connect(t.Context(), w.collect(nightly).Link)
	require.ErrorIs(t, err, knownhosts.ErrChanged)
	assert.Equal(t, before, w.srv.Counts().SignIns)

	clear(w.keychain)
	_ = w.refusal(nightly, intake.ErrSignInMissing, "no longer in the keychain")

	require.NoError(t, w.desk.RemoveSchedule("nightly"))
	require.ErrorIs(t, w.desk.RemoveSchedule("nightly"), intake.ErrNotFound)
	_ = w.refusal(nightly, intake.ErrNotFound, "no schedule nightly")
}

func TestScheduleNeedsAKnownKeyAndAWorkingSignIn(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	_, err := w.desk.CreateSchedule(t.Context(), "nightly", nil, intake.Flags{Server: one(w.server), Password: one("PASSWORD")})
	require.ErrorIs(t, err, knownhosts.ErrUnknown)
	w.env["PASSWORD"] = "not the one"
	_, err = w.desk.CreateSchedule(t.Context(), "nightly", nil, w.withPassword())
	require.ErrorIs(t, err, targethost.ErrSignInFailed)
	assert.Empty(t, w.keychain)
	assert.NoDirExists(t, w.desk.Home)
}
