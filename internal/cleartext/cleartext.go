// Package cleartext holds the rule on where a token may be sent.
package cleartext

import (
	"net/netip"
	"net/url"
)

// Safe reports whether a request to u is encrypted, or stays on this computer.
func Safe(u *url.URL) bool {
	ip, _ := netip.ParseAddr(u.Hostname()) // a name gives the zero address, which is not loopback
	return u.Scheme == "https" || u.Scheme == "http" && (ip.IsLoopback() || u.Hostname() == "localhost")
}
