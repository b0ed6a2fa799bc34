package targethost_test

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/netpolicy"
)

// everyName leads all names to one address, and sends nothing.
type everyName string

func (address everyName) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	return []netip.Addr{netip.MustParseAddr(string(address))}, nil
}

func TestNoTunnelOpensAForbiddenAddress(t *testing.T) {
	t.Parallel()
	ran := filepath.Join(t.TempDir(), "ran")
	noDial := func(_ context.Context, _, address string) (net.Conn, error) {
		t.Errorf("%s was dialled", address)
		return nil, errors.ErrUnsupported
	}
	for _, host := range []string{
		"169.254.169.254", "2852039166", "169.254.1.1", "fe80::1", "::1%lo", "fd00:ec2::254", "64:ff9b::7f00:1", "0.0.0.0",
		"metadata.test",
	} {
		direct := targethost.Config{
			Address: targethost.Address{User: "a", Host: host}, AllowTunnel: true, Dial: noDial,
			Policy: netpolicy.Policy{Resolver: everyName("169.254.169.254")},
		}
		jumped, proxied := direct, direct
		jumped.Jump = &targethost.Config{Address: targethost.Address{User: "a", Host: "10.9.9.9"}, Dial: noDial}
		proxied.ProxyCommand.Line = "/bin/sh -c ': >" + ran + "'"
		for _, config := range []targethost.Config{direct, jumped, proxied} {
			_, err := targethost.Connect(t.Context(), config)
			require.ErrorIs(t, err, netpolicy.ErrAddressRefused, host)
			remedy, _ := fault.From(err).Suggestion()
			assert.Empty(t, remedy)
		}
	}
	assert.NoFileExists(t, ran)
}

func TestALoopbackPortNeedsThePersonsWordAndTheRightHostKey(t *testing.T) {
	t.Parallel()
	vm := hosttest.Serve(t, hosttest.Options{})
	config := vm.Config()
	config.Address.Host, config.Address.Port = "localhost", 2222
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		assert.Equal(t, "127.0.0.1:2222", address)
		return vm.DialContext(ctx, network, vm.Addr().String())
	}
	_, err := targethost.Probe(t.Context(), config)
	require.ErrorIs(t, err, netpolicy.ErrAddressRefused)
	remedy, _ := fault.From(err).Suggestion()
	assert.Equal(t, hostlink.SetTunnel, remedy)
	assert.Zero(t, vm.Counts().Connections)

	config.AllowTunnel = true
	info, err := targethost.Probe(t.Context(), config)
	require.NoError(t, err)
	assert.Equal(t, targethost.TunnelLocalLoopback, info.Tunnel)

	require.NoError(t, vm.ChangeHostKeys())
	_, err = targethost.Connect(t.Context(), config)
	require.ErrorIs(t, err, fault.HostKeyChanged)

	config.Policy.PublicOnly = true
	_, err = targethost.Connect(t.Context(), config)
	require.ErrorIs(t, err, targethost.ErrBadArguments)
}

func TestAServerThatHangsUpBeforeItsGreetingMayBePenalising(t *testing.T) {
	t.Parallel()
	server := hosttest.Serve(t, hosttest.Options{MaxConnections: 1})
	link, err := targethost.Connect(t.Context(), server.Config())
	require.NoError(t, err)
	_, err = targethost.Connect(t.Context(), server.Config())
	require.ErrorIs(t, err, targethost.ErrUnreachable)
	require.ErrorContains(t, err, "PerSourcePenalties")

	require.NoError(t, errors.Join(link.Close(), server.Close()))
	config := server.Config()
	config.Dial = func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("refused") }
	_, err = targethost.Connect(t.Context(), config)
	assert.NotContains(t, err.Error(), "PerSourcePenalties")
}
