package pool_test

import (
	"context"
	"crypto/ed25519"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/handshake"
	"github.com/hostlink-sdk/hostlink/internal/ssh/pool"
)

// A world is a pool and an SSH server joined in memory, so that time can be faked.
type world struct {
	*pool.Pool
	down, silent atomic.Bool
	open         atomic.Int32 // connections

	// admit decides on a connection's nth session, counting both from 0.
	admit func(connection, n int) bool

	mu     sync.Mutex
	dials  []time.Duration // since the last call of takeDials
	since  time.Time
	events []string
}

func inWorld(t *testing.T, test func(t *testing.T, w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{since: time.Now(), admit: func(int, int) bool { return true }}
		var connections atomic.Int32
		w.Pool = pool.New(t.Context(), pool.Config{
			Dial: func(ctx context.Context, _ bool) (*handshake.Conn, error) {
				return handshake.Do(ctx, handshake.Request{
					Dial:     func(context.Context, string, string) (net.Conn, error) { return w.dial(&connections) },
					CheckKey: func(context.Context, ssh.PublicKey) error { return nil },
					Limit:    20 * time.Second,
				})
			},
			OnConnect: func(bool) { w.record("connected") },
			OnLost:    func() { w.record("lost") },
			OnExtra:   func() {},
		})
		defer w.Close()
		test(t, w)
	})
}

func (w *world) record(event string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.events = append(w.events, event)
}

func (w *world) takeDials() []time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	dials := w.dials
	w.dials, w.since = nil, time.Now()
	return dials
}

func (w *world) dial(connections *atomic.Int32) (net.Conn, error) {
	w.mu.Lock()
	w.dials = append(w.dials, time.Since(w.since))
	w.mu.Unlock()
	if w.down.Load() {
		return nil, errors.New("connection refused")
	}
	client, near := net.Pipe()
	far, server := net.Pipe()
	go w.carry(far, near)
	go w.carry(near, far)
	go w.serve(server, int(connections.Add(1))-1)
	return client, nil
}

func (w *world) carry(dst io.WriteCloser, src io.Reader) {
	defer dst.Close()
	for buffer := make([]byte, 32<<10); ; {
		n, err := src.Read(buffer)
		if err != nil {
			return
		}
		if !w.silent.Load() {
			_, _ = dst.Write(buffer[:n])
		}
	}
}

func (w *world) serve(transport net.Conn, connection int) {
	w.open.Add(1)
	defer w.open.Add(-1)
	key, _ := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(key)
	_, channels, requests, err := ssh.NewServerConn(transport, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	n := 0
	for channel := range channels {
		if w.admit(connection, n) {
			_, _, _ = channel.Accept()
		} else {
			_ = channel.Reject(ssh.Prohibited, "no")
		}
		n++
	}
}

func (w *world) session(t *testing.T) *pool.Channel {
	t.Helper()
	channel, err := w.Session(t.Context())
	require.NoError(t, err)
	return channel
}

func TestQuietLinkLivesAndSilentOneIsGivenUp(t *testing.T) {
	for offset := range 11 {
		inWorld(t, func(t *testing.T, w *world) {
			t.Helper()
			channel := w.session(t)
			time.Sleep(10*time.Minute + time.Duration(offset)*time.Second)
			require.True(t, channel.Ping())

			w.silent.Store(true)
			cut := time.Now()
			<-channel.Closed()
			assert.WithinRange(t, time.Now(), cut.Add(15*time.Second), cut.Add(25*time.Second))

			w.silent.Store(false)
			w.session(t)
			assert.Equal(t, []string{"connected", "lost", "connected"}, w.events)
		})
	}
}

func TestCallerThatWaitsOnASilentLinkFails(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		t.Helper()
		w.session(t)
		synctest.Wait()
		w.silent.Store(true)
		w.session(t) // the spare
		cut := time.Now()
		_, err := w.Session(t.Context())
		require.ErrorIs(t, err, fault.LinkLost)
		assert.LessOrEqual(t, time.Since(cut), 25*time.Second)
	})
}

