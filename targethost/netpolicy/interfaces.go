package netpolicy

import (
	"net"
	"net/netip"
)

// An attachment is one of this computer's addresses, with its network's size.
type attachment struct {
	prefix   netip.Prefix
	loopback bool
}

// owns reports whether this computer answers at addr. Linux answers for all of
// an IPv4 network that is put on the loopback interface.
func (a attachment) owns(addr netip.Addr) bool {
	return addr == a.prefix.Addr() || a.loopback && addr.Is4() && a.prefix.Contains(addr)
}

// broadcastsTo reports whether addr is the network's last address. A network
// of one or two addresses has no broadcast.
func (a attachment) broadcastsTo(addr netip.Addr) bool {
	return addr.Is4() && a.prefix.Bits() < 31 && a.prefix.Contains(addr) && !a.prefix.Contains(addr.Next())
}

// attachedNetworks is called for every check, because a laptop's addresses
// change while a program runs.
func attachedNetworks() ([]attachment, error) {
	addrs, err := net.InterfaceAddrs()
	if err != nil {
		return nil, err
	}
	attached := attachments(addrs, false)

	// Asking each interface would be quadratic on a host of many containers.
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	for _, each := range interfaces {
		if each.Flags&net.FlagLoopback == 0 {
			continue
		}
		if addrs, err = each.Addrs(); err != nil {
			return nil, err
		}
		attached = append(attached, attachments(addrs, true)...)
	}
	return attached, nil
}

func attachments(addrs []net.Addr, loopback bool) []attachment {
	var attached []attachment
	for _, addr := range addrs {
		if prefix, err := netip.ParsePrefix(addr.String()); err == nil {
			attached = append(attached, attachment{prefix, loopback})
		} else if alone, err := netip.ParseAddr(addr.String()); err == nil { // Windows lists anycast addresses so
			attached = append(attached, attachment{netip.PrefixFrom(alone, alone.BitLen()), loopback})
		}
	}
	return attached
}
