//go:build !linux

package gateway

import "syscall"

// ownerOnly does nothing where a socket has no mode until it has a name.
func ownerOnly(_, _ string, _ syscall.RawConn) error { return nil }
