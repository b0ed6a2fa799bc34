package targethost_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/linkevent"
	"github.com/hostlink-sdk/hostlink/targethost/netpolicy"
)

type resolverFunc func(host string) []netip.Addr

func (f resolverFunc) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	return f(host), nil
}

type signInFunc func() (targethost.SignIn, error)

func (f signInFunc) Load(context.Context) (targethost.SignIn, error) { return f() }

// observe returns the kinds of event that a link made from config will see.
func observe(config *targethost.Config) <-chan linkevent.Kind {
	events := make(chan linkevent.Kind, 100)
	config.Observe = func(event linkevent.Event) { events <- event.Kind }
	return events
}

func TestRefusedAddressIsNeverDialled(t *testing.T) {
	for _, text := range []string{"localhost", "127.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "0.0.0.0", "rebind.test"} {
		address, err := targethost.ParseAddress(text)
		require.NoError(t, err)
		var dialled []string
		_, err = targethost.Connect(t.Context(), targethost.Config{
			Address: address,
			Policy:  netpolicy.Policy{Resolver: resolverFunc(func(string) []netip.Addr { return []netip.Addr{netip.MustParseAddr("127.0.0.1")} })},
			Dial: func(_ context.Context, _, address string) (net.Conn, error) {
				dialled = append(dialled, address)
				return nil, errors.New("recorded")
			},
		})
		require.ErrorIs(t, err, netpolicy.ErrAddressRefused, text)
		assert.Empty(t, dialled)
	}
}

func TestNoSignInGoesToAnUntrustedKey(t *testing.T) {
	server := serve(t, hosttest.Options{})
	config := server.Config()
	config.HostKeys = knownhosts.Verifier{}
	_, err := targethost.Connect(t.Context(), config)
	require.ErrorIs(t, err, knownhosts.ErrUnknown)

	info, err := targethost.Probe(t.Context(), server.Config())
	require.NoError(t, err)
	assert.Equal(t, server.Addr().Addr(), info.IP)
	assert.Equal(t, knownhosts.Pin, info.HostKey.Source)
	assert.Zero(t, server.Counts().SignIns)
}

func TestPinMayBelongToAnyKeyOfTheServer(t *testing.T) {
	server := serve(t, hosttest.Options{HostKeyTypes: []string{"ssh-ed25519", "ecdsa-sha2-nistp256", "ssh-rsa"}})
	for _, key := range server.HostKeys() {
		config := server.Config()
		config.HostKeys.Pin = ssh.FingerprintSHA256(key)
		assert.Equal(t, key.Type(), connect(t, config).Info().HostKey.Type)
	}
}

func TestLazyLinkSharesOneConnect(t *testing.T) {
	server := serve(t, hosttest.Options{})
	var loads atomic.Int32
	config := server.Config()
	config.Lazy = true
	config.SignIn = signInFunc(func() (targethost.SignIn, error) {
		loads.Add(1)
		return server.SignIn(), nil
	})
	link := connect(t, config)
	assert.Zero(t, loads.Load())
	assert.Zero(t, server.Counts().Connections)

	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() {
			_, err := link.Run(t.Context(), targethost.Command{Line: "true"})
			assert.NoError(t, err)
		})
	}
	calls.Wait()
	assert.EqualValues(t, 1, loads.Load())
	assert.Equal(t, 1, server.Counts().Connections)
}

func TestLostLinkComesBackToTheSameAddressAndKey(t *testing.T) {
	server := serve(t, hosttest.Options{})
	config, lookUps := server.Config(), 0
	config.Policy.Resolver = resolverFunc(func(string) []netip.Addr {
		lookUps++
		return []netip.Addr{server.Addr().Addr()}
	})
	events := observe(&config)
	link := connect(t, config)
	assert.Equal(t, linkevent.Connected, <-events)

	process, lines := start(t.Context(), t, link, targethost.Command{Line: "echo once >>log; echo ready; sleep 60"})
	lines()
	server.DropConnections()
	_, err := process.Wait()
	require.ErrorIs(t, err, targethost.ErrLinkLost)
	assert.Contains(t, err.Error(), "outcome is unknown")

	assert.Equal(t, "once\n", run(t, link, targethost.Command{Line: "cat log"}).Stdout)
	assert.Equal(t, []linkevent.Kind{linkevent.Lost, linkevent.Reconnected}, []linkevent.Kind{<-events, <-events})
	assert.Equal(t, 1, lookUps)

	require.NoError(t, server.ChangeHostKeys())
	server.DropConnections()
	assert.Equal(t, linkevent.Lost, <-events)
	signIns := server.Counts().SignIns
	_, err = link.Run(t.Context(), targethost.Command{Line: "true"})
	require.ErrorIs(t, err, knownhosts.ErrChanged)
	assert.Equal(t, signIns, server.Counts().SignIns)
}

