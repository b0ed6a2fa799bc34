package filesys

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// errnoCauses gives the causes of this computer's own failures, beside those that io/fs knows.
var errnoCauses = map[syscall.Errno]error{
	windows.ERROR_DISK_FULL:           ErrNoSpace,
	windows.ERROR_HANDLE_DISK_FULL:    ErrNoSpace,
	windows.ERROR_DISK_QUOTA_EXCEEDED: ErrNoSpace,
	windows.ERROR_DIRECTORY:           ErrNotFolder,
	syscall.EISDIR:                    ErrFolder,
	windows.ERROR_DIR_NOT_EMPTY:       ErrNotEmpty,
	windows.ERROR_WRITE_PROTECT:       syscall.EROFS,
}
