package shellfs

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
)

// plain returns the names that every tar and every digest program takes and prints as
// they are.
func plain(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return strings.ContainsAny(name, "\\\n\r*?[") || strings.TrimSpace(name) != name
	})
}

// Sums implements [filesys.Batcher].
func (b backend) Sums(ctx context.Context, dir string, names []string) (map[string]string, error) {
	sums := map[string]string{}
	if names = plain(names); len(names) == 0 {
		return sums, nil
	}
	// OpenSSL uses the processor's own instructions, which many a sha256sum does not.
	command := b.command("compare", dir, "", `cd "$p" && find_digest 'openssl dgst -sha256 -r' && xargs -0 $digest
		exit 0`)
	command.Stdin = nameList(names, "\x00")
	_, output, stop := b.stream(ctx, command, false)
	defer stop()
	lines := bufio.NewScanner(output)
	for range names {
		if !lines.Scan() {
			return sums, lines.Err()
		}
		if sum, rest, _ := strings.Cut(lines.Text(), " "); len(sum) == 64 && len(rest) <= maxText {
			sums[strings.TrimPrefix(strings.TrimLeft(rest, " *"), "./")] = sum
		}
	}
	return sums, readToEnd(output)
}

// readToEnd returns how the script ends whose output is read but for some padding.
func readToEnd(output io.Reader) error {
	if _, err := io.CopyN(io.Discard, output, 1<<20); !errors.Is(err, io.EOF) {
		return cmp.Or(err, errGarbled)
	}
	return nil
}

// RemoveAll implements [filesys.Batcher]. It enters each folder as a write does, so
// that another user's link leads root nowhere else.
func (b backend) RemoveAll(ctx context.Context, dir string, names []string) error {
	const batch = 200
	var calls strings.Builder
	folder, count, batches := "", batch, 0
	for i, name := range names {
		above, base := path.Split(name)
		if count++; above != folder || count > batch {
			folder, count, batches = above, 0, batches+1
			calls.WriteString("\nremove " + remote.Quote(above))
		}
		calls.WriteString(" " + remote.Quote(filesys.Expected(ctx, i)) + " " + remote.Quote("./"+base))
	}
	if batches > maxArchives {
		ctx = filesys.WithFormer(ctx, nil)
	}
	command := b.command("delete in", dir, "",
		b.formerFunctions(ctx), unwritableScript, followScript, lockScript, removeScript, `top=$p all=1
		# remove FOLDER [SUM NAME]...
		remove() {
			(
				p=$top/$1 within=$top/$1
				shift
				follow
				left=$(($# / 2))
				while [ $((left -= 1)) -ge 0 ]; do expect "$1" "$2"; set -- "$@" "$2"; shift 2; done
				[ -z "$trial" ] || { removable "$@"; exit; }
				former_entries "$@"
				rm -rf "$@" || unremoved "$@"
			) || exit
		}`)
	command.Line += "\nfor trial in 1 ''; do :" + calls.String() + "\ndone"
	return b.runRemoval(ctx, command)
}

// Pack implements [filesys.Batcher].
func (b backend) Pack(
	ctx context.Context, dir string, names []string, visit func(filesys.Entry, io.Reader) error,
) error {
	// COPYFILE_DISABLE keeps the tar of macOS from adding files of its own.
	command := b.command("read", dir, "", `cd "$p" && COPYFILE_DISABLE=1 tar -cf - .`)
	if names != nil {
		if names = plain(names); len(names) == 0 {
			return nil
		}
		command = b.command("read", dir, "", `cd "$p" && COPYFILE_DISABLE=1 tar -cf - -T -`)
		command.Stdin = nameList(names, "\n")
	}
	_, output, stop := b.stream(ctx, command, false)
	defer stop()
	buffered := bufio.NewReaderSize(output, 64<<10)
	archive := tar.NewReader(buffered)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return readToEnd(buffered) // only the exit status says that all is there
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) { // the caller judges names
			return err
		}
		name := strings.TrimSuffix(strings.TrimPrefix(header.Name, "./"), "/")
		if name == "" || name == "." {
			continue
		}
		entry := filesys.Entry{Info: filesys.Info{
			Name: name, Size: header.Size, Mode: header.FileInfo().Mode(), ModTime: header.ModTime,
		}}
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

// Unpack implements [filesys.Batcher].
func (b backend) Unpack(
	ctx context.Context, dir string, perm fs.FileMode, fill func(func(filesys.Entry, []byte) error) error,
) error {
	variables := storeVariables(b.op.StagedName(), filesys.Change{}) + assign("modeless", flag(perm == 0))
	command := b.command("upload to", withoutSlash(dir), variables,
		b.formerFunctions(ctx), unwritableScript, followScript, storeScript, unpackScript)
	u := &upload{backend: b, ctx: ctx, command: command}

	buffered := bufio.NewWriterSize(u, 128<<10)
	archive := tar.NewWriter(buffered)
	types := map[fs.FileMode]byte{0: tar.TypeReg, fs.ModeDir: tar.TypeDir, fs.ModeSymlink: tar.TypeSymlink}
	files, bytes := 0, int64(0)
	add := func(name string, entry filesys.Entry, content []byte) error {
		header := &tar.Header{
			Format: tar.FormatGNU, Name: name, Linkname: entry.Target, Size: int64(len(content)),
			Mode: int64(cmp.Or(entry.Mode.Perm(), 0o700)), ModTime: entry.ModTime.Truncate(time.Second),
			Typeflag: types[entry.Mode.Type()],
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
		u.commit(files, bytes)
		err = add("whole", own(0o600), nil)
	}
	if err == nil { // a write may fail because tar has had enough, so the script decides
		_, _ = archive.Close(), buffered.Flush()
	}
	return u.finish(err)
}
