package approval

import "golang.org/x/sys/unix"

// flushInput drops what a terminal holds unread. It fails only on what is none.
func flushInput(fd uintptr) { _ = unix.IoctlSetInt(int(fd), unix.TCFLSH, unix.TCIFLUSH) }
