package hostfs

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// Files is a machine's files. Paths are separated by slashes; "~/" is the
// account's home, and other relative paths start in the workdir. It is safe for
// concurrent use.
//
// On a link it works through the account's POSIX shell or, without one, SFTP. A
// call that makes no progress for six minutes is given up. The time that the
// caller's own reader or writer takes does not count.
type Files interface {
	// Stat describes a file, following a symbolic link.
	Stat(ctx context.Context, path string) (fs.FileInfo, error)

	// List describes a folder's entries, sorted by name. It does not follow links.
	List(ctx context.Context, dir string) ([]fs.FileInfo, error)

	// Read copies all of a regular file to w, whatever size the file reports.
	Read(ctx context.Context, path string, w io.Writer) error

	// ReadRange returns length bytes of a regular file from offset on, or fewer if
	// the file ends first.
	ReadRange(ctx context.Context, path string, offset int64, length int) ([]byte, error)

	// Excerpt returns a part of a regular file that may be named by its line. A server
	// with a shell finds the line itself, in one round trip.
	Excerpt(ctx context.Context, path string, window Window) (Excerpt, error)

	// Write gives a file the content of r, whole or not at all, and returns its
	// length. It follows symbolic links and makes missing folders.
	//
	// An existing file keeps its mode, owner and hard links, and a text file that is
	// no script stays the same file for those who have it open. All the content is
	// staged and room is secured before the old is touched, and a failure from then
	// on names the file that is left.
	Write(ctx context.Context, path string, r io.Reader, options WriteOptions) (int64, error)

	// Edit writes what change makes of a file's content, which may be up to 16 MiB.
	// If the file changes in the meantime it fails with [ErrChanged].
	Edit(ctx context.Context, path string, change func(old []byte) ([]byte, error)) error

	// Move renames a file or a folder, replacing a file at to. It moves into a
	// folder only if to ends with a slash.
	Move(ctx context.Context, from, to string) error

	// Delete removes a file, a symbolic link or an empty folder.
	Delete(ctx context.Context, path string) error

	// DeleteAll is [Files.Delete], but also removes a folder with all that it holds.
	// It follows no link, and refuses "/", "~", "." and "..".
	DeleteAll(ctx context.Context, path string) error

	// FS returns the tree below dir. The end of ctx ends its calls. As with
	// [os.DirFS], a symbolic link may lead out of dir.
	FS(ctx context.Context, dir string) fs.FS

	// Put copies a local file or folder to the machine, in flat memory. Each file is
	// written as by [Files.Write], with its time and, if it is new, its permissions.
	// A file that has the same content already is left as it is.
	//
	// A folder's content goes to remote itself, and joins what is there. A file goes
	// into remote if that is a folder. With a slash at the end of remote, either
	// goes into it under its own name.
	Put(ctx context.Context, local, remote string, options CopyOptions) (Copied, error)

	// Get is [Files.Put] the other way. It gives up with [ErrTooLarge] on a file
	// that outgrows its stated size by 64 MiB and doubles it, and on a folder of
	// more than a million entries.
	Get(ctx context.Context, remote, local string, options CopyOptions) (Copied, error)

	// Sudo returns the same files with root's rights. That needs a shell.
	Sudo() Files

	// CheckWith returns the same files, whose Write and Edit call check once the new
	// content is in place. Unless it returns nil, or if the link is lost meanwhile, the
	// server puts the old file back. That needs a shell, and files of up to 16 MiB.
	// The link's other edits wait for check, which must make none itself.
	CheckWith(check func(context.Context) error) Files

	// StageAs returns the same files, whose hidden staged copies all start with
	// prefix: ".hostlink-" and eight characters of [crypto/rand.Text]. A log can so
	// name what a crash may leave before it exists. Any other prefix is ignored.
	StageAs(prefix string) Files
}

// A Window says which part of a file [Files.Excerpt] returns.
type Window struct {
	// Line is where it starts: 1 is the first, and -1 the last. Zero leaves that to Offset.
	Line   int64
	Offset int64
	// Length is the most bytes from there on, and Before the most that precede them.
	Length, Before int
}

// An Excerpt is a part of a file.
type Excerpt struct {
	Data   []byte
	Start  int   // where in Data the window starts
	Offset int64 // of that place in the file
	// Line is the number of the line that starts there. It is zero where it would take
	// long to count: after an Offset, or for the last lines of a large file.
	Line int64
	Size int64 // that the file states
}

// WriteOptions shape a [Files.Write]. The zero value replaces the content.
type WriteOptions struct {
	// Mode is the file's mode afterwards. Zero keeps that of an existing file,
	// and leaves a new one's to the umask.
	Mode fs.FileMode
	// Append adds to the end instead.
	Append bool
	// IfSum, unless empty, is the [Sum] of the content that the file must have, or
	// [NoFile]. Otherwise the write fails with [ErrChanged]. It serves up to 16 MiB.
	IfSum string
	// Owner, unless empty, is that of a new file, as "UID:GID".
	Owner string
}

// NoFile is the [WriteOptions.IfSum] of a file that must be new.
const NoFile = "none"

// Sum returns the SHA-256 of content, in hex.
func Sum(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// CopyOptions shape a [Files.Put] or [Files.Get]. The zero value copies exact
// bytes from or to any local path.
type CopyOptions struct {
	// Root confines the local side: the local path is relative to it, and one
	// that leads out gives [ErrOutsideScratch].
	Root *os.Root

	// Exclude holds patterns as rsync takes them, such as "*.log", "node_modules/" or
	// "/build". What matches is neither copied nor deleted.
	Exclude []string
	// MatchAs, unless nil, gives the name by which Exclude knows an entry. Mask it here, or
	// patterns could spell out a secret in a name.
	MatchAs func(name string) string
	// Delete removes from the destination folder what the source folder lacks. The
	// destination must then end with a name, not with "/", "~", "." or "..".
	Delete bool
	// DryRun changes nothing, and reports what would be done.
	DryRun bool

	// Protect reports a path of the destination that is neither to be written nor
	// deleted. kind is the type of the entry that would be put there, or is there.
	Protect func(path string, kind fs.FileMode) bool

	// Progress is told the bytes read so far, by one goroutine at a time. The
	// total is zero for a folder. The count may go back, as a file can be read again.
	Progress func(done, total int64)

	// Admit may refuse the copy for a name or a link's target that it is about
	// to write.
	Admit func(name string) error

	// Filter returns the writer through which the file at the source's path
	// passes on its way to dst. If that fails, in Close too, the file is not
	// written. It may be called concurrently, and again for the same file.
	Filter func(path string, dst io.Writer) io.WriteCloser
}

// Copied says what a copy did, or had done when it failed. Its names are paths
// from the copied folder, or the one file's own name.
type Copied struct {
	Files     int   // regular files written
	Bytes     int64 // of their source
	Unchanged int   // regular files that had the content already

	Changed []string // the files and symbolic links written
	Deleted []string // a folder's name ends with a slash, and stands for all that it held
	// Skipped names the devices, pipes and sockets in a folder, what is protected, what
	// Delete spared since the copy went there through a link and, for Get, the symbolic
	// links that could lead out of the folder and what this computer cannot store.
	Skipped []string
}
