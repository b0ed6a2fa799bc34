package netpolicy_test

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"github.com/hostlink-sdk/hostlink/targethost/netpolicy"
)

func Example() {
	policy := netpolicy.Policy{Networks: []netip.Prefix{netip.MustParsePrefix("198.51.100.0/24")}}
	for _, host := range []string{"198.51.100.7", "203.0.113.7", "0x7f.1"} {
		addr, err := policy.Resolve(context.Background(), host)
		if errors.Is(err, netpolicy.ErrAddressRefused) {
			fmt.Println(host, "is refused")
			continue
		}
		fmt.Println("dial", addr)
	}
	// Output:
	// dial 198.51.100.7
	// 203.0.113.7 is refused
	// 0x7f.1 is refused
}
