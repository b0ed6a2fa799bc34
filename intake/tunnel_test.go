package intake_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/intake/handoff"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

// behindAName returns a world in which only the jump host knows where box is.
func behindAName(t *testing.T) *world {
	t.Helper()
	box := hosttest.Serve(t, hosttest.Options{Name: "inner.test"})
	w := newWorld(t, hosttest.Options{JumpTo: []*hosttest.Server{box}})
	w.sshConfig("Host box\nHostName inner.test\nProxyJump gate\n" + w.hostBlock("box", box) + w.hostBlock("gate", w.srv))
	return w
}

func TestAScheduleKeepsItsLeaveToUseTunnels(t *testing.T) {
	t.Parallel()
	w, flags := behindAName(t), intake.Flags{Server: one("box")}
	_, err := w.desk.CreateSchedule(t.Context(), "nightly", nil, flags)
	require.Contains(t, withRemedy(err), "<tunnel >")

	w.desk.AllowTunnel = true
	w.createNightly(flags)
	w.desk.AllowTunnel = false
	assert.Contains(t, w.stored(), `"version":3`)
	assert.Equal(t, targethost.TunnelJumpName, w.connect(w.collect(nightly)).Tunnel)
	_ = w.refusal(intake.Flags{Schedule: "nightly", Networks: one("10.0.0.0/8")}, intake.ErrBadArguments, "tunnels")
}

func TestVersion3StillOpens(t *testing.T) {
	t.Parallel()
	w := goldenWorld(t)
	require.NoError(t, os.CopyFS(w.desk.Home, os.DirFS("testdata/v3")))
	assert.True(t, w.collect(intake.Flags{Schedule: "vm"}).Link.AllowTunnel)
	assert.False(t, w.collect(nightly).Link.AllowTunnel)
}

func TestOnlyThePersonAllowsTunnels(t *testing.T) {
	t.Parallel()
	w := behindAName(t)
	settings := w.write("box.yaml", "host: box\nallow_tunnel: true\n")
	_ = w.refusal(intake.Flags{Settings: one(settings)}, intake.ErrBadSettings, "unknown key")

	w.desk.AllowTunnel = true
	_ = w.refusal(intake.Flags{Server: one("box"), Networks: one("10.0.0.0/8")}, intake.ErrBadArguments, "tunnels")
	_, err := handoff.Write(t.Context(), filepath.Join(t.TempDir(), "h"), intake.Answers{w.collect(intake.Flags{Server: one("box")})}, nil)
	require.ErrorContains(t, err, "cannot be handed over")
}

func TestAProxyCommandGetsNoneOfTheRunsSecrets(t *testing.T) {
	w := newWorld(t, hosttest.Options{})
	for name, value := range map[string]string{
		"PASSWORD": w.password, "COPY": w.password, "OTHER_SUDO": "of another host", "STAND_IN": "a stand-in",
		"HOSTLINK_GATEWAY_TOKEN": "an operator's", "AWS_PROFILE": "work",
	} {
		t.Setenv(name, value)
		w.env[name] = value
	}
	seen := filepath.Join(t.TempDir(), "seen")
	w.sshConfig("ProxyCommand sh -c 'env >" + seen + "; echo no such profile for %r@%h:%p >&2; exit 7'\n")
	flags := intake.Flags{
		Server: []string{"a=" + w.server, "b=other.test"}, Password: one("*=PASSWORD"), SudoPassword: one("b=OTHER_SUDO"),
	}
	_ = w.refusal(flags, intake.ErrUnsupported, "<tunnel >")
	assert.NoFileExists(t, seen)

	w.desk.AllowTunnel, w.desk.SecretVariables = true, one("STAND_IN")
	answers, err := w.desk.Collect(t.Context(), nil, flags)
	require.NoError(t, err)
	_, err = answers[0].Connect(t.Context())
	require.ErrorIs(t, err, targethost.ErrUnreachable)
	require.ErrorContains(t, err, "exit status 7: no such profile for "+w.server)
	env, err := os.ReadFile(seen)
	require.NoError(t, err)
	for name, value := range w.env {
		assert.Equal(t, name == "AWS_PROFILE", strings.Contains(string(env), value), name)
	}
}
