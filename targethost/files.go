package targethost

import (
	"context"
	"io"
	"io/fs"

	"github.com/hostlink-sdk/hostlink/internal/directfs"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/filesys"
	"github.com/hostlink-sdk/hostlink/internal/shellfs"
)

// Failures of [Files], beside those of a link. [fs.ErrNotExist] and
// [fs.ErrPermission] are found too.
const (
	ErrChanged        = filesys.Changed      // the file changed during Edit
	ErrOutsideScratch = fault.OutsideScratch // a name leads out of CopyOptions.Root, or out of a copied folder
	ErrTooLarge       = fault.TooLarge
)

// Files is a machine's files. Paths are separated by slashes; "~/" is the
// account's home, and other relative paths start in the workdir. It is safe for
// concurrent use. Get one from [Link.Files] or [Local.Files].
//
// On a link it works through the account's POSIX shell or, without one, SFTP.
type Files struct {
	store, asRoot *filesys.Store
}

// Files returns the server's files, with the account's rights.
func (l *Link) Files() Files { return l.files }

func (l *Link) newFiles() Files {
	config := shellfs.Config{Runner: l.commands, Workdir: l.config.Workdir, RoundTrip: l.pool.RoundTrip, Crowded: l.pool.Crowded()}
	shell := shellfs.New(config)
	l.onClose(shell.Close)
	config.Sudo = true
	return Files{
		store:  filesys.NewStore(shell, directfs.NewSFTP(l.pool, l.config.Workdir)),
		asRoot: filesys.NewStore(shellfs.New(config)),
	}
}

// Sudo returns the same files with root's rights. That needs a shell.
func (f Files) Sudo() Files { return Files{store: f.asRoot, asRoot: f.asRoot} }

// Stat describes a file, following a symbolic link.
func (f Files) Stat(ctx context.Context, path string) (fs.FileInfo, error) {
	info, err := f.store.Stat(ctx, path)
	if err != nil {
		return nil, err
	}
	return filesys.FileInfo(info), nil
}

// List describes a folder's entries, sorted by name. It does not follow links.
func (f Files) List(ctx context.Context, dir string) ([]fs.FileInfo, error) {
	infos, err := f.store.List(ctx, dir)
	if err != nil {
		return nil, err
	}
	entries := make([]fs.FileInfo, len(infos))
	for i, info := range infos {
		entries[i] = filesys.FileInfo(info)
	}
	return entries, nil
}

// Read copies all of a regular file to w, whatever size the file reports.
func (f Files) Read(ctx context.Context, path string, w io.Writer) error {
	return f.store.Read(ctx, path, filesys.Range{}, w)
}

// ReadRange returns length bytes of a regular file from offset on, or fewer if
// the file ends first.
func (f Files) ReadRange(ctx context.Context, path string, offset int64, length int) ([]byte, error) {
	return f.store.ReadPart(ctx, path, offset, length)
}

// WriteOptions shape a [Files.Write]. The zero value replaces the content.
type WriteOptions struct {
	// Mode is the file's mode afterwards. Zero keeps that of an existing file,
	// and leaves a new one's to the umask.
	Mode fs.FileMode
	// Append adds to the end instead.
	Append bool
}

// Write gives a file the content of r, whole or not at all, and returns its
// length. It follows symbolic links and makes missing folders.
//
// An existing file keeps its mode, owner and hard links. Where a rename cannot
// do that, all the content is staged on the machine before the old is touched,
// and a failure from then on names the staged copy.
func (f Files) Write(ctx context.Context, path string, r io.Reader, options WriteOptions) (int64, error) {
	return f.store.Write(ctx, path, r, filesys.Change{Mode: options.Mode, Append: options.Append})
}

// Edit writes what change makes of a file's content, which may be up to 16 MiB.
// If the file changes in the meantime it fails with [ErrChanged].
func (f Files) Edit(ctx context.Context, path string, change func(old []byte) ([]byte, error)) error {
	return f.store.Edit(ctx, path, change)
}

// Move renames a file or a folder, replacing a file at to. It moves into a
// folder only if to ends with a slash.
func (f Files) Move(ctx context.Context, from, to string) error { return f.store.Move(ctx, from, to) }

// Delete removes a file, a symbolic link or an empty folder.
func (f Files) Delete(ctx context.Context, path string) error {
	return f.store.Delete(ctx, path, false)
}

// DeleteAll is [Files.Delete], but also removes a folder with all that it holds.
// It follows no link, and refuses "/", "~", "." and "..".
func (f Files) DeleteAll(ctx context.Context, path string) error {
	return f.store.Delete(ctx, path, true)
}

// FS returns the tree below dir. The end of ctx ends its calls. As with
// [os.DirFS], a symbolic link may lead out of dir.
func (f Files) FS(ctx context.Context, dir string) fs.FS { return f.store.FS(ctx, dir) }
