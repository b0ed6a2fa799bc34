package netpolicy

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

const (
	lookUpLimit = 15 * time.Second // lets a resolver try its second and third server
	maxName     = 253
)

// A Resolver finds a name's addresses. [net.Resolver] is one.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Resolve returns the one address at which a run may reach host, a name or an
// address without brackets. A name is looked up once, for 15 seconds at most,
// and leads to its first IPv4 address, or failing that its first IPv6 address.
// If [Policy.Check] refuses that address, no other is tried.
func (p Policy) Resolve(ctx context.Context, host string) (netip.Addr, error) {
	addr, err := p.Locate(ctx, host)
	if name := canonical(host); isLocalhost(name) && err == nil {
		err = refuse(name, thisComputer)
	}
	if err == nil {
		err = p.Check(addr)
	}
	if err != nil {
		return netip.Addr{}, err
	}
	return addr.Unmap(), nil
}

func canonical(host string) string { return strings.ToLower(strings.TrimSuffix(host, ".")) }

// Locate is [Policy.Resolve] without the check, for a caller that has another use for
// loopback, which is where localhost leads. Any other address must still be checked.
func (p Policy) Locate(ctx context.Context, host string) (netip.Addr, error) {
	name := canonical(host)
	addr, isLiteral := parseLiteral(name)
	switch {
	case isLiteral:
		return addr, nil
	case !isName(host):
		// The text is not repeated: it may be a password typed in the wrong place.
		return netip.Addr{}, ErrBadAddress.Errorf("the host is neither a name nor an IP address").
			Next("Write it like box.example.com or 10.0.0.5, with an international name in its xn-- form")
	case isLocalhost(name):
		return netip.AddrFrom4([4]byte{127, 0, 0, 1}), nil
	}
	return p.lookUp(ctx, host)
}

func (p Policy) lookUp(ctx context.Context, host string) (netip.Addr, error) {
	resolver := p.Resolver
	if resolver == nil {
		resolver = net.DefaultResolver
	}
	limited, cancel := context.WithTimeout(ctx, lookUpLimit)
	defer cancel()
	addrs, err := resolver.LookupNetIP(limited, "ip", host)

	const next = "Check the name and this computer's DNS, or give the server's address"
	switch {
	case err != nil && errors.Is(ctx.Err(), context.Canceled):
		return netip.Addr{}, fault.From(ctx.Err())
	case err != nil:
		return netip.Addr{}, ErrUnresolved.Errorf("cannot find the address of %s: %w", host, err).Next(next)
	case len(addrs) == 0:
		return netip.Addr{}, ErrUnresolved.Errorf("%s has no address", host).Next(next)
	}
	first4 := slices.IndexFunc(addrs, func(addr netip.Addr) bool { return addr.Unmap().Is4() })
	return addrs[max(first4, 0)].Unmap(), nil
}

// isName reports whether host is fit to look up. A last label that is a number
// marks a mistyped address, which resolvers read differently.
func isName(host string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
	name := strings.TrimSuffix(host, ".")
	if len(name) > maxName || strings.Trim(name, allowed) != "" {
		return false
	}
	labels := strings.Split(name, ".")
	return !slices.Contains(labels, "") && strings.Trim(labels[len(labels)-1], "0123456789") != ""
}

// isLocalhost knows the names that mean loopback whatever a resolver answers.
func isLocalhost(name string) bool {
	switch name {
	case "localhost", "localhost.localdomain", "localhost4", "localhost6", "ip6-localhost", "ip6-loopback":
		return true
	}
	return strings.HasSuffix(name, ".localhost")
}
