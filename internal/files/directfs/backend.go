// Package directfs is the file backend for machines that answer single calls
// such as open and rename: this computer, a confined folder on it, and an SFTP
// server.
package directfs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

// calls is the part of a system that *os.Root has as it is.
type calls interface {
	Stat(name string) (fs.FileInfo, error)
	Lstat(name string) (fs.FileInfo, error)
	Readlink(name string) (string, error)
	Symlink(target, name string) error
	Link(existing, name string) error
	Rename(from, to string) error
	Remove(name string) error
	Mkdir(name string, perm fs.FileMode) error
}

// A system is a machine's file calls, for the length of one operation.
type system interface {
	calls
	// list may return a first part, with [filesys.ErrTooMany].
	list(ctx context.Context, dir string) ([]fs.FileInfo, error)
	// read copies part of a regular file that claims to have size bytes.
	read(name string, size int64, part filesys.Range, w io.Writer) error
	// create makes a new file that at no time allows more than perm.
	create(name string, perm fs.FileMode) (file, error)
	// reopen opens an existing file for writing, with more flags of os.OpenFile.
	reopen(name string, flag int) (file, error)
	// copyWithin reports whether the machine itself has copied part of from, which reaches
	// to its end, into to at the offset at. If not, it may have copied some.
	copyWithin(op *filesys.Operation, from, to string, part filesys.Range, at int64) bool
	// lock keeps other runs from changing name, if the machine has a way.
	lock(ctx context.Context, name string) (unlock func())
	// owner says who owns a file, and whether it is known to have no other name.
	owner(ctx context.Context, name string, info fs.FileInfo) (uid, gid int, sole bool)
	// hasACL reports whether more than its mode is seen to say who may use a file.
	hasACL(name string) bool
	// hidesACLs reports that a file may have an access list which hasACL cannot see.
	hidesACLs() bool
	setTime(name string, how filesys.Change) error
	// discard removes staged content, now or as soon as it can.
	discard(name string)
	// spare lists folders for staging a file whose own takes no new files.
	spare() []string
}

type file interface {
	io.WriteCloser
	io.Seeker
	Chmod(fs.FileMode) error
	Chown(uid, gid int) error
	Truncate(size int64) error
	Sync() error
}

// A Backend is a [filesys.Backend] over a system.
type Backend struct {
	resolve   func(name string) string
	use       func(ctx context.Context, work func(system) error) error
	replacing *filesys.Turns
	untrusted bool // what the system lists may have no end
	op        *filesys.Operation
}

// For is the [filesys.Driver] of b.
func (b Backend) For(op *filesys.Operation) filesys.Backend {
	b.op = op
	return &b
}

func (b *Backend) at(ctx context.Context, name string, work func(sys system, name string) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return b.use(ctx, func(sys system) error { return work(sys, b.resolve(name)) })
}

func describe(info fs.FileInfo) filesys.Info {
	return filesys.Info{Name: info.Name(), Size: info.Size(), Mode: info.Mode(), ModTime: info.ModTime()}
}

// Stat implements [filesys.Backend].
func (b *Backend) Stat(ctx context.Context, name string) (info filesys.Info, err error) {
	err = b.at(ctx, name, func(sys system, name string) error {
		found, err := sys.Stat(name)
		if err == nil {
			info = describe(found)
		}
		return err
	})
	return info, err
}

// List implements [filesys.Backend].
func (b *Backend) List(ctx context.Context, dir string) (entries []filesys.Info, err error) {
	err = b.at(ctx, dir, func(sys system, dir string) error {
		if info, err := sys.Stat(dir); err == nil && !info.IsDir() {
			return filesys.ErrNotFolder
		}
		found, err := sys.list(ctx, dir)
		for _, info := range found {
			entries = append(entries, describe(info))
		}
		return err
	})
	return entries, err
}

// Read implements [filesys.Backend].
func (b *Backend) Read(ctx context.Context, name string, part filesys.Range, w io.Writer) error {
	return b.at(ctx, name, func(sys system, name string) error {
		info, err := sys.Stat(name)
		if err != nil {
			return err
		}
		if err := filesys.Regular(info.Mode()); err != nil {
			return err
		}
		return sys.read(name, info.Size(), part, w)
	})
}

// Rename implements [filesys.Backend].
func (b *Backend) Rename(ctx context.Context, from, to string) error {
	return b.at(ctx, to, func(sys system, to string) error {
		if info, err := sys.Stat(to); err == nil && info.IsDir() {
			return filesys.ErrFolder
		}
		if former := filesys.FormerOf(ctx); former != nil {
			*former = formerAt(ctx, sys, to)
			former.Moved = new(formerAt(ctx, sys, b.resolve(from)))
		}
		if err := expect(sys, to, nil, filesys.Expected(ctx, 0)); err != nil {
			return err
		}
		return sys.Rename(b.resolve(from), to)
	})
}

// Mkdir implements [filesys.Backend].
func (b *Backend) Mkdir(ctx context.Context, dir string, perm fs.FileMode) error {
	return b.at(ctx, dir, func(sys system, dir string) error {
		made, err := mkdirAll(sys, dir, cmp.Or(perm, fs.ModePerm))
		if former := filesys.FormerOf(ctx); former != nil && made > 0 {
			*former = filesys.Former{Absent: true, Made: made - 1}
		} else if former != nil {
			*former = filesys.Former{Mode: fs.ModeDir}
		}
		return err
	})
}

// mkdirAll returns how many folders it made, up from dir.
func mkdirAll(sys system, dir string, perm fs.FileMode) (made int, _ error) {
	info, err := sys.Stat(dir)
	if above := parent(dir); errors.Is(err, fs.ErrNotExist) && above != dir {
		madeAbove, failure := mkdirAll(sys, above, fs.ModePerm)
		if failure != nil {
			return 0, failure
		}
		if failure = sys.Mkdir(dir, perm); failure == nil {
			return madeAbove + 1, nil
		}
		if info, err = sys.Stat(dir); err != nil { // else another writer was quicker
			return 0, failure
		}
	}
	if err == nil && !info.IsDir() {
		return 0, filesys.ErrNotFolder
	}
	return 0, err
}

// parent is [path.Dir] without the cleaning, which would misread "link/..".
func parent(name string) string {
	dir, _ := path.Split(name)
	switch dir {
	case "":
		return "."
	case "/":
		return dir
	}
	return dir[:len(dir)-1]
}

// Readlink implements [filesys.Backend].
func (b *Backend) Readlink(ctx context.Context, name string) (target string, err error) {
	err = b.at(ctx, name, func(sys system, name string) (err error) {
		target, err = sys.Readlink(name)
		return err
	})
	return target, err
}

// Symlink implements [filesys.Backend].
func (b *Backend) Symlink(ctx context.Context, target, name string) error {
	return b.at(ctx, name, func(sys system, name string) error {
		info, err := sys.Lstat(name)
		if err == nil && info.IsDir() {
			return filesys.ErrFolder
		}
		if former := filesys.FormerOf(ctx); former != nil {
			former.Absent = errors.Is(err, fs.ErrNotExist)
		}
		temp := filesys.Join(parent(name), b.op.StagedName())
		err = sys.Symlink(target, temp)
		if err == nil {
			if err = sys.Rename(temp, name); err != nil {
				sys.discard(temp)
			}
		}
		return err
	})
}
