//go:build unix

package grant

import (
	"io/fs"
	"syscall"
)

// ownedBy reports whether the file belongs to root or to uid.
func ownedBy(info fs.FileInfo, uid int) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && (stat.Uid == 0 || int(stat.Uid) == uid)
}
