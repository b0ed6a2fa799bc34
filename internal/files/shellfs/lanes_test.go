//go:build unix

package shellfs_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/internal/files/shellfs"
	"github.com/hostlink-sdk/hostlink/internal/ssh/handshake"
	"github.com/hostlink-sdk/hostlink/internal/ssh/pool"
	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

// far returns a driver that takes server for a far one.
func far(t *testing.T, server *hosttest.Server) filesys.Driver {
	t.Helper()
	key, err := ssh.ParsePrivateKey([]byte(server.SignIn().Keys[0].PEM.Reveal()))
	require.NoError(t, err)
	connections := pool.New(t.Context(), pool.Config{
		Dial: func(ctx context.Context, _ bool) (*handshake.Conn, error) {
			return handshake.Do(ctx, handshake.Request{
				Dial: server.DialContext, Address: server.Addr().String(), User: server.Config().Address.User, Limit: time.Minute,
				CheckKey:    func(context.Context, ssh.PublicKey) error { return nil },
				Credentials: handshake.Credentials{Signers: []ssh.Signer{key}},
			})
		},
		OnConnect: func(bool) {}, OnLost: func() {}, OnExtra: func() {},
	})
	t.Cleanup(connections.Close)
	runner := remote.NewRunner(connections, remote.Config{})
	t.Cleanup(runner.Stop)
	return shellfs.New(shellfs.Config{Runner: runner, RoundTrip: func() time.Duration { return time.Second }})
}

func TestAFarCopyNeedsNoSecondConnection(t *testing.T) {
	busyBox, err := exec.LookPath("busybox")
	if err != nil {
		t.Skip("busybox is not installed")
	}
	bin := t.TempDir()
	require.NoError(t, exec.CommandContext(t.Context(), busyBox, "--install", "-s", bin).Run())
	server := hosttest.Serve(t, hosttest.Options{MaxConnections: 1, Env: []string{"PATH=" + bin}})
	driver, data := far(t, server), make([]byte, 48<<20+7)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data)

	size := int64(len(data))
	require.NoError(t, filesys.Do(t.Context(), "", func(ctx context.Context, op *filesys.Operation) error {
		return driver(op).Write(ctx, "file", filesys.Change{SizeHint: size}, func(w io.Writer) error {
			_, err := w.Write(data)
			return err
		})
	}))
	assert.Greater(t, server.Counts().Connections, 1, "it asked for more")
	there, err := os.ReadFile(server.Dir() + "/file")
	require.NoError(t, err)
	assert.True(t, bytes.Equal(data, there))

	want, back := sha256.Sum256(data), sha256.New()
	require.NoError(t, filesys.Do(t.Context(), "", func(ctx context.Context, op *filesys.Operation) error {
		return driver(op).Read(ctx, "file", filesys.Range{SizeHint: size}, back)
	}))
	assert.Equal(t, want[:], back.Sum(nil))
}
