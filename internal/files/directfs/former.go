package directfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

// formerOf describes a file of which content has been read.
func formerOf(info fs.FileInfo, content []byte) filesys.Former {
	former := filesys.Former{Mode: info.Mode()}
	if info.Mode().IsRegular() {
		former.Size = new(info.Size())
		if former.HasContent = int64(len(content)) == info.Size(); former.HasContent {
			former.Content = string(content)
		}
	}
	return former
}

// tellFormer describes the old file by what the write to name has read of it anyway.
func (w *write) tellFormer(name string) {
	switch {
	case w.former == nil:
	case w.old != nil:
		*w.former = formerOf(w.old, w.start.Bytes())
	default: // through a dangling link, name is not the new file's
		*w.former = filesys.Former{Absent: w.name == name, Made: w.made}
	}
}

// formerAt reads what a delete or a move is about to take away. It leaves out the
// owner of a file that is seen to have an ACL, as no copy would be the same.
func formerAt(ctx context.Context, sys system, name string) filesys.Former {
	info, err := sys.Lstat(name)
	if err != nil {
		return filesys.Former{Absent: errors.Is(err, fs.ErrNotExist)}
	}
	if info.Mode().Type() == fs.ModeSymlink {
		target, _ := sys.Readlink(name) // or it stays unknown
		return filesys.Former{Mode: info.Mode(), Target: target}
	}
	if !info.Mode().IsRegular() || info.Size() > filesys.MaxFormer {
		return formerOf(info, nil)
	}
	var content bytes.Buffer
	if info.Size() > 0 {
		_ = sys.read(name, info.Size(), filesys.Range{Length: info.Size()}, &content) // a part counts as none
	}
	former := formerOf(info, content.Bytes())
	if uid, gid, _ := sys.owner(ctx, name, info); uid >= 0 && !sys.hasACL(name) {
		former.Owner = fmt.Sprintf("%d:%d", uid, gid)
	}
	return former
}

func parseOwner(owner string) (uid, gid int, given bool) {
	_, err := fmt.Sscanf(owner, "%d:%d", &uid, &gid)
	return uid, gid, err == nil
}