func TestJumpHost(t *testing.T) {
	target := serve(t, hosttest.Options{Name: "target.test"})
	jump := serve(t, hosttest.Options{Name: "jump.test", JumpTo: []*hosttest.Server{target}})
	config := target.Config()
	config.Jump = new(jump.Config())
	link := connect(t, config)

	assert.Equal(t, target.Dir()+"\n", run(t, link, targethost.Command{Line: `echo "$HOME"`}).Stdout)
	assert.Equal(t, 1, jump.Counts().Forwards)
	assert.Equal(t, jump.Addr().Addr(), link.Info().Jump.IP)
	secrets, err := link.Secrets(t.Context(), "db")
	require.NoError(t, err)
	assert.Contains(t, secrets, mask.NewSecret("db.jump.password", jump.SignIn().Password.Reveal()))

	config.Address.Host = "inside.test"
	_, err = targethost.Connect(t.Context(), config)
	require.ErrorIs(t, err, netpolicy.ErrUnresolved)
	assert.Contains(t, err.Error(), "IP address")
}

func TestNothingThatHoldsASignInPrintsIt(t *testing.T) {
	server := serve(t, hosttest.Options{})
	config, signIn := server.Config(), server.SignIn()
	link := connect(t, config)
	var printed bytes.Buffer
	for _, holder := range []any{config, signIn, &signIn, signIn.Keys[0], link, link.Info()} {
		_, _ = fmt.Fprintf(&printed, "%v %+[1]v %#[1]v %[1]s %[1]q", holder)
		_ = json.NewEncoder(&printed).Encode(holder)
		slog.New(slog.NewTextHandler(&printed, nil)).Info("", "holder", holder)
	}
	assert.Contains(t, printed.String(), "[masked:")
	assert.Empty(t, mask.New(signIn.Secrets("server")...).Find(printed.Bytes()))
}

func TestErrorsSayWhichKeyAndWhichHop(t *testing.T) {
	target := serve(t, hosttest.Options{Name: "target.test"})
	config := target.Config()
	config.SignIn = targethost.SignIn{Keys: []targethost.Key{{PEM: mask.NewSecret("", "not a key"), Path: "keys/deploy"}}}
	_, err := targethost.Connect(t.Context(), config)
	require.ErrorIs(t, err, targethost.ErrBadKey)
	assert.Contains(t, err.Error(), "keys/deploy: ")

	config = target.Config()
	config.Jump = new(serve(t, hosttest.Options{Name: "jump.test", NoForwards: true}).Config())
	_, err = targethost.Connect(t.Context(), config)
	require.ErrorContains(t, err, "jump host "+config.Jump.Address.String()+": the server refused to forward")
	config.Jump.SignIn = target.SignIn()
	_, err = targethost.Connect(t.Context(), config)
	require.ErrorIs(t, err, targethost.ErrSignInFailed)
	assert.Contains(t, err.Error(), "jump host "+config.Jump.Address.String()+": sign-in from hosttest: the server refused")

	config.Jump.HostKeys.Pin = ""
	_, err = targethost.Connect(t.Context(), config)
	require.ErrorIs(t, err, knownhosts.ErrUnknown)
	remedy, _ := fault.From(err).Suggestion()
	assert.Equal(t, hostlink.AcceptHostKey, remedy, "a pin would go to the server behind it")
}

func TestCloseLeavesNoGoroutineAndIsNoLoss(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	target := serve(t, hosttest.Options{Name: "target.test", MaxSessions: 2})
	jump := serve(t, hosttest.Options{Name: "jump.test", JumpTo: []*hosttest.Server{target}})
	config := target.Config()
	config.Jump = new(jump.Config())
	events := observe(&config)
	link := connect(t, config)
	for _, command := range []targethost.Command{{Line: "sleep 60"}, {Line: "sleep 60", Supervised: true}, {Line: "sleep 60 &", Supervised: true}} {
		_, err := link.Start(t.Context(), command)
		require.NoError(t, err)
	}
	require.NoError(t, errors.Join(link.Close(), jump.Close(), target.Close()))
	for len(events) > 0 {
		assert.NotEqual(t, linkevent.Lost, <-events)
	}
}
