package approval

import "golang.org/x/sys/unix"

// flushInput drops what a terminal holds unread. It fails only on what is none.
func flushInput(fd uintptr) { _ = unix.IoctlSetPointerInt(int(fd), unix.TIOCFLUSH, unix.TCIFLUSH) }
