package targethost

import (
	"context"
	"io"
	"io/fs"

	"github.com/hostlink-sdk/hostlink/internal/files/directfs"
	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/internal/files/shellfs"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

// files is [hostfs.Files], which describes its methods.
type files struct {
	store, asRoot *filesys.Store
}

// Files returns the server's files, with the account's rights.
func (l *Link) Files() hostfs.Files { return l.files }

func (l *Link) newFiles() hostfs.Files {
	config := shellfs.Config{Runner: l.commands, Workdir: l.config.Workdir, RoundTrip: l.pool.RoundTrip, Crowded: l.pool.Crowded()}
	shell := shellfs.New(config)
	l.onClose(shell.Close)
	config.Sudo = true
	return files{
		store:  filesys.NewStore(shell, directfs.NewSFTP(l.pool, l.config.Workdir)),
		asRoot: filesys.NewStore(shellfs.New(config)),
	}
}

func (f files) Sudo() hostfs.Files { return files{store: f.asRoot, asRoot: f.asRoot} }

func (f files) Stat(ctx context.Context, path string) (fs.FileInfo, error) {
	info, err := f.store.Stat(ctx, path)
	if err != nil {
		return nil, err
	}
	return filesys.FileInfo(info), nil
}

func (f files) List(ctx context.Context, dir string) ([]fs.FileInfo, error) {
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

func (f files) Read(ctx context.Context, path string, w io.Writer) error {
	return f.store.Read(ctx, path, filesys.Range{}, w)
}

func (f files) ReadRange(ctx context.Context, path string, offset int64, length int) ([]byte, error) {
	return f.store.ReadPart(ctx, path, offset, length)
}

func (f files) Write(ctx context.Context, path string, r io.Reader, options hostfs.WriteOptions) (int64, error) {
	return f.store.Write(ctx, path, r, filesys.Change{Mode: options.Mode, Append: options.Append})
}

func (f files) Edit(ctx context.Context, path string, change func(old []byte) ([]byte, error)) error {
	return f.store.Edit(ctx, path, change)
}

func (f files) Move(ctx context.Context, from, to string) error { return f.store.Move(ctx, from, to) }

func (f files) Delete(ctx context.Context, path string) error {
	return f.store.Delete(ctx, path, false)
}

func (f files) DeleteAll(ctx context.Context, path string) error {
	return f.store.Delete(ctx, path, true)
}

func (f files) FS(ctx context.Context, dir string) fs.FS { return f.store.FS(ctx, dir) }
