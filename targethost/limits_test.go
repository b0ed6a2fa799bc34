//go:build unix

package targethost_test

import (
	"bufio"
	"context"
	"io"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/testkit"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

// stalling runs test against a server in memory, on a clock that jumps
// ahead whenever all wait. Nothing but the link's own limits ends a call there.
func stalling(t *testing.T, options hosttest.Options, test func(t *testing.T, link *targethost.Link)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		options.InMemory = true
		config := serve(t, options).Config()
		config.Lazy = true
		test(t, connect(t, config))
	})
}

// calls has each way to wait on a link, but for files.
func calls(link *targethost.Link) map[string]func(context.Context) error {
	command := func(c targethost.Command) func(context.Context) error {
		return func(ctx context.Context) error { return testkit.ErrorOf(link.Run(ctx, c)) }
	}
	return map[string]func(context.Context) error{
		"run":    command(targethost.Command{Line: "true"}),
		"sudo":   command(targethost.Command{Line: "true", Sudo: true}),
		"raw":    command(targethost.Command{Line: "true", Raw: true}),
		"posix":  func(ctx context.Context) error { return testkit.ErrorOf(link.HasPOSIXShell(ctx)) },
		"shell":  func(ctx context.Context) error { return testkit.ErrorOf(link.Shell(ctx, targethost.Terminal{})) },
		"dial":   func(ctx context.Context) error { return testkit.ErrorOf(link.DialContext(ctx, "tcp", "127.0.0.1:1")) },
		"listen": func(ctx context.Context) error { return testkit.ErrorOf(link.Listen(ctx, "tcp", "127.0.0.1:0")) },
	}
}

func TestOwnLimitsEndAStall(t *testing.T) {
	const connecting = "run sudo raw posix shell dial listen"
	for _, c := range []struct {
		stage       hosttest.Stage
		calls, says string
	}{
		{hosttest.Greeting, connecting, "unreachable: .* no answer within 20s"},
		{hosttest.KeyExchange, connecting, "unreachable: .* no answer within 20s"},
		{hosttest.SignIn, connecting, "unreachable: .* no answer within 20s"},
		{hosttest.ChannelOpen, "run sudo raw posix shell", "link_lost: the server opened no session within 30s, so nothing was sent"},
		{hosttest.ChannelOpen, "dial", "unreachable: the server did not reach .* within 30s"},
		{hosttest.Request, "run raw posix shell", "failed: .* did not start within 30s"},
		{hosttest.Login, "run posix shell", "failed: .* did not start within 30s"},
		{hosttest.Login, "sudo", "failed: .* did not start within 1m0s"},
		{hosttest.Keepalive, "listen", "unreachable: .* to listen at .* within 30s"},
	} {
		for name := range strings.FieldsSeq(c.calls) {
			stalling(t, hosttest.Options{StallAt: c.stage}, func(t *testing.T, link *targethost.Link) {
				t.Helper()
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute+time.Second)
				defer cancel()
				assert.Regexp(t, "^"+c.says+`.*\. [A-Z].*\.$`, calls(link)[name](ctx), "%s at stage %d", name, c.stage)
			})
		}
	}
}

func TestCallsDoNotQueueBehindAStalledSudo(t *testing.T) {
	stalling(t, hosttest.Options{StallAt: hosttest.Login}, func(t *testing.T, link *targethost.Link) {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
		defer cancel()
		var all sync.WaitGroup
		for range 8 {
			all.Go(func() { assert.Regexp(t, "^failed: .*1m0s", calls(link)["sudo"](ctx)) })
		}
		all.Wait()
	})
}

func TestServerThatTalksButAnswersNoPingHoldsNoCall(t *testing.T) {
	stalling(t, hosttest.Options{StallAt: hosttest.Keepalive}, func(t *testing.T, link *targethost.Link) {
		t.Helper()
		ended := make(chan result, 1)
		go func() { // with no end mark, only a ping tells a killed command from a lost link
			status, _ := link.Run(t.Context(), targethost.Command{Line: "kill -KILL 0"})
			ended <- result{Status: status}
		}()
		select {
		case got := <-ended:
			assert.Equal(t, 137, got.Status)
		case <-time.After(time.Minute):
			assert.Fail(t, "the call still waits")
		}
	})
}

