package gateway

import (
	"errors"
	"syscall"
)

// ownerOnly gives a socket its mode before it has a name, so that nobody else
// can connect for an instant, whatever the umask.
func ownerOnly(_, _ string, socket syscall.RawConn) error {
	var refused error
	err := socket.Control(func(fd uintptr) { refused = syscall.Fchmod(int(fd), 0o600) })
	return errors.Join(err, refused)
}
