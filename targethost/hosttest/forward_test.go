//go:build unix

package hosttest_test

import (
	"io"
	"net"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

// exchange sends a question and a half-close one way, and an answer back.
func exchange(t *testing.T, listener net.Listener, dial func(network, address string) (net.Conn, error)) {
	t.Helper()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			question, _ := io.ReadAll(conn)
			_, _ = conn.Write(append(question, " pong"...))
		}
	}()
	conn, err := dial(listener.Addr().Network(), listener.Addr().String())
	require.NoError(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "ping")
	require.NoError(t, err)
	require.NoError(t, conn.(interface{ CloseWrite() error }).CloseWrite())
	answer, err := io.ReadAll(conn)
	require.NoError(t, err)
	assert.Equal(t, "ping pong", string(answer))

	require.NoError(t, listener.Close())
	_, err = dial(listener.Addr().Network(), listener.Addr().String())
	require.Error(t, err)
}

func TestForwardsBothWays(t *testing.T) {
	srv := start(t, hosttest.Options{})
	client := connect(t, srv)
	for network, address := range map[string]string{"tcp": "127.0.0.1:0", "unix": filepath.Join(srv.Dir(), "s")} {
		listener, err := net.Listen(network, address)
		require.NoError(t, err)
		exchange(t, listener, client.Dial)

		listener, err = client.Listen(network, address)
		require.NoError(t, err)
		exchange(t, listener, net.Dial)
	}
	assert.Equal(t, 6, srv.Counts().Forwards)
}

func TestNoForwards(t *testing.T) {
	srv := start(t, hosttest.Options{NoForwards: true})
	client := connect(t, srv)
	_, err := client.Dial("unix", filepath.Join(srv.Dir(), "s"))
	require.ErrorContains(t, err, "prohibited")
	_, err = client.Listen("tcp", "127.0.0.1:0")
	require.ErrorContains(t, err, "denied")
}

func TestJumpHostReachesOnlyListedServers(t *testing.T) {
	inner := start(t, hosttest.Options{})
	jump := connect(t, start(t, hosttest.Options{JumpTo: []*hosttest.Server{inner}}))

	conn, err := jump.Dial("tcp", inner.Addr().String())
	require.NoError(t, err)
	client, err := handshake(conn, clientConfig(t, inner))
	require.NoError(t, err)
	assert.Equal(t, inner.Dir(), firstLine(t, newSession(t, client), "pwd"))

	conn, err = jump.Dial("tcp", "server.test:22")
	require.NoError(t, err, "by its name too")
	require.NoError(t, conn.Close())
	_, err = jump.Dial("tcp", "other.test:22")
	require.ErrorContains(t, err, "loopback only")
}
