package directfs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

// Remove implements [filesys.Backend].
func (b *Backend) Remove(ctx context.Context, name string, all bool) error {
	return b.at(ctx, name, func(sys system, name string) error {
		info, err := sys.Lstat(name)
		if err != nil {
			return err
		}
		if former := filesys.FormerOf(ctx); former != nil {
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
		return (&removal{op: b.op, sys: sys, all: all, untrusted: b.untrusted}).remove(ctx, name, info)
	})
}

// A removal is the deletion of one tree.
type removal struct {
	op        *filesys.Operation
	sys       system
	all       bool // a folder need not be empty
	untrusted bool
	tally     filesys.Tally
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
		if err := r.remove(ctx, filesys.Join(dir, entry.Name()), entry); err != nil {
			return err
		}
	}
	return nil
}
