package directfs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

// Remove implements [filesys.Backend].
func (b *Backend) Remove(ctx context.Context, name string, all bool) error {
	return b.at(ctx, name, func(sys system, name string) error {
		info, err := sys.Lstat(name)
		if err != nil {
			return err
		}
		former := filesys.FormerOf(ctx)
		if former != nil {
			*former = formerAt(ctx, sys, name)
		}
		if sum := filesys.Expected(ctx, 0); sum != "" {
			if info.Mode().IsRegular() { // to open anything else could block
				defer sys.lock(ctx, name)()
			}
			if err := expect(sys, name, info, sum); err != nil {
				return err
			}
		}
		r := removal{op: b.op, sys: sys, all: all, untrusted: b.untrusted, top: filesys.Join(name, ""), former: former}
		return r.remove(ctx, name, info)
	})
}

// A removal is the deletion of one tree.
type removal struct {
	op        *filesys.Operation
	sys       system
	all       bool // a folder need not be empty
	untrusted bool
	tally     filesys.Tally

	top    string          // the start of all paths in the tree
	former *filesys.Former // nil unless the caller asks what goes
	listed int             // the bytes of former.Files
}

// gone adds a file of the tree to the list of what has been removed.
func (r *removal) gone(name string) {
	if r.former == nil {
		return
	}
	name = strings.TrimPrefix(name, r.top)
	if r.listed += len(name); r.listed > filesys.MaxFormer {
		r.former.MoreFiles = true
	} else {
		r.former.Files = append(r.former.Files, name)
	}
}

func (r *removal) remove(ctx context.Context, name string, info fs.FileInfo) error {
	for more := info.IsDir(); more; {
		entries, err := r.sys.list(ctx, name)
		if more = errors.Is(err, filesys.ErrTooMany) && len(entries) > 0; err != nil && !more {
			return err
		}
		if err := r.removeEach(ctx, name, entries); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	r.op.Advance(0)
	return r.sys.Remove(name)
}

func (r *removal) removeEach(ctx context.Context, dir string, entries []fs.FileInfo) error {
	if len(entries) > 0 && !r.all {
		return filesys.ErrNotEmpty
	}
	for _, entry := range entries {
		err := cmp.Or(filesys.CheckEntry(entry.Name()), r.tally.Add(1, len(dir)+len(entry.Name())))
		if err != nil && r.untrusted {
			return err
		}
	}
	for _, entry := range entries {
		name := filesys.Join(dir, entry.Name())
		if err := r.remove(ctx, name, entry); err != nil {
			return err
		}
		if !entry.IsDir() {
			r.gone(name)
		}
	}
	return nil
}
