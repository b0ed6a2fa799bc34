//go:build !linux

package handshake

import "net"

// acknowledgeAtOnce does nothing: only Linux has a switch for it.
func acknowledgeAtOnce(net.Conn) {}
