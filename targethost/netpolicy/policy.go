package netpolicy

import (
	"net/netip"
	"slices"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// The failures of this package, for [errors.Is].
const (
	ErrBadAddress     = fault.BadAddress     // neither a name nor an address
	ErrBadArguments   = fault.BadArguments   // not a network
	ErrUnresolved     = fault.Unresolved     // the look-up failed or took too long
	ErrNoIPv4         = fault.NoIPv4         // IPv6 only, and the policy has IPv6 off
	ErrAddressRefused = fault.AddressRefused // the policy forbids the address
)

// A Policy says which addresses a run may reach. Its zero value allows the
// IPv4 address of any other single machine, public or private.
type Policy struct {
	// Networks narrows the policy to these networks. Empty does not narrow.
	// Listing a network never allows an address that is always refused.
	Networks []netip.Prefix
	// PublicOnly narrows the policy to addresses that the internet routes.
	// False also allows a LAN or a tailnet.
	PublicOnly bool
	// IPv6 allows a server that has no IPv4 address. False refuses it.
	IPv6 bool
	// Resolver looks names up. Nil is this computer's resolver.
	Resolver Resolver
}

// Check returns nil if the policy allows addr. It sends no packet.
func (p Policy) Check(addr netip.Addr) error {
	if !addr.IsValid() {
		return ErrBadAddress.Errorf("there is no address to check").Next("Give the server's name or address")
	}
	if addr.Zone() != "" {
		return refuse(addr.String(), "tied to one of this computer's links by its zone")
	}
	addr = addr.Unmap()
	if err := checkRemote(addr, attachedNetworks); err != nil {
		return err
	}
	switch {
	case addr.Is6() && !p.IPv6:
		return ErrNoIPv4.Errorf("%s is an IPv6 address, and this run reaches IPv4 only", addr).
			Next("Give the server's IPv4 address, or a name that has one")
	case p.PublicOnly && !isPublic(destination(addr)):
		return ErrAddressRefused.Errorf("%s is not a public address, and this run reaches no others", addr).
			Next("Give the server's public address")
	case len(p.Networks) > 0 && !p.lists(addr):
		return ErrAddressRefused.Errorf("%s is outside the allowed networks %v", addr, p.Networks).
			Next("Name a server inside them, or allow its network").Suggest(hostlink.SetNetworks, "")
	}
	return nil
}

func (p Policy) lists(addr netip.Addr) bool {
	// An IPv4 network may be written in its mapped form, ::ffff:10.0.0.0/104.
	mapped := netip.AddrFrom16(addr.As16())
	return slices.ContainsFunc(p.Networks, func(network netip.Prefix) bool {
		return network.Contains(addr) || network.Masked().Addr().Is4In6() && network.Contains(mapped)
	})
}

// checkRemote makes the checks that no policy can turn off.
func checkRemote(addr netip.Addr, list func() ([]attachment, error)) error {
	final := destination(addr)
	if what := forbidden(final); what != "" {
		return refuse(addr.String(), what)
	}
	attached, err := list()
	if err != nil {
		return ErrAddressRefused.
			Errorf("cannot tell whether %s is this computer, as its interfaces cannot be listed: %w", addr, err).
			Next("Let the program list network interfaces (on Linux, allow AF_NETLINK sockets)")
	}
	for _, network := range attached {
		if network.owns(addr) || network.owns(final) {
			return refuse(addr.String(), thisComputer)
		}
		if network.broadcastsTo(final) {
			return refuse(addr.String(), broadcast)
		}
	}
	return nil
}

func refuse(host, what string) error {
	return ErrAddressRefused.Errorf("%s is %s, which no run may reach", host, what).
		Next("Give the name or address of another machine")
}
