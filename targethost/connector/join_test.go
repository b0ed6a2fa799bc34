//go:build linux

package connector

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/grant"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

func TestOneProbeIsEnoughForAServerWithANewKey(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	signer := w.perform(observe.Action{Kind: observe.ShowFingerprint})
	for range 2 { // the second server takes the place of an enabled one
		server, dir := w.reachGate()
		require.NoError(t, gateIn(dir).Bootstrap(grant.Route{Project: "shop", Connector: "dc1", Target: "web"}, signer))
		require.NoError(t, w.connector.Probe(t.Context(), "web"))
		require.True(t, w.web().Probed)
		require.False(t, w.web().Confirmed)
		w.perform(observe.Action{Kind: observe.Confirm, Subject: "web", HostKey: server.Config().HostKeys.Pin})
		assert.Equal(t, "enabled", w.web().State)
	}
}

func TestJoiningKeepsItsKeyAndSavesNoBadTarget(t *testing.T) {
	dir := t.TempDir()
	first, err := GateKey(dir)
	require.NoError(t, err)
	again, err := GateKey(dir)
	require.NoError(t, err)
	assert.Equal(t, first, again)

	const pin = "SHA256:YKyF4eN8LZ8G7srIv0qkjRc+HdH+HXh37ocVyOBxCTE"
	for _, bad := range []NewTarget{{"../web", "gate@web", pin}, {"web", "web", pin}, {"web", "gate@web", ""}, {"web", "gate@web", first}} {
		require.Error(t, bad.Save(dir), bad)
	}
	assert.NoDirExists(t, filepath.Join(dir, "targets"))

	require.NoError(t, os.WriteFile(filepath.Join(dir, gateKeyFile), []byte("damaged"), 0o600))
	_, err = GateKey(dir)
	require.ErrorContains(t, err, "cannot be used")
}
