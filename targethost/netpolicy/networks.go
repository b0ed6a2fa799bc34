package netpolicy

import (
	"net/netip"
	"strings"

	"github.com/hostlink-sdk/hostlink"
)

// ParseNetworks reads the values of --allow-network, such as 10.0.0.0/8. A bare
// address is the network of that address alone.
func ParseNetworks(texts []string) ([]netip.Prefix, error) {
	var networks []netip.Prefix
	for i, text := range texts {
		text = strings.TrimSpace(text)
		network, err := netip.ParsePrefix(text)
		if ip, notIP := netip.ParseAddr(text); notIP == nil {
			network, err = ip.Prefix(ip.BitLen())
		}
		if err != nil {
			return nil, ErrBadArguments.Errorf("allowed network number %d is not a network", i+1).
				Next("Write it as in 10.0.0.0/8").Suggest(hostlink.SetNetworks, "")
		}
		networks = append(networks, network.Masked())
	}
	return networks, nil
}

// Narrow returns p with only those of its addresses that lie in networks.
// It never widens, and no networks change nothing.
func (p Policy) Narrow(networks []netip.Prefix) (Policy, error) {
	allowed := p.Networks
	if len(networks) == 0 {
		return p, nil
	}
	if len(allowed) == 0 {
		p.Networks = networks
		return p, nil
	}
	var both []netip.Prefix
	for _, a := range allowed {
		for _, b := range networks {
			switch { // of two networks that overlap, one lies inside the other
			case a.Overlaps(b) && a.Bits() > b.Bits():
				both = append(both, a)
			case a.Overlaps(b):
				both = append(both, b)
			}
		}
	}
	if len(both) == 0 {
		return p, ErrAddressRefused.Errorf("no address lies in both %v and %v", allowed, networks).
			Next("Name a network inside those that are allowed").Suggest(hostlink.SetNetworks, "")
	}
	p.Networks = both
	return p, nil
}
