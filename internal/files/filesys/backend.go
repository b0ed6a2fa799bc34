// Package filesys is what every way to a machine's files shares: the [Backend]
// interface, the [Operation] that it serves, and the wording of its failures.
package filesys

import (
	"context"
	"io"
	"io/fs"
	"time"

	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

// A Driver gives the backend that serves one operation.
type Driver func(*Operation) Backend

// A Backend reaches the files of one machine. Names are separated by slashes;
// "~" at the start is the account's home, and other relative names start in
// the backend's working folder.
//
// A backend reports causes ([fs.ErrNotExist], [ErrFolder] and so on) and leaves
// the wording to [Explain]. If the machine lacks what it needs, it fails with
// fault.Unsupported before it has changed anything. It reports long work of its
// own to its operation, or that is taken for a stall.
type Backend interface {
	// Stat describes name, following a symbolic link.
	Stat(ctx context.Context, name string) (Info, error)
	// List describes a folder's entries in any order, not following links.
	List(ctx context.Context, dir string) ([]Info, error)
	// Read copies part of a regular file to w, whatever size the file reports.
	Read(ctx context.Context, name string, part Range, w io.Writer) error
	// Write stages what fill writes, and changes name only if fill returns nil.
	// It follows links and makes missing folders. An existing file keeps its
	// mode, owner and hard links, and one of the kind [Text] its inode. A failure
	// after the old file was touched is a [*StagedError].
	Write(ctx context.Context, name string, how Change, fill func(io.Writer) error) error
	// Rename moves from onto to, which must not be a folder.
	Rename(ctx context.Context, from, to string) error
	// Remove deletes a file, a link or an empty folder, or with all a full one.
	Remove(ctx context.Context, name string, all bool) error
	// Mkdir makes a folder, and those above it, unless it is there. A perm of zero follows the umask.
	Mkdir(ctx context.Context, dir string, perm fs.FileMode) error
	// Readlink returns a symbolic link's target.
	Readlink(ctx context.Context, name string) (string, error)
	// Symlink makes name a link to target, in place of a file or another link.
	Symlink(ctx context.Context, target, name string) error
}

// A Batcher is a [Backend] that does in one round trip what would take many of
// its plain methods. Lists of names are paths from dir, which is itself ".".
type Batcher interface {
	Backend
	// Excerpt describes name and, if that is a regular file, returns a part of it.
	Excerpt(ctx context.Context, name string, window hostfs.Window) (Info, hostfs.Excerpt, error)
	// Offer writes content as Write would, unless the file has it already. If name
	// is a folder, the file is the one called base in it.
	Offer(ctx context.Context, name, base string, how Change, content []byte) (written bool, _ error)
	// ListAll visits the entries of those of the folders that exist.
	ListAll(ctx context.Context, dir string, folders []string, visit func(Entry) error) error
	// Sums returns the hex SHA-256 of as many of the regular files as it can.
	Sums(ctx context.Context, dir string, names []string) (map[string]string, error)
	// RemoveAll deletes entries with all that they hold.
	RemoveAll(ctx context.Context, dir string, names []string) error
	// Pack visits as many of the regular files as it can or, with no names, all below
	// dir, each folder first. The content is nil for a file that must be read by itself.
	Pack(ctx context.Context, dir string, names []string, visit func(entry Entry, content io.Reader) error) error
	// Unpack stages the entries that fill adds, and if fill returns nil puts
	// each below dir as Write, Mkdir or Symlink would. If perm is zero, the umask
	// decides the modes of all.
	Unpack(ctx context.Context, dir string, perm fs.FileMode, fill func(add func(Entry, []byte) error) error) error
}

// An Entry is a file in a tree. Its Name is a path from the tree's top.
type Entry struct {
	Info
	Target string // of a symbolic link
}

// A Range is part of a file. The zero value is all of it.
type Range struct {
	Offset   int64
	Length   int64 // zero is up to the end
	SizeHint int64 // the expected number of bytes, if known; it only picks the way
}

// A Change says how a file is written. The zero value replaces its content.
type Change struct {
	Mode     fs.FileMode // zero keeps an existing file's mode
	NewMode  fs.FileMode // for a new file if Mode is zero; zero follows the umask
	ModTime  time.Time   // zero is now
	Append   bool
	IfSum    string // as in [hostfs.WriteOptions]
	Old      []byte // the content that has that sum, if it is at hand
	Owner    string // as in [hostfs.WriteOptions]
	Force    bool   // where the backend can, it writes the account's own read-only file too
	SizeHint int64  // as in a [Range]
	// Check is that of [hostfs.Files.CheckWith]. From the moment that the content is in
	// place for it, a failure is a [*CheckError].
	Check func(context.Context) error
}

// WriterFunc is a function as an [io.Writer].
type WriterFunc func([]byte) (int, error)

func (f WriterFunc) Write(p []byte) (int, error) { return f(p) }
