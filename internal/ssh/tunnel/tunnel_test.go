package tunnel_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/hostlink-sdk/hostlink/internal/ssh/tunnel"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// meet dials address and returns that end, and the one that listener accepts.
func meet(t *testing.T, address net.Addr, listener net.Listener) (near, far tunnel.Stream) {
	t.Helper()
	a, err := net.Dial("tcp", address.String())
	require.NoError(t, err)
	b, err := listener.Accept()
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = a.Close(), b.Close() })
	return a.(tunnel.Stream), b.(tunnel.Stream)
}

func wrapped(t *testing.T, lost error) (conn, peer tunnel.Stream) {
	t.Helper()
	listener := listen(t)
	conn, peer = meet(t, listener.Addr(), listener)
	conn = tunnel.WithDeadlines(conn, func() error { return lost })
	t.Cleanup(func() { _ = conn.Close() })
	return conn, peer
}

func requireHalfClose(t *testing.T, asker, answerer tunnel.Stream) {
	t.Helper()
	for _, ends := range [][2]tunnel.Stream{{asker, answerer}, {answerer, asker}} {
		_, err := io.WriteString(ends[0], "words")
		require.NoError(t, err)
		require.NoError(t, ends[0].CloseWrite())
		got, err := io.ReadAll(ends[1])
		require.NoError(t, err)
		require.Equal(t, "words", string(got))
	}
}

func TestHalfClose(t *testing.T) {
	conn, peer := wrapped(t, nil)
	requireHalfClose(t, conn, peer)
	require.NoError(t, conn.SetDeadline(time.Now()))
	conn, peer = wrapped(t, nil)
	requireHalfClose(t, peer, conn)
}

func TestDeadlinesInterruptAndLoseNothing(t *testing.T) {
	conn, peer := wrapped(t, nil)
	data := make([]byte, 32<<20) // more than the sockets hold
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)

	require.NoError(t, conn.SetDeadline(time.Now().Add(20*time.Millisecond)))
	n, err := conn.Write(data)
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	_, err = conn.Read(make([]byte, 1))
	timeout, ok := errors.AsType[net.Error](err)
	require.True(t, ok && timeout.Timeout(), "%v", err)

	require.NoError(t, conn.SetDeadline(time.Time{}))
	go func() {
		_, _ = conn.Write(data[n:])
		_ = conn.Close()
	}()
	got, err := io.ReadAll(peer)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(data, got), "the bytes differ")
}

func TestWaitingCallsEnd(t *testing.T) {
	for want, interrupt := range map[error]func(net.Conn) error{
		net.ErrClosed:          net.Conn.Close,
		os.ErrDeadlineExceeded: func(conn net.Conn) error { return conn.SetDeadline(time.Unix(1, 0)) },
	} {
		conn, _ := wrapped(t, nil)
		var calls sync.WaitGroup
		for _, call := range []func([]byte) (int, error){conn.Read, conn.Read, conn.Write, conn.Write} {
			calls.Go(func() {
				_, err := call(make([]byte, 32<<20))
				assert.ErrorIs(t, err, want)
			})
		}
		require.NoError(t, interrupt(conn))
		calls.Wait()
	}
}

func TestALostLinkIsNoCleanEnd(t *testing.T) {
	lost := errors.New("lost")
	conn, peer := wrapped(t, lost)
	_, _ = io.WriteString(peer, "half")
	require.NoError(t, peer.Close())
	got, err := io.ReadAll(conn)
	require.ErrorIs(t, err, lost)
	assert.Equal(t, "half", string(got))
}

func TestJoin(t *testing.T) {
	front, back := listen(t), listen(t)
	ctx, cancel := context.WithCancel(t.Context())
	refuse, joined := make(chan error, 1), make(chan error)
	go func() {
		joined <- tunnel.Join(ctx, front, func(context.Context) (net.Conn, error) {
			select {
			case err := <-refuse:
				return nil, err
			default:
				return net.Dial("tcp", back.Addr().String())
			}
		})
	}()

	refuse <- errors.New("refused")
	dropped, err := net.Dial("tcp", front.Addr().String())
	if err == nil {
		defer dropped.Close()
		_, err = io.ReadAll(dropped)
	}
	require.Error(t, err)

	near, far := meet(t, front.Addr(), back)
	requireHalfClose(t, near, far)

	near, _ = meet(t, front.Addr(), back)
	cancel()
	require.NoError(t, <-joined)
	_, err = io.ReadAll(near)
	assert.Error(t, err, "a cut stream must not look whole")
}

func TestListenerComesBack(t *testing.T) {
	first, second, final := listen(t), listen(t), errors.New("final")
	script := []func() (net.Listener, error){
		func() (net.Listener, error) { return first, nil },
		func() (net.Listener, error) { return nil, errors.New("still down") },
		func() (net.Listener, error) { return second, nil },
		func() (net.Listener, error) { return nil, final },
	}
	listener, err := tunnel.Listen(t.Context(), tunnel.Source{
		Open: func(context.Context) (net.Listener, error) {
			step := script[0]
			script = script[1:]
			return step()
		},
		Final: func(err error) bool { return errors.Is(err, final) },
	})
	require.NoError(t, err)
	defer listener.Close()

	for _, current := range []net.Listener{first, second} {
		near, far := meet(t, current.Addr(), listener)
		requireHalfClose(t, near, far)
		require.NoError(t, current.Close())
	}
	_, err = listener.Accept()
	assert.ErrorIs(t, err, final)
}
