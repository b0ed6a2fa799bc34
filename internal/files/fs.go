package files

import (
	"context"
	"io"
	"io/fs"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

// readAhead spares a reader with a small buffer a round trip for each Read.
const readAhead = 1 << 20

func (s store) FS(ctx context.Context, dir string) fs.FS { return view{ctx, s, dir} }

type view struct {
	ctx   context.Context
	store store
	dir   string
}

// at runs op on the full name, with the checks and the errors of io/fs.
func at[T any](v view, verb, name string, op func(context.Context, string) (T, error)) (result T, err error) {
	if err = fs.ErrInvalid; fs.ValidPath(name) {
		if result, err = op(v.ctx, filesys.Join(v.dir, name)); err == nil {
			return result, nil
		}
	}
	return result, &fs.PathError{Op: verb, Path: name, Err: err}
}

func (v view) Stat(name string) (fs.FileInfo, error) {
	return at(v, "stat", name, v.store.Stat)
}

func (v view) ReadDir(name string) ([]fs.DirEntry, error) {
	infos, err := at(v, "readdir", name, v.store.List)
	entries := make([]fs.DirEntry, len(infos))
	for i, info := range infos {
		entries[i] = fs.FileInfoToDirEntry(info)
	}
	return entries, err
}

func (v view) Open(name string) (fs.File, error) {
	info, err := at(v, "open", name, v.store.Stat)
	if err != nil {
		return nil, err
	}
	opened := &file{view: v, name: name, info: info}
	if info.IsDir() {
		return &folder{File: opened, list: func() ([]fs.DirEntry, error) { return v.ReadDir(name) }}, nil
	}
	return opened, nil
}

// A file holds nothing open on the machine: each read ahead names it anew.
type file struct {
	view   view
	name   string
	info   fs.FileInfo
	offset int64
	ahead  []byte // the content at offset
	ends   bool   // ahead reaches the end
}

func (f *file) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f *file) Close() error               { return nil }

func (f *file) Read(p []byte) (n int, err error) {
	if len(f.ahead) == 0 && !f.ends {
		f.ahead, err = at(f.view, "read", f.name, func(ctx context.Context, name string) ([]byte, error) {
			return f.view.store.ReadRange(ctx, name, f.offset, readAhead)
		})
		if err != nil {
			f.ahead = nil
			return 0, err
		}
		f.ends = len(f.ahead) < readAhead
	}
	if len(f.ahead) == 0 {
		return 0, io.EOF
	}
	n = copy(p, f.ahead)
	f.ahead, f.offset = f.ahead[n:], f.offset+int64(n)
	return n, nil
}

func (f *file) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += f.offset
	case io.SeekEnd:
		offset += f.info.Size()
	}
	if offset < 0 {
		return 0, &fs.PathError{Op: "seek", Path: f.name, Err: fs.ErrInvalid}
	}
	if offset != f.offset {
		f.offset, f.ahead, f.ends = offset, nil, false
	}
	return offset, nil
}

type folder struct {
	fs.File
	list func() ([]fs.DirEntry, error) // nil once called with success
	rest []fs.DirEntry
}

func (d *folder) ReadDir(n int) (entries []fs.DirEntry, err error) {
	if d.list != nil {
		if d.rest, err = d.list(); err != nil {
			return nil, err
		}
		d.list = nil
	}
	if n > 0 && len(d.rest) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(d.rest) {
		n = len(d.rest)
	}
	entries, d.rest = d.rest[:n:n], d.rest[n:]
	return entries, nil
}
