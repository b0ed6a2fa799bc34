//go:build linux

package broker

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/remote"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

// TestMain lets the embedded server force this program as its gate.
func TestMain(m *testing.M) {
	if dir := os.Getenv("TEST_GATE"); dir != "" {
		_ = gateIn(dir).Serve(context.Background(), os.Getenv("SSH_ORIGINAL_COMMAND"), os.Stdin, os.Stdout)
		return
	}
	goleak.VerifyTestMain(m)
}

func gateIn(dir string) grant.Gate {
	return grant.Gate{TrustFile: filepath.Join(dir, "authority.json"), Owner: os.Getuid(), UsedDir: dir, Path: []string{dir}}
}

func (w *world) reach(options hosttest.Options) *hosttest.Server {
	server, err := hosttest.Start(options)
	require.NoError(w.t, err)
	w.t.Cleanup(func() { assert.NoError(w.t, server.Close()) })
	w.connector.Targets = map[string]targethost.Config{"web": server.Config()}
	return server
}

// reachGate returns a server that forces the gate in dir.
func (w *world) reachGate() (server *hosttest.Server, dir string) {
	dir = w.t.TempDir()
	require.NoError(w.t, os.Chmod(dir, 0o700))
	self, err := os.Executable()
	require.NoError(w.t, err)
	return w.reach(hosttest.Options{ForcedCommand: self, Env: []string{"TEST_GATE=" + dir, "GORACE=atexit_sleep_ms=0"}}), dir
}

func (w *world) doctor() Finding {
	findings, err := w.connector.Doctor(w.t.Context())
	require.NoError(w.t, err)
	return findings[0]
}

func TestFromEnrolmentToAChangedHostKey(t *testing.T) {
	w := newWorld(t)
	server, dir := w.reachGate()
	config, gate := server.Config(), gateIn(dir)
	hostname, err := os.Hostname()
	require.NoError(t, err)
	private := []string{server.SignIn().Password.Value, config.Address.Host, config.Address.User, hostname, server.Addr().Addr().String()}
	script := "#!/bin/sh\n"
	for _, word := range private {
		script += "echo " + remote.Quote(word) + "\n"
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "free"), []byte(script), 0o700))

	assert.Contains(t, w.doctor().Message, "not set up")
	require.NoError(t, gate.Bootstrap(grant.Route{Project: "shop", Connector: "dc1", Target: "web"}, w.perform(Action{Kind: ShowFingerprint}).Text))
	assert.Contains(t, w.doctor().Message, "target_disabled")
	w.perform(Action{Kind: Confirm, Subject: "web", HostKey: config.HostKeys.Pin})
	assert.Contains(t, w.doctor().Message, "authority_needed")

	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, w.connector.Run(ctx)) })
	defer running.Wait()
	defer stop()
	ask := func(operation string) Request {
		id := w.create(operation).ID
		w.perform(Action{Kind: Approve, Subject: id})
		request, err := w.Poll(ctx, w.agent, id, time.Minute)
		require.NoError(t, err)
		return request
	}
	w.requireEnd(ask("host.memory").ID, Failed, grant.ErrAuthority)

	_, err = gate.Apply([]byte(w.perform(Action{Kind: ShowAuthority, Subject: "web"}).Text))
	require.NoError(t, err)
	assert.True(t, w.doctor().Ready)
	good := ask("host.memory")
	require.Nil(t, good.Failure)
	assert.Equal(t, "[masked:target.password]\n[masked:name]\n[masked:name]\n[masked:name]\n[masked:address]\n", good.Result.Output)
	transcript := w.perform(Action{Kind: ShowTranscript, Subject: good.ID}).Text
	assert.Contains(t, transcript, config.Address.Host)
	assert.NotContains(t, transcript, private[0])
	w.requireEnd(ask("host.uptime").ID, Failed, fault.Unsupported)

	require.NoError(t, server.ChangeHostKeys())
	before := server.Counts().SignIns
	changed := ask("host.memory")
	w.requireEnd(changed.ID, Failed, fault.HostKeyChanged)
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
			w.perform(Action{Kind: Confirm, Subject: "web", HostKey: server.Config().HostKeys.Pin})
			assert.Regexp(t, "not a gate|more than any gate|another grant", w.doctor().Message)
			assert.Equal(t, pending, w.web().State)
		})
	}
}

func TestAGrantGoesOnlyToTheConfirmedKey(t *testing.T) {
	w := readyWorld(t)
	server := w.reach(hosttest.Options{}) // the connector pins this server's key, which is not the confirmed one
	id := w.create("host.load").ID
	require.NoError(t, w.connector.serveOne(t.Context(), w.config.Logger))
	w.requireEnd(id, Failed, fault.HostKeyChanged)
	assert.Zero(t, server.Counts().Commands)
}
