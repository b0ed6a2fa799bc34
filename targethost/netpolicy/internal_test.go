package netpolicy

import (
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hostlink-sdk/hostlink/internal/dev/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m) }

func TestAttachedNetworks(t *testing.T) {
	network := func(cidr string) net.Addr {
		ip, network, err := net.ParseCIDR(cidr)
		require.NoError(t, err)
		return &net.IPNet{IP: ip, Mask: network.Mask}
	}
	list := func() ([]attachment, error) { //nolint:unparam // checkRemote fixes the signature
		return append(
			attachments([]net.Addr{
				network("192.168.1.20/24"), network("10.9.0.0/31"), network("2001:db8::20/64"), &net.IPAddr{IP: net.IPv4(10, 8, 0, 1)},
			}, false),
			attachments([]net.Addr{network("10.5.0.1/24")}, true)...), nil
	}
	for addr := range strings.FieldsSeq("192.168.1.20 64:ff9b::192.168.1.20 2002:c0a8:114::1 192.168.1.255 2001:db8::20 10.8.0.1 10.5.0.77") {
		require.ErrorIs(t, checkRemote(netip.MustParseAddr(addr), list), ErrAddressRefused, addr)
	}
	for addr := range strings.FieldsSeq("192.168.1.21 192.168.1.254 192.168.2.255 10.9.0.1 2001:db8::21") {
		require.NoError(t, checkRemote(netip.MustParseAddr(addr), list), addr)
	}
}

func TestRefusesWhenInterfacesCannotBeListed(t *testing.T) {
	err := checkRemote(netip.MustParseAddr("10.77.0.5"), func() ([]attachment, error) { return nil, os.ErrPermission })
	require.ErrorIs(t, err, ErrAddressRefused)
	require.ErrorIs(t, err, os.ErrPermission)
}

func TestEverySpellingGivesTheSameAddress(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := rapid.Uint32().Draw(t, "address")
		raw := [4]byte(binary.BigEndian.AppendUint32(nil, number))
		base := rapid.SampledFrom([]string{"%d", "0%o", "000%o", "0x%x", "0x00%x"})
		leading := rapid.IntRange(0, 3).Draw(t, "leading bytes")
		var text strings.Builder
		for _, b := range raw[:leading] {
			fmt.Fprintf(&text, base.Draw(t, "base")+".", b)
		}
		fmt.Fprintf(&text, base.Draw(t, "base"), number<<(8*leading)>>(8*leading))

		addr, ok := parseLiteral(text.String())
		require.True(t, ok, text.String())
		require.Equal(t, netip.AddrFrom4(raw), addr, text.String())
	})
}
