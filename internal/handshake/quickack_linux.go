package handshake

import (
	"net"

	"golang.org/x/sys/unix"
)

// acknowledgeAtOnce turns off delayed acknowledgements for the next read. Until
// its first command OpenSSH leaves Nagle's algorithm on, and the two together
// stall a handshake for 40 ms at a time.
func acknowledgeAtOnce(conn net.Conn) {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return
	}
	if raw, err := tcp.SyscallConn(); err == nil {
		// A failure costs only time.
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) })
	}
}
