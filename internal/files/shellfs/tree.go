package shellfs

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/internal/files/staging"
	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
)

// Pack implements [filesys.Packer].
func (b *Backend) Pack(ctx context.Context, dir string, visit func(filesys.Entry, io.Reader) error) error {
	// COPYFILE_DISABLE keeps the tar of macOS from adding files of its own.
	_, output, stop := b.stream(ctx, b.command(dir, program(`cd "$p" && COPYFILE_DISABLE=1 tar -cf - .`)), false)
	defer stop()
	buffered := bufio.NewReaderSize(output, 64<<10)
	archive := tar.NewReader(buffered)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// Only the exit status says that all is there. Padding comes first.
			if _, err := io.CopyN(io.Discard, buffered, 1<<20); !errors.Is(err, io.EOF) {
				return cmp.Or(err, errGarbled)
			}
			return nil
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) { // the caller judges names
			return err
		}
		name := strings.TrimSuffix(strings.TrimPrefix(header.Name, "./"), "/")
		if name == "" || name == "." {
			continue
		}
		entry := filesys.Entry{Info: filesys.Info{Name: name, Size: header.Size, Mode: header.FileInfo().Mode(), ModTime: header.ModTime}}
		var content io.Reader = archive
		switch header.Typeflag {
		case tar.TypeSymlink:
			entry.Target = header.Linkname
		case tar.TypeLink:
			content = nil
		}
		if err := visit(entry, content); err != nil {
			return err
		}
	}
}

// Unpack implements [filesys.Unpacker].
func (b *Backend) Unpack(ctx context.Context, dir string, perm fs.FileMode, fill func(func(filesys.Entry, []byte) error) error) error {
	paths, start := b.locate(dir)
	variables := storeVariables(cmp.Or(strings.TrimRight(paths[0], "/"), "/"), staging.Name(ctx), filesys.Change{})
	c := b.start(context.WithoutCancel(ctx), remote.Command{Line: variables + program(followScript, storeScript, unpackScript), Dir: start}, true)
	defer c.endAfter(ctx)()

	buffered := bufio.NewWriterSize(c, 128<<10)
	archive := tar.NewWriter(buffered)
	files, bytes := 0, int64(0)
	add := func(name string, entry filesys.Entry, content []byte) error {
		header := &tar.Header{
			Format: tar.FormatGNU, Name: name, Linkname: entry.Target, Size: int64(len(content)),
			Mode: int64(entry.Mode.Perm()), ModTime: entry.ModTime.Truncate(time.Second),
			Typeflag: map[fs.FileMode]byte{0: tar.TypeReg, fs.ModeDir: tar.TypeDir, fs.ModeSymlink: tar.TypeSymlink}[entry.Mode.Type()],
		}
		if err := cmp.Or(ctx.Err(), archive.WriteHeader(header)); err != nil {
			return err
		}
		files, bytes = files+1, bytes+header.Size
		_, err := archive.Write(content)
		return err
	}
	own := func(mode fs.FileMode) filesys.Entry {
		return filesys.Entry{Info: filesys.Info{Mode: mode, ModTime: time.Now()}}
	}
	err := add("tree", own(fs.ModeDir|perm), nil)
	if err == nil {
		err = fill(func(entry filesys.Entry, content []byte) error { return add("tree/"+entry.Name, entry, content) })
	}
	if err == nil {
		c.commit(ctx, files, bytes)
		err = add("whole", own(0o600), nil)
	}
	if err != nil {
		return err
	}
	// A write may fail because tar has had enough, so the script decides.
	_, _ = archive.Close(), buffered.Flush()
	return c.wait()
}
