//go:build unix

package directfs

import (
	"context"
	"io/fs"
	"syscall"
)

func (local) owner(_ context.Context, _ string, info fs.FileInfo) (uid, gid int, sole bool) {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return -1, -1, false
	}
	return int(stat.Uid), int(stat.Gid), stat.Nlink == 1
}