func TestReconnectBacksOffAndGivesUp(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		t.Helper()
		main, err := w.Main(t.Context())
		require.NoError(t, err)
		w.down.Store(true)
		require.NoError(t, main.Close())
		synctest.Wait()
		w.takeDials()

		_, err = w.Session(t.Context())
		require.ErrorIs(t, err, fault.LinkLost)
		const ms = time.Millisecond
		assert.Equal(t, []time.Duration{0, 250 * ms, 750 * ms, 1750 * ms, 3750 * ms, 7750 * ms}, w.takeDials())

		time.AfterFunc(time.Second, func() { w.down.Store(false) })
		w.session(t)
		assert.Len(t, w.takeDials(), 4)
	})
}

func TestCallRightAfterALossConnectsAgain(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		t.Helper()
		for range 100 {
			channel := w.session(t)
			main, err := w.Main(t.Context())
			require.NoError(t, err)
			synctest.Wait()
			require.NoError(t, main.Close())
			_, err = channel.Read(make([]byte, 1))
			require.Error(t, err)
			require.True(t, w.session(t).Ping())
		}
	})
}

func TestExtraConnectionClosesOnlyWhenIdle(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		t.Helper()
		channel, err := w.Apart(t.Context())
		require.NoError(t, err)
		time.Sleep(10 * time.Minute)
		require.NoError(t, channel.Close())
		time.Sleep(29 * time.Second)
		assert.EqualValues(t, 2, w.open.Load())
		time.Sleep(7 * time.Second)
		assert.EqualValues(t, 1, w.open.Load())
	})
}

func TestUrgentCallerSoonRetriesARefusedConnection(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		t.Helper()
		w.admit = func(_, n int) bool { return n == 0 }
		w.session(t)
		w.down.Store(true)
		time.AfterFunc(time.Second/2, func() { w.down.Store(false) })
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		_, err := w.Urgent(ctx)
		require.NoError(t, err)
	})
}

func TestExtraConnectionWithNoSessionFailsNobody(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		t.Helper()
		var freed atomic.Bool
		w.admit = func(connection, n int) bool { return connection == 0 && (n == 0 || freed.Load()) }
		first := w.session(t)
		time.AfterFunc(10*time.Second, func() {
			freed.Store(true)
			_ = first.Close()
		})
		w.session(t)
		assert.Len(t, w.takeDials(), 2)
	})
}

func TestServerIsGivenTimeToFreeASession(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		t.Helper()
		free := time.Now().Add(time.Second)
		w.admit = func(int, int) bool { return time.Now().After(free) }
		_, err := w.Main(t.Context())
		require.NoError(t, err)
		w.down.Store(true)
		w.session(t)
	})
	inWorld(t, func(t *testing.T, w *world) {
		t.Helper()
		w.admit = func(int, int) bool { return false }
		_, err := w.Session(t.Context())
		require.ErrorIs(t, err, fault.Unsupported)
	})
}

func TestSilentConnectionIsKeptForAJobAlone(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		t.Helper()
		job := w.session(t)
		job.KeepAsJob()
		synctest.Wait()
		w.silent.Store(true)
		cut := time.Now()
		<-job.Abandoned()
		assert.LessOrEqual(t, time.Since(cut), 25*time.Second, "the link is lost as soon as ever")
		<-job.Closed()
		assert.WithinRange(t, time.Now(), cut.Add(7*time.Minute), cut.Add(8*time.Minute))

		w.silent.Store(false)
		job = w.session(t)
		job.KeepAsJob()
		synctest.Wait()
		w.silent.Store(true)
		<-job.Abandoned()
		require.NoError(t, job.Close())
		time.Sleep(6 * time.Second)
		assert.Zero(t, w.open.Load(), "with its last job")
	})
}

func TestOnlyACallerWhoHasQueuedPassesTheRateLimit(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		t.Helper()
		w.admit = func(_, n int) bool { return n == 0 }
		for range 4 {
			w.session(t)
		}
		dials := w.takeDials()
		require.Len(t, dials, 4)
		assert.Less(t, dials[2], time.Second)
		assert.GreaterOrEqual(t, dials[3]-dials[2], 2*time.Second, "a trial at the start may have been the fourth")
		_, err := w.Apart(t.Context())
		require.ErrorIs(t, err, fault.Unsupported)

		time.Sleep(31 * time.Second)
		_, err = w.Apart(t.Context())
		require.NoError(t, err)
	})
}
