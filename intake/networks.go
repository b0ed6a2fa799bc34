package intake

import (
	"net/netip"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost/netpolicy"
)

// parseNetworks takes a bare address as the network of that address alone.
func parseNetworks(texts []string) ([]netip.Prefix, error) {
	var networks []netip.Prefix
	for i, text := range texts {
		text = strings.TrimSpace(text)
		network, err := netip.ParsePrefix(text)
		if ip, notIP := netip.ParseAddr(text); notIP == nil {
			network, err = ip.Prefix(ip.BitLen())
		}
		if err != nil {
			return nil, fault.BadArguments.Errorf("--allow-network number %d is not a network", i+1).Next("Write it as in 10.0.0.0/8")
		}
		networks = append(networks, network.Masked())
	}
	return networks, nil
}

// narrow returns policy with only those of its addresses that lie in networks.
// It never widens, and no networks change nothing.
func narrow(policy netpolicy.Policy, networks []netip.Prefix) (netpolicy.Policy, error) {
	allowed := policy.Networks
	if len(networks) == 0 {
		return policy, nil
	}
	if len(allowed) == 0 {
		policy.Networks = networks
		return policy, nil
	}
	policy.Networks = nil
	for _, a := range allowed {
		for _, b := range networks {
			switch { // of two networks that overlap, one lies inside the other
			case a.Overlaps(b) && a.Bits() > b.Bits():
				policy.Networks = append(policy.Networks, a)
			case a.Overlaps(b):
				policy.Networks = append(policy.Networks, b)
			}
		}
	}
	if len(policy.Networks) == 0 {
		return policy, fault.AddressRefused.Errorf("no address lies in both %v and %v", allowed, networks).
			Next("Give --allow-network a network inside those that are allowed")
	}
	return policy, nil
}
