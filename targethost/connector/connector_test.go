//go:build linux

package connector

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/service/relay"
	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

func TestFromEnrolmentToAChangedHostKey(t *testing.T) {
	w := newWorld(t)
	server, dir := w.reachGate()
	config, gate := server.Config(), gateIn(dir)
	hostname, err := os.Hostname()
	require.NoError(t, err)
	private := []string{server.SignIn().Password.Reveal(), config.Address.Host, config.Address.User, hostname, server.Addr().Addr().String()}
	script := "#!/bin/sh\n"
	for _, word := range private {
		script += "echo " + remote.Quote(word) + "\n"
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "free"), []byte(script), 0o700))

	assert.Contains(t, w.doctor().Message, "not set up")
	require.NoError(t, gate.Bootstrap(grant.Route{Project: "shop", Connector: "dc1", Target: "web"}, w.perform(observe.Action{Kind: observe.ShowFingerprint})))
	assert.Contains(t, w.doctor().Message, "target_disabled")
	w.perform(observe.Action{Kind: observe.Confirm, Subject: "web", HostKey: config.HostKeys.Pin})
	assert.Contains(t, w.doctor().Message, "authority_needed")

	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, w.connector.Run(ctx)) })
	defer running.Wait()
	defer stop()
	ask := func(operation string) observe.Request { return w.poll(w.approved(operation), time.Minute) }
	requireFailed(t, ask("host.memory"), grant.ErrAuthority)

	_, err = gate.Apply([]byte(w.perform(observe.Action{Kind: observe.ShowAuthority, Subject: "web"})))
	require.NoError(t, err)
	assert.True(t, w.doctor().Ready)
	good := ask("host.memory")
	require.Nil(t, good.Failure)
	assert.Equal(t, "[masked:target.password]\n[masked:name]\n[masked:name]\n[masked:name]\n[masked:address]\n", good.Result.Output)
	transcript := w.perform(observe.Action{Kind: observe.ShowTranscript, Subject: good.ID})
	assert.Contains(t, transcript, config.Address.Host)
	assert.NotContains(t, transcript, private[0])
	requireFailed(t, ask("host.uptime"), fault.Unsupported)

	require.NoError(t, server.ChangeHostKeys())
	before := server.Counts().SignIns
	changed := ask("host.memory")
	requireFailed(t, changed, fault.HostKeyChanged)
	assert.Equal(t, before, server.Counts().SignIns)
	_, err = w.Preview(w.agent, changed.Query)
	require.ErrorIs(t, err, fault.HostKeyChanged)

	seen, err := json.Marshal([]any{w.events(), w.web(), good, changed})
	require.NoError(t, err)
	for _, word := range []string{private[0], private[1], private[4], "SHA256:", "hostlink-grant"} {
		assert.NotContains(t, string(seen), word)
	}
}

func TestAnAccountWithoutTheGateIsNeverEnabled(t *testing.T) {
	for name, forced := range map[string]string{"a shell": "", "a flood": "yes", "a liar": `echo '{"hostlink_gate":1,"answer":{}}'`} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			server := w.reach(hosttest.Options{ForcedCommand: forced})
			w.perform(observe.Action{Kind: observe.Confirm, Subject: "web", HostKey: server.Config().HostKeys.Pin})
			assert.Regexp(t, "not a gate|more than any gate|another grant", w.doctor().Message)
			assert.Equal(t, "pending", w.web().State)
		})
	}
}

func TestAGrantGoesOnlyToTheConfirmedKey(t *testing.T) {
	r := newRig(t)
	other := r.reach(hosttest.Options{}) // the connector pins this server's key, which is not the confirmed one
	request, _ := r.ask()
	requireFailed(t, request, fault.HostKeyChanged)
	assert.Zero(t, other.Counts().Commands)
}

func TestAServerClaimsOnlyWhatAGateCanKnow(t *testing.T) {
	w := newWorld(t)
	for claim, want := range map[fault.Code]fault.Code{
		grant.ErrExpired: grant.ErrExpired, fault.HostKeyChanged: observe.ErrControl, fault.ApprovalDenied: observe.ErrControl,
	} {
		w.reach(hosttest.Options{ForcedCommand: `echo '{"hostlink_gate":1,"code":"` + claim.Code() + `"}'`})
		rep, _, err := w.connector.carry(t.Context(), relay.Job{Target: "web", Grant: "any"})
		require.ErrorIs(t, err, claim)
		assert.Equal(t, want, rep.Failure)
	}
}

func TestNamesAreFoundAsWholeWordsInAnyCase(t *testing.T) {
	assert.Equal(t, [][2]int{{0, 3}, {20, 23}}, findNames([]byte("DB1 db10 xdb1 /home/db1/x"), []string{"db1", ""}))
}

func TestLoadTargets(t *testing.T) {
	dir, server := t.TempDir(), newWorld(t).reach(hosttest.Options{}).Config()
	desk := intake.Desk{Home: t.TempDir(), UserHome: t.TempDir(), Policy: server.Policy, Dial: server.Dial, LookupEnv: func(string) (string, bool) { return "a password", true }}
	load := func(name, content string) ([]string, error) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		targets, err := LoadTargets(t.Context(), desk, dir)
		return slices.Sorted(maps.Keys(targets)), err
	}
	_, err := load(".#web.yaml", "an editor's")
	require.ErrorContains(t, err, "holds no target")
	settings := "\uFEFFhost: " + server.Address.String() + "\r\npassword_env: P\r\nfingerprint: " + server.HostKeys.Pin
	found, err := load("web.YML", settings)
	require.NoError(t, err)
	assert.Equal(t, []string{"web"}, found)
	_, err = load("web.yaml", settings)
	require.ErrorContains(t, err, "two files")
}

func TestARunningConnectorReadsItsTargetsAgainForAnotherConfirmedKey(t *testing.T) {
	r := newRig(t)
	current := r.connector.Targets
	r.reach(hosttest.Options{}) // what it read at its start
	r.connector.Reload = func(context.Context) (map[string]targethost.Config, error) { return current, nil }
	request, _ := r.ask()
	assert.Equal(t, observe.Succeeded, request.State)
}
