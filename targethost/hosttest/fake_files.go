package hosttest

import (
	"context"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

// rootedFiles keeps every path inside the workdir of local. It does not embed
// local, so that a new method cannot reach this computer's own files unnoticed.
type rootedFiles struct{ local hostfs.Files }

func inside(name string) string {
	if name == "" {
		return name // for local to refuse
	}
	if name == "~" || strings.HasPrefix(name, "~/") {
		name = name[1:]
	}
	rooted := "." + strings.TrimSuffix(path.Clean("/"+name), "/")
	if strings.HasSuffix(name, "/") {
		return rooted + "/"
	}
	return rooted
}

func (f rootedFiles) Sudo() hostfs.Files { return f }

func (f rootedFiles) StageAs(prefix string) hostfs.Files { return rootedFiles{f.local.StageAs(prefix)} }

func (f rootedFiles) CheckWith(check func(context.Context) error) hostfs.Files {
	return rootedFiles{f.local.CheckWith(check)}
}

func (f rootedFiles) Stat(ctx context.Context, name string) (fs.FileInfo, error) {
	return f.local.Stat(ctx, inside(name))
}

func (f rootedFiles) List(ctx context.Context, dir string) ([]fs.FileInfo, error) {
	return f.local.List(ctx, inside(dir))
}

func (f rootedFiles) Read(ctx context.Context, name string, w io.Writer) error {
	return f.local.Read(ctx, inside(name), w)
}

func (f rootedFiles) ReadRange(ctx context.Context, name string, offset int64, length int) ([]byte, error) {
	return f.local.ReadRange(ctx, inside(name), offset, length)
}

func (f rootedFiles) Excerpt(ctx context.Context, name string, window hostfs.Window) (hostfs.Excerpt, error) {
	return f.local.Excerpt(ctx, inside(name), window)
}

func (f rootedFiles) Write(ctx context.Context, name string, r io.Reader, options hostfs.WriteOptions) (int64, error) {
	return f.local.Write(ctx, inside(name), r, options)
}

func (f rootedFiles) Edit(ctx context.Context, name string, change func([]byte) ([]byte, error)) error {
	return f.local.Edit(ctx, inside(name), change)
}

func (f rootedFiles) Move(ctx context.Context, from, to string) error {
	return f.local.Move(ctx, inside(from), inside(to))
}

func (f rootedFiles) Delete(ctx context.Context, name string) error {
	return f.local.Delete(ctx, inside(name))
}

func (f rootedFiles) DeleteAll(ctx context.Context, name string) error {
	return f.local.DeleteAll(ctx, inside(name))
}

func (f rootedFiles) FS(ctx context.Context, dir string) fs.FS { return f.local.FS(ctx, inside(dir)) }

func (f rootedFiles) Put(ctx context.Context, local, remote string, options hostfs.CopyOptions) (hostfs.Copied, error) {
	return f.local.Put(ctx, local, inside(remote), options)
}

func (f rootedFiles) Get(ctx context.Context, remote, local string, options hostfs.CopyOptions) (hostfs.Copied, error) {
	return f.local.Get(ctx, inside(remote), local, options)
}