// withCommand starts a command that the link takes to be running, as its end
// never comes. No process is left, as one would hold the clock.
func withCommand(t *testing.T, options hosttest.Options, test func(*testing.T, *targethost.Link, targethost.Process, context.CancelFunc)) {
	t.Helper()
	options.StallAt = hosttest.Exit
	stalling(t, options, func(t *testing.T, link *targethost.Link) {
		t.Helper()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		process, err := link.Start(ctx, targethost.Command{Line: "kill -KILL 0"})
		require.NoError(t, err)
		synctest.Wait()
		test(t, link, process, cancel)
	})
}

func TestWaitsForASessionHaveLimits(t *testing.T) {
	withCommand(t, hosttest.Options{MaxSessions: 1, MaxConnections: 1}, func(t *testing.T, link *targethost.Link, process targethost.Process, cancel context.CancelFunc) {
		t.Helper()
		assert.Regexp(t, "^busy: the server had no free session for 2m0s, so nothing was sent", calls(link)["run"](t.Context()))
		assert.Regexp(t, "^failed: the server had no free session, or did not answer, for 15s", process.Signal(t.Context(), "HUP"))
		cancel()
		assert.Regexp(t, `^failed: .* may still be running: the server had no free session, or did not answer, for 15s\. Look`, testkit.ErrorOf(process.Wait()))
	})
}

func TestCancelEndsACommandWhoseEndNeverComes(t *testing.T) {
	withCommand(t, hosttest.Options{}, func(t *testing.T, _ *targethost.Link, process targethost.Process, cancel context.CancelFunc) {
		t.Helper()
		cancel()
		require.ErrorIs(t, testkit.ErrorOf(process.Wait()), context.Canceled)
	})
}

// deadShell is a login shell that shows the marks of a terminal's start and is gone.
const deadShell = `token=$(printf %s "$2" | grep -o 'hostlink;[A-Z0-9]*' | head -n 1)
printf '\033]%s\007' "$token;99999999;" "$token?" "$token!"`

func TestShellsThatAnswerNothingHoldUpNeitherTypingNorClose(t *testing.T) {
	stalling(t, hosttest.Options{StallAt: hosttest.Exit, Shell: loginShell(t, deadShell)}, func(t *testing.T, link *targethost.Link) {
		t.Helper()
		var shell *targethost.Shell
		for range 4 {
			var err error
			shell, err = link.Shell(t.Context(), targethost.Terminal{})
			require.NoError(t, err)
		}
		synctest.Wait()
		text := strings.Repeat("x\n", 2<<20) // more than a channel's window
		assert.Regexp(t, "^failed: .* within 1m0s; the rest will be typed", shell.Type(t.Context(), text))
		assert.Regexp(t, "^failed: .* within 1m0s; nothing more was typed", shell.Type(t.Context(), "x"))

		late := time.AfterFunc(16*time.Second, func() {})
		require.NoError(t, link.Close())
		assert.True(t, late.Stop(), "the shells are given up together")
		require.ErrorContains(t, shell.Close(), "may still be running")
	})
}

// manySessions adds to deadShell a process table of a thousand sessions, each the
// child of the last. No process can have such an id.
const manySessions = `case $(printf "$2") in *'cat /proc/[0-9]*/stat'*)
	tag=$(printf "$2" | grep -o '_hl_tag=[A-Z0-9]*' | cut -d= -f2)
	printf '\370%sS99999998\n' $tag
	awk 'BEGIN { for (id = 99999999; id < 100000999; id++) print id, "(x) S", id-1, id, id, "0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0" }'
	printf '\370%sE0\n' $tag
	printf '\370%sS99999998\n\370%sE0\n' $tag $tag >&2
	exit
esac
` + deadShell

