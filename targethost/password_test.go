package targethost_test

import (
	"context"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/ssh/handshake"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

func TestWrongPasswordIsTriedOnce(t *testing.T) {
	server := serve(t, hosttest.Options{})
	config := server.Config()
	config.SignIn, config.Lazy = targethost.SignIn{Password: mask.NewSecret("", "wrong password")}, true
	link := connect(t, config)
	for range 3 {
		_, err := link.Run(t.Context(), targethost.Command{Line: "true"})
		require.ErrorIs(t, err, targethost.ErrSignInFailed)
	}
	assert.Equal(t, 1, server.Counts().SignIns)

	config.SignIn, config.Lazy = nil, false
	_, err := targethost.Connect(t.Context(), config)
	require.ErrorIs(t, err, targethost.ErrSignInMissing)
}

func TestPasswordAnswersOnlyItsOwnQuestion(t *testing.T) {
	for _, c := range []struct {
		prompts   []string
		passwords int
	}{
		{[]string{"Password: ", "Verification code:"}, 1},
		{[]string{"Password: ", "Current password:"}, 1},
		{[]string{"Verification code:"}, 0},
		{[]string{"New password:"}, 0},
		{[]string{"One-time password (OATH):"}, 0},
	} {
		server := serve(t, hosttest.Options{Prompts: c.prompts})
		_, err := targethost.Connect(t.Context(), server.Config())
		require.ErrorIs(t, err, targethost.ErrSignInFailed)
		assert.Contains(t, err.Error(), c.prompts[len(c.prompts)-1])
		assert.Equal(t, c.passwords, server.Counts().Passwords)
	}
	server := serve(t, hosttest.Options{Prompts: []string{"Passwort für ann@code: "}})
	assert.Equal(t, "keyboard-interactive", connect(t, server.Config()).Info().Method)
}

func byPassword(server *hosttest.Server) targethost.Config {
	config := server.Config()
	config.SignIn, config.Lazy = targethost.SignIn{Password: server.SignIn().Password}, true
	return config
}

func TestExtraConnectionsTryAChangedPasswordOnce(t *testing.T) {
	for _, prompts := range [][]string{nil, {"Password:"}} {
		synctest.Test(t, func(t *testing.T) {
			server := serve(t, hosttest.Options{InMemory: true, MaxSessions: 1, StallAt: hosttest.Login, Prompts: prompts})
			config := byPassword(server)
			config.Lazy = false
			config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
				time.Sleep(time.Second) // so that all are under way before the first is refused
				return server.DialContext(ctx, network, address)
			}
			link := connect(t, config)
			server.ChangePassword()
			var all sync.WaitGroup
			for range 6 {
				all.Go(func() { _, _ = link.Run(t.Context(), targethost.Command{Line: "true"}) })
			}
			all.Wait()
			assert.Equal(t, 3, server.Counts().Connections)
			assert.Equal(t, 1, server.Counts().WrongPasswords)
		})
	}
}

// A sluggish connection takes a second for each read.
type sluggish struct{ net.Conn }

func (c sluggish) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err == nil {
		time.Sleep(time.Second)
	}
	return n, err
}

func TestWaitForATurnWithThePasswordIsNotCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := serve(t, hosttest.Options{InMemory: true})
		request := handshake.Request{
			Address: server.Addr().String(), User: server.Config().Address.User,
			Limit:       12 * time.Second, // enough for one sign-in, and not for all in a row
			CheckKey:    func(context.Context, ssh.PublicKey) error { return nil },
			Credentials: handshake.Credentials{Password: server.SignIn().Password, Guard: handshake.NewPasswordGuard()},
			Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
				conn, err := server.DialContext(ctx, network, address)
				return sluggish{conn}, err
			},
		}
		var all sync.WaitGroup
		for range 12 {
			all.Go(func() {
				if conn, err := handshake.Do(t.Context(), request); assert.NoError(t, err) {
					_ = conn.Close()
				}
			})
		}
		all.Wait()
	})
}

func TestPasswordThatMeetsNoVerdictIsHeldBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := serve(t, hosttest.Options{InMemory: true, StallAt: hosttest.SignIn})
		link := connect(t, byPassword(server))
		fails := func(want error, signIns int) {
			t.Helper()
			_, err := link.Run(t.Context(), targethost.Command{Line: "true"})
			require.ErrorIs(t, err, want)
			assert.Equal(t, signIns, server.Counts().SignIns)
		}
		fails(targethost.ErrUnreachable, 1)
		fails(targethost.ErrUnreachable, 1)
		time.Sleep(2 * time.Minute)
		fails(targethost.ErrUnreachable, 2) // the link may have been at fault, but not twice
		time.Sleep(time.Hour)
		fails(targethost.ErrSignInFailed, 2)
	})
}

func TestARefusalDoesNotGiveAWeakPasswordAway(t *testing.T) {
	config := serve(t, hosttest.Options{}).Config()
	config.SignIn = targethost.SignIn{Password: mask.NewSecret("pw", "password")}
	_, err := targethost.Connect(t.Context(), config)
	require.ErrorIs(t, err, targethost.ErrSignInFailed)
	assert.NotContains(t, err.Error(), "[masked:")
}
