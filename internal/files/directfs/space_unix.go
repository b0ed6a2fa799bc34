//go:build linux || darwin

package directfs

import (
	"os"

	"golang.org/x/sys/unix"
)

// lacks reports whether the disk of f is known to have no room for more bytes.
func lacks(f file, more int64) bool {
	var disk unix.Statfs_t
	local, ok := f.(*os.File)
	return ok && more > 0 && unix.Fstatfs(int(local.Fd()), &disk) == nil && disk.Blocks > 0 &&
		uint64(more) > disk.Bfree*uint64(disk.Bsize)
}
