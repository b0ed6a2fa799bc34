package targethost_test

import (
	"crypto/ed25519"
	"net"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

// serveAgent returns the socket of an ssh-agent that holds keys, and their public halves.
func serveAgent(t *testing.T, keys ...any) (string, []ssh.PublicKey) {
	t.Helper()
	keyring, public := agent.NewKeyring(), make([]ssh.PublicKey, len(keys))
	for i, key := range keys {
		require.NoError(t, keyring.Add(agent.AddedKey{PrivateKey: key}))
		signer, err := ssh.NewSignerFromKey(key)
		require.NoError(t, err)
		public[i] = signer.PublicKey()
	}
	listener, err := net.Listen("unix", filepath.Join(t.TempDir(), "s"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = agent.ServeAgent(keyring, conn)
			_ = conn.Close()
		}
	}()
	return listener.Addr().String(), public
}

func TestAgentKeysInOrder(t *testing.T) {
	server := serve(t, hosttest.Options{})
	right, err := ssh.ParseRawPrivateKey([]byte(server.SignIn().Keys[0].PEM.Reveal()))
	require.NoError(t, err)
	socket, public := serveAgent(t, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), right)
	config := server.Config()

	config.SignIn = targethost.SignIn{AgentSocket: socket, AgentKeys: []ssh.PublicKey{public[1], public[0]}}
	assert.Equal(t, "ssh-agent", connect(t, config).Info().Method)
	assert.Equal(t, 1, server.Counts().SignIns)

	config.SignIn = targethost.SignIn{AgentSocket: socket, AgentKeys: public[:1]}
	_, err = targethost.Connect(t.Context(), config)
	require.ErrorIs(t, err, targethost.ErrSignInFailed)
}
