// Package netpolicy decides which address a server's name may lead to.
//
// Call [Policy.Resolve] once, and dial the address that it returns, never the
// name: a second look-up could give another answer.
//
//	addr, err := netpolicy.Policy{}.Resolve(ctx, "box.example.com")
//
// The zero [Policy] allows public and private IPv4 addresses. No policy allows
// this computer, a link-local address, a cloud's metadata service, or an
// address that is not one machine, however the address is spelled.
package netpolicy
