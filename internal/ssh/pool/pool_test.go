package pool_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/handshake"
	"github.com/hostlink-sdk/hostlink/internal/ssh/pool"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newPool(t *testing.T, options hosttest.Options) (*pool.Pool, *hosttest.Server) {
	t.Helper()
	server := hosttest.Serve(t, options)
	p := pool.New(t.Context(), pool.Config{
		Dial: func(ctx context.Context, _ bool) (*handshake.Conn, error) {
			return handshake.Do(ctx, handshake.Request{
				Dial: server.DialContext, Address: server.Addr().String(), User: server.Config().Address.User, Limit: time.Minute,
				CheckKey:    func(context.Context, ssh.PublicKey) error { return nil },
				Credentials: handshake.Credentials{Password: server.SignIn().Password},
			})
		},
		OnConnect: func(bool) {}, OnLost: func() {}, OnExtra: func() {},
	})
	t.Cleanup(p.Close)
	return p, server
}

func TestPoolAddsConnectionsWhenChannelsRunOut(t *testing.T) {
	for _, options := range []hosttest.Options{{MaxSessions: 1}, {Version: "dropbear_2022.83"}} {
		p, server := newPool(t, options)
		for range 3 {
			_, err := p.Session(t.Context())
			require.NoError(t, err)
		}
		assert.Equal(t, 3, server.Counts().Connections)
	}
}

func TestCallersQueueWhereTheServerAllowsOneConnection(t *testing.T) {
	p, _ := newPool(t, hosttest.Options{MaxSessions: 1, MaxConnections: 1})
	first, err := p.Session(t.Context())
	require.NoError(t, err)
	_, err = p.Apart(t.Context())
	require.ErrorIs(t, err, fault.Unsupported)

	next := make(chan error)
	go func() {
		_, err := p.Session(t.Context())
		next <- err
	}()
	require.NoError(t, first.Close())
	require.NoError(t, <-next)
}

func TestApartReusesAnIdleConnection(t *testing.T) {
	p, server := newPool(t, hosttest.Options{})
	for range 3 {
		a, err := p.Apart(t.Context())
		require.NoError(t, err)
		b, err := p.Apart(t.Context())
		require.NoError(t, err)
		require.NoError(t, a.Close())
		require.NoError(t, b.Close())
	}
	assert.Equal(t, 3, server.Counts().Connections)
}

func TestWaitEndsWithItsContextOrThePool(t *testing.T) {
	p, _ := newPool(t, hosttest.Options{StallAt: hosttest.ChannelOpen})
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := p.Session(ctx)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	p.Close()
	_, err = p.Session(t.Context())
	require.ErrorIs(t, err, fault.LinkLost)
}
