package targethost_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

const oneTimeCode = "492817"

// A typist gives each of its replies in turn, after a delay.
type typist struct {
	delay time.Duration

	mu      sync.Mutex
	replies []string
	asked   int
	shown   []string
}

func (p *typist) Answer(ctx context.Context, _ string) (string, error) {
	select {
	case <-time.After(p.delay):
	case <-ctx.Done():
		return "", ctx.Err()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.asked++
	return p.replies[min(p.asked, len(p.replies))-1], nil
}

func (p *typist) Show(lines []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.shown = append(p.shown, lines...)
}

// attendedBy connects to a server in memory, so that minutes can pass in a bubble.
func attendedBy(t *testing.T, person targethost.Person, options hosttest.Options) (*targethost.Link, *hosttest.Server, error) {
	t.Helper()
	options.InMemory = true
	server := hosttest.Serve(t, options)
	config := server.Config()
	config.Person = person
	link, err := targethost.Connect(t.Context(), config)
	if err == nil {
		t.Cleanup(func() { _ = link.Close() })
	}
	return link, server, err
}

func TestAPersonHasTimeForACodeAndThreeTries(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		options := hosttest.Options{Code: oneTimeCode}
		person := &typist{delay: time.Minute, replies: []string{"111222", "333444", oneTimeCode}}
		link, server, err := attendedBy(t, person, options)
		require.NoError(t, err)
		secrets, err := link.Secrets(t.Context(), "box")
		require.NoError(t, err)
		last := secrets[len(secrets)-1]
		assert.Equal(t, "box.answer "+oneTimeCode, last.Name+" "+last.Reveal())
		require.ErrorIs(t, link.PrepareFreshSignIn(t.Context()), targethost.ErrUnsupported)

		server.DropConnections()
		synctest.Wait()
		require.NoError(t, link.Connect(t.Context()))
		assert.Equal(t, 4, person.asked, "a reconnect asks again")

		person = &typist{replies: []string{"111222"}}
		_, _, err = attendedBy(t, person, options)
		require.ErrorIs(t, err, targethost.ErrSignInFailed)
		assert.Equal(t, 3, person.asked)

		_, _, err = attendedBy(t, &typist{delay: time.Hour}, options)
		require.ErrorContains(t, err, "nobody answered the server's question within 5m")
		_, _, err = attendedBy(t, nil, options)
		require.ErrorContains(t, err, `asks "Verification code:", and there is nobody to ask`)
	})
}

func TestAMistypedCodeAtAReconnectIsNotHeldAgainstThePassword(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		server := hosttest.Serve(t, hosttest.Options{InMemory: true, Prompts: []string{"Password: ", "Code: "}})
		config, right := server.Config(), server.SignIn().Password.Reveal()
		config.Person = &typist{replies: []string{right, "mistyped", right}}
		link, err := targethost.Connect(t.Context(), config)
		require.NoError(t, err)
		defer link.Close()
		server.DropConnections()
		synctest.Wait()
		require.ErrorIs(t, link.Connect(t.Context()), targethost.ErrSignInFailed)
		require.NoError(t, link.Connect(t.Context()))
	})
}

func TestABannerIsShownSafelyWithTimeToAct(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		options := hosttest.Options{
			Banner:      "Visit https://login.test/a\r\n\r\n\x1b[2Jhidden\rline\n" + strings.Repeat("more\n", 5000),
			LetsInAfter: 4 * time.Minute,
		}
		person := &typist{}
		link, _, err := attendedBy(t, person, options)
		require.NoError(t, err)
		assert.Equal(t, []string{"Visit https://login.test/a", `\x1b[2Jhidden\rline`}, person.shown[:2])
		assert.Less(t, len(person.shown), 2000)
		assert.True(t, link.Info().NeedsPerson)

		_, _, err = attendedBy(t, nil, options)
		require.ErrorContains(t, err, "nobody to show it to")
		assert.NotContains(t, err.Error(), "login.test")

		options.LetsInAfter = time.Hour
		_, _, err = attendedBy(t, person, options)
		require.ErrorContains(t, err, "no verdict within 5m")

		began := time.Now()
		_, _, err = attendedBy(t, person, hosttest.Options{Banner: "A legal notice", StallAt: hosttest.SignIn})
		require.Error(t, err)
		assert.Equal(t, 20*time.Second, time.Since(began), "a banner before credentials earns no time")
	})
}

func TestALinkThatCostACodeKeepsToOneConnectionAndCanStillStopACommand(t *testing.T) {
	t.Parallel()
	const sessions = 5
	server := hosttest.Serve(t, hosttest.Options{Code: oneTimeCode, MaxSessions: sessions})
	config, person := server.Config(), &typist{replies: []string{oneTimeCode}}
	config.Person = person
	link, err := targethost.Connect(t.Context(), config)
	require.NoError(t, err)
	defer link.Close()

	ctx, stop := context.WithCancel(t.Context())
	started := make(chan struct{}, 2*sessions)
	var calls sync.WaitGroup
	for range 2 * sessions {
		calls.Go(func() {
			_, err := link.Run(ctx, targethost.Command{Line: "echo; sleep 600", Stdout: signalOnWrite(started)})
			assert.ErrorIs(t, err, context.Canceled, "which says that the command is gone")
		})
	}
	for range sessions - 1 {
		<-started
	}
	stop()
	calls.Wait()
	assert.Equal(t, []int{1, 1}, []int{server.Counts().Connections, person.asked})
}

type signalOnWrite chan<- struct{}

func (s signalOnWrite) Write(p []byte) (int, error) {
	s <- struct{}{}
	return len(p), nil
}
