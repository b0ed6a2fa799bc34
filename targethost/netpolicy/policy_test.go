package netpolicy_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/netpolicy"
)

type resolverFunc func(ctx context.Context, host string) ([]netip.Addr, error)

func (f resolverFunc) LookupNetIP(ctx context.Context, _, host string) ([]netip.Addr, error) {
	return f(ctx, host)
}

func answering(addrs string) netpolicy.Resolver {
	return resolverFunc(func(context.Context, string) (answer []netip.Addr, _ error) {
		for addr := range strings.FieldsSeq(addrs) {
			answer = append(answer, netip.MustParseAddr(addr))
		}
		return answer, nil
	})
}

func neverAsked(t *testing.T) netpolicy.Resolver {
	t.Helper()
	return resolverFunc(func(_ context.Context, host string) ([]netip.Addr, error) {
		t.Errorf("%q was looked up", host)
		return nil, nil
	})
}

func networks(prefixes ...string) (parsed []netip.Prefix) {
	for _, prefix := range prefixes {
		parsed = append(parsed, netip.MustParsePrefix(prefix))
	}
	return parsed
}

func TestAlwaysRefused(t *testing.T) {
	widest := netpolicy.Policy{Networks: networks("0.0.0.0/0", "::/0", "127.0.0.0/8"), IPv6: true, Resolver: neverAsked(t)}
	for cause, hosts := range map[string]string{
		"this computer": "localhost LocalHost. app.localhost localhost.localdomain ip6-localhost 127.0.0.1 127.0.0.1. 127.1 127.0.1 " +
			"2130706433 0x7f.1 0X7F000001 0177.0.0.01 017700000001 127.255.255.254 ::1 ::ffff:127.0.0.1 ::FFFF:7f00:1 64:ff9b::7f00:1 2002:7f00:1::1",
		"metadata": "169.254.169.254 2852039166 0xa9.0xfe.0xa9fe 100.100.100.200 168.63.129.16 192.0.0.192 fd00:ec2::254 fd20:ce::254 " +
			"::ffff:168.63.129.16 64:ff9b::100.100.100.200 2002:a9fe:a9fe::",
		"link-local":  "169.254.0.1 fe80::1",
		"zone":        "fe80::1%eth0 fd00:ec2::254%1 2001:db8::1%lo ::ffff:10.0.0.1%x",
		"unspecified": "0.0.0.0 0 0x0 :: ::ffff:0.0.0.0",
		"multicast":   "224.0.0.1 239.255.255.250 ff02::1",
		"broadcast":   "255.255.255.255 4294967295",
		"reserved":    "0.1.2.3 240.0.0.1 192.0.0.8 ::127.0.0.1 ::ffff:0:7f00:1 64:ff9b:1::7f00:1 2001:0:4136:e378::80ff:fffe 100::1 fec0::1",
	} {
		for host := range strings.FieldsSeq(hosts) {
			for _, policy := range []netpolicy.Policy{{Resolver: neverAsked(t)}, widest} {
				addr, err := policy.Resolve(t.Context(), host)
				require.ErrorIs(t, err, netpolicy.ErrAddressRefused, host)
				require.ErrorContains(t, err, cause, host)
				assert.Zero(t, addr)
			}
		}
	}
}

func TestThisComputersAddressesAreRefused(t *testing.T) {
	addrs, err := net.InterfaceAddrs()
	require.NoError(t, err)
	require.NotEmpty(t, addrs)
	for _, addr := range addrs {
		own := netip.MustParsePrefix(addr.String()).Addr()
		policy := netpolicy.Policy{IPv6: true, Resolver: answering(own.String())}
		_, err := policy.Resolve(t.Context(), "box.example")
		require.ErrorIs(t, err, netpolicy.ErrAddressRefused, own)
		require.ErrorIs(t, policy.Check(netip.AddrFrom16(own.As16())), netpolicy.ErrAddressRefused, own)
	}
}