func TestFalseProcessTableDoesNotHoldUpAShellsClose(t *testing.T) {
	stalling(t, hosttest.Options{StallAt: hosttest.Exit, Shell: loginShell(t, manySessions)}, func(t *testing.T, link *targethost.Link) {
		t.Helper()
		shell, err := link.Shell(t.Context(), targethost.Terminal{})
		require.NoError(t, err)
		late := time.AfterFunc(time.Minute, func() {})
		require.ErrorContains(t, shell.Close(), "may still be running")
		assert.True(t, late.Stop(), "Close is within its limit")
	})
}

func TestCloseCutsOffAServerThatHoldsItUp(t *testing.T) {
	stalling(t, hosttest.Options{StallAt: hosttest.Exit, Shell: loginShell(t, manySessions)}, func(t *testing.T, link *targethost.Link) {
		t.Helper()
		shell, err := link.Shell(t.Context(), targethost.Terminal{})
		require.NoError(t, err)
		began := time.Now()
		require.NoError(t, link.Close())
		assert.Equal(t, 30*time.Second, time.Since(began))
		require.ErrorContains(t, shell.Close(), "may still be running")
	})
}

// A congested connection queues what the server sends, and delivers a byte every
// few seconds until it clears.
type congested struct {
	net.Conn
	queue   chan byte
	clearAt *atomic.Pointer[time.Time]
}

func congest(conn net.Conn, clearAt *atomic.Pointer[time.Time]) net.Conn {
	queue := make(chan byte, 64<<10)
	go func() {
		defer close(queue)
		for in := bufio.NewReader(conn); ; {
			b, err := in.ReadByte()
			if err != nil {
				return
			}
			queue <- b
		}
	}()
	return congested{conn, queue, clearAt}
}

func (c congested) Read(p []byte) (int, error) {
	b, ok := <-c.queue
	if !ok {
		return 0, io.EOF
	}
	if at := c.clearAt.Load(); at != nil {
		time.Sleep(min(4*time.Second, time.Until(*at)))
	}
	return copy(p, []byte{b}), nil
}

func TestCommandWhoseStartIsHeardLateIsNotCalledUnstarted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := serve(t, hosttest.Options{InMemory: true})
		var clearAt atomic.Pointer[time.Time]
		config := server.Config()
		config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := server.DialContext(ctx, network, address)
			return congest(conn, &clearAt), err
		}
		link := connect(t, config)
		synctest.Wait()
		clearAt.Store(new(time.Now().Add(40 * time.Second)))
		_, err := link.Run(t.Context(), targethost.Command{Line: "touch ran"})
		assert.FileExists(t, filepath.Join(server.Dir(), "ran"))
		require.ErrorContains(t, err, "whether it took effect")
	})
}

func TestSilentServerBehindAJumpHostIsUnreachable(t *testing.T) {
	for _, stage := range []hosttest.Stage{0, hosttest.ChannelOpen} {
		synctest.Test(t, func(t *testing.T) {
			target := serve(t, hosttest.Options{InMemory: true, Name: "target.test", StallAt: hosttest.Greeting})
			config := target.Config()
			config.Jump = new(serve(t, hosttest.Options{InMemory: true, Name: "jump.test", JumpTo: []*hosttest.Server{target}, StallAt: stage}).Config())
			config.ConnectTimeout = 3 * time.Second
			assert.Regexp(t, "^unreachable: .* no answer within 3s", testkit.ErrorOf(targethost.Connect(t.Context(), config)))
		})
	}
}

func TestAPersonsTimeIsNotCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := serve(t, hosttest.Options{InMemory: true})
		config := server.Config()
		config.HostKeys = knownhosts.Verifier{Ask: func(context.Context, knownhosts.Offer) (bool, error) {
			time.Sleep(time.Hour)
			return true, nil
		}}
		assert.Equal(t, knownhosts.Person, connect(t, config).Info().HostKey.Source)
		assert.Equal(t, 1, server.Counts().Connections)
	})
}
