package directfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

// Local returns this computer's files. Relative names start in workdir, or if
// that is empty where the process is.
func Local(workdir string) filesys.Driver {
	sys := local{tree: everywhere{}, spareDirs: []string{filepath.ToSlash(os.TempDir())}}
	return Backend{
		replacing: new(filesys.Turns),
		use:       func(_ context.Context, work func(system) error) error { return work(sys) },
		resolve:   func(name string) string { return LocalPath(workdir, name) },
	}.For
}

// LocalPath returns the path on this computer that [Local] takes name for.
func LocalPath(workdir, name string) string {
	name = filepath.ToSlash(name)
	switch inWorkdir := strings.HasPrefix(filesys.Resolve("", name), "./"); {
	case filepath.IsAbs(name):
		return name
	case filepath.IsAbs(workdir) && inWorkdir:
		return filesys.Join(filepath.ToSlash(workdir), name)
	}
	name = filesys.Resolve(filepath.ToSlash(workdir), name)
	if home, err := os.UserHomeDir(); err == nil && name[0] == '~' {
		return filepath.ToSlash(home) + name[1:]
	}
	return name
}

// Refusing returns a backend whose every operation fails with err.
func Refusing(err error) filesys.Driver {
	return Backend{use: func(context.Context, func(system) error) error { return err }}.For
}

// Confined returns the files below root. A name or a link that leads elsewhere
// gives [filesys.ErrOutside].
func Confined(root *os.Root) filesys.Driver {
	// Package os does not export the error for an escape, so ask for one.
	_, escape := root.Lstat("..")
	escape = errors.Unwrap(escape)
	return Backend{
		replacing: new(filesys.Turns),
		resolve:   filepath.ToSlash,
		use: func(_ context.Context, work func(system) error) error {
			tree := &confined{Root: root}
			defer tree.close()
			err := work(local{tree: tree})
			if err != nil && errors.Is(err, escape) {
				return filesys.ErrOutside
			}
			return err
		},
	}.For
}

// A tree is [confined], or [everywhere].
type tree interface {
	calls
	OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error)
	Chtimes(name string, atime, mtime time.Time) error
}

type local struct {
	tree
	spareDirs []string
}

// open does not wait for the other end, should a pipe have taken a file's place.
func (l local) open(name string, flag int) (*os.File, error) {
	return l.OpenFile(name, flag|syscall.O_NONBLOCK, 0)
}

func (l local) list(_ context.Context, dir string) ([]fs.FileInfo, error) {
	f, err := l.open(dir, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Readdir(0)
}

func (l local) read(name string, size int64, part filesys.Range, w io.Writer) error {
	f, err := l.open(name, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer f.Close()
	if part.Offset > 0 {
		if _, err := f.Seek(part.Offset, io.SeekStart); err != nil {
			return err
		}
	}
	buffer := make([]byte, min(max(size, 4<<10), 256<<10))
	_, err = io.CopyBuffer(filesys.WriterFunc(w.Write), io.LimitReader(f, limit(part)), buffer)
	return err
}

// limit returns the most bytes that part can hold.
func limit(part filesys.Range) int64 {
	if part.Length == 0 {
		return 1 << 62
	}
	return part.Length
}

func (l local) create(name string, perm fs.FileMode) (file, error) {
	return l.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
}

func (l local) reopen(name string, flag int) (file, error) { return l.open(name, os.O_WRONLY|flag) }

func (l local) setTime(name string, how filesys.Change) error {
	if how.ModTime.IsZero() {
		return nil
	}
	return l.Chtimes(name, time.Time{}, how.ModTime)
}

// copyWithin is of use only at the far end of a link.
func (local) copyWithin(*filesys.Operation, string, string, filesys.Range, int64) bool { return false }

func (l local) discard(name string) { _ = l.Remove(name) } // the first failure is the one to report
func (local) hidesACLs() bool       { return false }
func (l local) spare() []string     { return l.spareDirs }

// everywhere is the tree without bounds.
type everywhere struct{}

func (everywhere) Stat(name string) (fs.FileInfo, error)     { return os.Stat(name) }
func (everywhere) Lstat(name string) (fs.FileInfo, error)    { return os.Lstat(name) }
func (everywhere) Readlink(name string) (string, error)      { return os.Readlink(name) }
func (everywhere) Symlink(target, name string) error         { return os.Symlink(target, name) }
func (everywhere) Link(existing, name string) error          { return os.Link(existing, name) }
func (everywhere) Rename(from, to string) error              { return os.Rename(from, to) }
func (everywhere) Remove(name string) error                  { return os.Remove(name) }
func (everywhere) Mkdir(name string, perm fs.FileMode) error { return os.Mkdir(name, perm) }
func (everywhere) Chtimes(name string, a, m time.Time) error { return os.Chtimes(name, a, m) }

func (everywhere) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	return os.OpenFile(name, flag, perm)
}
