package netpolicy

import (
	"net/netip"
	"slices"
)

// What a refused address is, as a message says it.
const (
	thisComputer = "this computer"
	broadcast    = "a broadcast address"
)

// forbidden says what addr is if no run may reach it from any computer, and
// otherwise returns "".
func forbidden(addr netip.Addr) string {
	switch {
	case addr.IsLoopback():
		return thisComputer
	case within(addr,
		"169.254.169.254/32",  // most clouds
		"100.100.100.200/32",  // Alibaba
		"168.63.129.16/32",    // Azure
		"192.0.0.192/32",      // Oracle
		"fd00:ec2::/64",       // Amazon
		"fd20:ce::254/128",    // Google
		"fd00:c1::a9fe:0/112", // Oracle
		"fd00:a9fe:a9fe::/64", // Akamai
		"fd00:42::42/128",     // Scaleway
	):
		return "a cloud's metadata service"
	case addr.IsLinkLocalUnicast():
		return "a link-local address"
	case addr.IsUnspecified():
		return "the unspecified address"
	case addr.IsMulticast():
		return "a multicast address"
	case within(addr, "255.255.255.255/32"):
		return broadcast
	case within(addr, "0.0.0.0/8", "192.0.0.0/24", "192.88.99.0/24", "240.0.0.0/4", "2001::/23"),
		// The rest of IPv6 is unassigned, or like Teredo above and site-chosen
		// NAT64 prefixes leads to an IPv4 address that cannot be judged.
		addr.Is6() && !within(addr, "2000::/3", "fc00::/7"):
		return "a reserved address"
	}
	return ""
}

// isPublic reports whether the internet routes addr, which is not forbidden.
func isPublic(addr netip.Addr) bool {
	return !addr.IsPrivate() && !within(addr,
		"100.64.0.0/10", // carrier NAT and tailnets
		"198.18.0.0/15", // test networks
		// Documentation, which some sites use as private space.
		"192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32", "3fff::/20",
	)
}

// destination returns the IPv4 address at which packets for a NAT64 or 6to4
// address arrive, and any other address as it is.
func destination(addr netip.Addr) netip.Addr {
	raw := addr.As16()
	switch {
	case within(addr, "64:ff9b::/96"):
		return netip.AddrFrom4([4]byte(raw[12:]))
	case within(addr, "2002::/16"):
		return netip.AddrFrom4([4]byte(raw[2:6]))
	}
	return addr
}

func within(addr netip.Addr, networks ...string) bool {
	return slices.ContainsFunc(networks, func(network string) bool {
		return netip.MustParsePrefix(network).Contains(addr)
	})
}
