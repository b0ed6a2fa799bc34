//go:build !unix

package directfs

import (
	"context"
	"io/fs"
)

// owner names no owner: here a file takes its rights from its folder.
func (local) owner(context.Context, string, fs.FileInfo) (uid, gid int, sole bool) {
	return -1, -1, true
}
