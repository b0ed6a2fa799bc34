//go:build !windows

package filesys

import "syscall"

// errnoCauses gives the causes of this computer's own failures, beside those that io/fs knows.
var errnoCauses = map[syscall.Errno]error{
	syscall.ENOSPC:    ErrNoSpace,
	syscall.EDQUOT:    ErrNoSpace,
	syscall.ENOTDIR:   ErrNotFolder,
	syscall.EISDIR:    ErrFolder,
	syscall.ENOTEMPTY: ErrNotEmpty,
}
