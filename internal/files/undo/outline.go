package undo

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/internal/files/transfer"
)

// maxOutlined is how many of its subfolders an outline covers, so that a move stays quick.
const maxOutlined = 32

// outlineOf sums up the names, modes and sizes in a folder. It leaves out times, which
// the undo of a later change does not put back.
func outlineOf(ctx context.Context, op *filesys.Operation, b filesys.Backend, dir string) (string, error) {
	outline, folders := sha256.New(), 0
	err := transfer.Walk(ctx, op, b, dir, func(entry filesys.Entry) (descend bool, _ error) {
		if entry.Mode.IsDir() {
			folders++
			entry.Size = 0 // which stays grown after an entry has gone
		}
		_, err := fmt.Fprintf(outline, "%q %s %d %q\n", entry.Name, entry.Mode, entry.Size, entry.Target)
		return folders <= maxOutlined, err
	})
	return string(outline.Sum(nil)), err
}
