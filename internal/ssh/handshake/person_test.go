package handshake_test

import (
	"context"
	"crypto/ed25519"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/ssh/handshake"
)

// A pushChooser takes the first choice of a menu.
type pushChooser struct{}

func (pushChooser) Answer(context.Context, string) (string, error) { return "1", nil }
func (pushChooser) Show([]string)                                  {}

// signInWithSecondStep signs in to a server in memory that takes a key, and then step.
func signInWithSecondStep(t *testing.T, step func(ask ssh.KeyboardInteractiveChallenge)) (*handshake.Conn, error) {
	t.Helper()
	key, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	require.NoError(t, err)
	var second ssh.ServerAuthCallbacks
	second.KeyboardInteractiveCallback = func(
		_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge,
	) (*ssh.Permissions, error) {
		step(ask)
		return &ssh.Permissions{}, nil
	}
	server := &ssh.ServerConfig{PublicKeyCallback: func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) {
		return nil, &ssh.PartialSuccessError{Next: second}
	}}
	server.AddHostKey(key)

	// Both sides write first, which one bare pipe would not let them.
	ours, near := net.Pipe()
	far, theirs := net.Pipe()
	t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	go func() { _, _ = io.Copy(near, far) }()
	go func() { _, _ = io.Copy(far, near) }()
	go func() { _, _, _, _ = ssh.NewServerConn(theirs, server) }()
	return handshake.Do(t.Context(), handshake.Request{
		Dial: func(context.Context, string, string) (net.Conn, error) { return ours, nil },
		User: "a", Limit: 20 * time.Second, CheckKey: func(context.Context, ssh.PublicKey) error { return nil },
		Credentials: handshake.Credentials{Signers: []ssh.Signer{key}, Person: pushChooser{}},
	})
}

func TestAPersonHasTimeToApproveAPush(t *testing.T) {
	t.Parallel()
	type challenge = ssh.KeyboardInteractiveChallenge
	menu := func(ask challenge) { _, _ = ask("", "1. Push", []string{"Option: "}, []bool{true}) }
	tell := func(ask challenge, text string) { _, _ = ask("", text, nil, nil) }
	for name, second := range map[string]struct {
		step       func(challenge)
		tookPerson bool
	}{
		"chosen from a menu": {func(ask challenge) { menu(ask); time.Sleep(time.Minute); tell(ask, "") }, true},
		"announced":          {func(ask challenge) { tell(ask, "Pushed"); time.Sleep(time.Minute) }, true},
		"told of afterwards": {func(ask challenge) { time.Sleep(time.Minute); tell(ask, "Pushed. Success") }, true},
		"waived":             {func(ask challenge) { tell(ask, "") }, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			conn, err := signInWithSecondStep(t, second.step)
			require.NoError(t, err, name)
			assert.Equal(t, second.tookPerson, conn.Prompted, name)
		})
	}

	synctest.Test(t, func(t *testing.T) {
		_, err := signInWithSecondStep(t, func(challenge) { <-t.Context().Done() })
		require.ErrorContains(t, err, "no verdict within 5m")
	})
}