func TestResolve(t *testing.T) {
	listed := netpolicy.Policy{Networks: networks("10.77.0.0/16", "::ffff:10.88.0.0/112"), IPv6: true}
	public := netpolicy.Policy{PublicOnly: true, IPv6: true}
	for _, test := range []struct {
		name, answer string
		policy       netpolicy.Policy
		want         string
		err          error
	}{
		{name: "first IPv4", answer: "2001:db8::1 10.77.0.5 10.77.0.6", want: "10.77.0.5"},
		{name: "first IPv4 with IPv6 on", answer: "2001:db8::1 10.77.0.5", policy: netpolicy.Policy{IPv6: true}, want: "10.77.0.5"},
		{name: "mapped", answer: "::ffff:10.77.0.5", want: "10.77.0.5"},
		{name: "tailnet", answer: "100.101.102.103", want: "100.101.102.103"},
		{name: "no second choice", answer: "127.0.0.1 10.77.0.5", err: netpolicy.ErrAddressRefused},
		{name: "IPv6 off", answer: "2001:db8::1", err: netpolicy.ErrNoIPv4},
		{name: "IPv6 on", answer: "2001:db8::1", policy: netpolicy.Policy{IPv6: true}, want: "2001:db8::1"},
		{name: "no answer", err: netpolicy.ErrUnresolved},
		{name: "listed", answer: "10.77.0.5", policy: listed, want: "10.77.0.5"},
		{name: "listed in mapped form", answer: "10.88.0.5", policy: listed, want: "10.88.0.5"},
		{name: "not listed", answer: "10.78.0.5", policy: listed, err: netpolicy.ErrAddressRefused},
		{name: "IPv6 lists no IPv4", answer: "10.77.0.5", policy: netpolicy.Policy{Networks: networks("::/0")}, err: netpolicy.ErrAddressRefused},
		{name: "invalid network", answer: "10.77.0.5", policy: netpolicy.Policy{Networks: []netip.Prefix{{}}}, err: netpolicy.ErrAddressRefused},
		{name: "public", answer: "11.22.33.44", policy: public, want: "11.22.33.44"},
		{name: "public through NAT64", answer: "64:ff9b::b16:212c", policy: public, want: "64:ff9b::b16:212c"},
		{name: "LAN is not public", answer: "192.168.77.5", policy: public, err: netpolicy.ErrAddressRefused},
		{name: "tailnet is not public", answer: "100.101.102.103", policy: public, err: netpolicy.ErrAddressRefused},
		{name: "unique local is not public", answer: "fd7a:115c::1", policy: public, err: netpolicy.ErrAddressRefused},
		{name: "LAN through NAT64", answer: "64:ff9b::10.77.0.5", policy: public, err: netpolicy.ErrAddressRefused},
	} {
		t.Run(test.name, func(t *testing.T) {
			test.policy.Resolver = answering(test.answer)
			addr, err := test.policy.Resolve(t.Context(), "Box.Example.")
			require.ErrorIs(t, err, test.err)
			if err == nil {
				assert.Equal(t, test.want, addr.String())
			}
		})
	}
}

func TestANameIsLookedUpOnce(t *testing.T) {
	lookUps := 0
	policy := netpolicy.Policy{Resolver: resolverFunc(func(context.Context, string) ([]netip.Addr, error) {
		lookUps++
		return []netip.Addr{netip.MustParseAddr(fmt.Sprint("10.77.0.", lookUps))}, nil
	})}
	addr, err := policy.Resolve(t.Context(), "box")
	require.NoError(t, err)
	assert.Equal(t, "10.77.0.1", addr.String())
	assert.Equal(t, 1, lookUps)
}

func TestASilentResolver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		policy := netpolicy.Policy{Resolver: resolverFunc(func(ctx context.Context, _ string) ([]netip.Addr, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		})}
		_, err := policy.Resolve(t.Context(), "box")
		require.ErrorIs(t, err, netpolicy.ErrUnresolved)

		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err = policy.Resolve(ctx, "box")
		require.ErrorIs(t, err, context.Canceled)
		require.NotErrorIs(t, err, netpolicy.ErrUnresolved)
	})
}

func TestWhatIsNoNameIsNotLookedUp(t *testing.T) {
	policy := netpolicy.Policy{Resolver: neverAsked(t)}
	for _, host := range []string{
		"", ".", "a..b", "256.1.1.1", "1.2.3.4.5", "08.1.1.1", "4294967296", "127.0.0.1 x", "127.0.0.1\x00.example",
		"[::1]", "１２７.0.0.1", "\u212a.example", "admin:hunter2@box", strings.Repeat("a.", 200) + "b",
	} {
		_, err := policy.Resolve(t.Context(), host)
		require.ErrorIs(t, err, netpolicy.ErrBadAddress, host)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	require.ErrorIs(t, policy.Check(netip.Addr{}), netpolicy.ErrBadAddress)
}

func FuzzResolve(f *testing.F) {
	for _, seed := range []string{"box", "10.1", "0x7f.1", "::ffff:10.0.0.1", "fe80::1%x", "2002:a00:1::"} {
		f.Add(seed)
	}
	policy := netpolicy.Policy{IPv6: true, Resolver: resolverFunc(func(context.Context, string) ([]netip.Addr, error) {
		return nil, errors.New("no such name")
	})}
	f.Fuzz(func(t *testing.T, host string) {
		if addr, err := policy.Resolve(t.Context(), host); err == nil {
			require.True(t, addr.IsGlobalUnicast() && !addr.Is4In6() && addr.Zone() == "", addr)
		}
	})
}
