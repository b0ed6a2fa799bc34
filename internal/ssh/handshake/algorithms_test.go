package handshake_test

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/ssh/handshake"
)

func TestAnRSAKeySignsWithSHA1OnlyWhereThatIsTurnedOn(t *testing.T) {
	t.Parallel()
	private, err := rsa.GenerateKey(rand.Reader, 1024) //nolint:gosec // it is quick to make
	require.NoError(t, err)
	key, err := ssh.NewSignerFromKey(private)
	require.NoError(t, err)

	signIn := func(weak ssh.Algorithms, serverTakes ...string) ([]string, error) {
		server := &ssh.ServerConfig{
			PublicKeyAuthAlgorithms: serverTakes,
			PublicKeyCallback:       func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) { return &ssh.Permissions{}, nil },
		}
		server.AddHostKey(key)
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer listener.Close()
		go func() {
			if conn, err := listener.Accept(); err == nil {
				_, _, _, _ = ssh.NewServerConn(conn, server) // it ends with the client
			}
		}()
		conn, err := handshake.Do(t.Context(), handshake.Request{
			Dial: new(net.Dialer).DialContext, Address: listener.Addr().String(), User: "a", Limit: time.Minute, Weak: weak,
			CheckKey:    func(context.Context, ssh.PublicKey) error { return nil },
			Credentials: handshake.Credentials{Signers: []ssh.Signer{key}},
		})
		if err != nil {
			return nil, err
		}
		return conn.Weak, conn.Close()
	}

	_, err = signIn(ssh.Algorithms{}, ssh.KeyAlgoRSA)
	require.ErrorContains(t, err, "PubkeyAcceptedAlgorithms +ssh-rsa")
	turnedOn := ssh.Algorithms{PublicKeyAuths: []string{ssh.KeyAlgoRSA}}
	used, err := signIn(turnedOn, ssh.KeyAlgoRSA)
	require.NoError(t, err)
	assert.Equal(t, []string{ssh.KeyAlgoRSA}, used)
	used, err = signIn(turnedOn, ssh.KeyAlgoRSA, ssh.KeyAlgoRSASHA512)
	require.NoError(t, err)
	assert.Empty(t, used)
}
