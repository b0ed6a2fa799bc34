package netpolicy

import (
	"encoding/binary"
	"net/netip"
	"strconv"
	"strings"
)

// parseLiteral reads an address, in lower case, as the C library and so ssh
// does. Beside the usual forms that is one to four numbers in decimal, octal or
// hexadecimal, of which the last fills all the bytes that remain.
func parseLiteral(text string) (netip.Addr, bool) {
	if addr, err := netip.ParseAddr(text); err == nil {
		return addr, true
	}
	var raw [4]byte
	for i := range raw {
		part, rest, more := strings.Cut(text, ".")
		bits := 8
		if !more {
			bits = 32 - 8*i
		}
		number, err := parseNumber(part, bits)
		if err != nil {
			break
		}
		if !more {
			binary.BigEndian.PutUint32(raw[:], binary.BigEndian.Uint32(raw[:])|uint32(number))
			return netip.AddrFrom4(raw), true
		}
		raw[i], text = byte(number), rest
	}
	return netip.Addr{}, false
}

// parseNumber picks the base itself, since Go's base 0 also takes 0b1 and 1_0.
func parseNumber(text string, bits int) (uint64, error) {
	if digits, ok := strings.CutPrefix(text, "0x"); ok {
		return strconv.ParseUint(digits, 16, bits)
	}
	if strings.HasPrefix(text, "0") {
		return strconv.ParseUint(text, 8, bits)
	}
	return strconv.ParseUint(text, 10, bits)
}
