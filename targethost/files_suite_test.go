//go:build unix

package targethost_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

// A place is a machine's files in an empty workdir, and a way to run a script
// there that owes nothing to the code under test.
type place struct {
	hostfs.Files
	t  *testing.T
	sh func(script string) string
}

// filesSuite holds what every way to a machine's files must do alike. With names
// it runs just those checks.
func filesSuite(t *testing.T, open func(*testing.T) (hostfs.Files, func(string) string), only ...string) {
	t.Helper()
	for name, check := range map[string]func(place){
		"names": place.names, "ranges": place.ranges, "keeps": place.keeps, "whole": place.whole,
		"refusals": place.refusals, "edit": place.edit, "move and delete": place.moveAndDelete,
		"one file": place.oneFile, "folder": place.folder, "merge": place.merge, "fs": place.view,
		"lines": place.lines, "again": place.again, "mirror": place.mirror,
	} {
		if len(only) > 0 && !slices.Contains(only, name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			files, sh := open(t)
			check(place{files, t, sh})
			assert.Empty(t, sh("find . -name '.hostlink-*'"), "nothing is left behind")
		})
	}
}

func shellIn(t *testing.T, dir string) func(string) string {
	t.Helper()
	return func(script string) string {
		t.Helper()
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir = dir
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data)
	return data
}

func (p place) write(path, content string, options hostfs.WriteOptions) {
	p.t.Helper()
	n, err := p.Write(p.t.Context(), path, strings.NewReader(content), options)
	require.NoError(p.t, err)
	require.EqualValues(p.t, len(content), n)
}

func (p place) read(path string) string {
	p.t.Helper()
	var content strings.Builder
	require.NoError(p.t, p.Read(p.t.Context(), path, &content))
	return content.String()
}

// modes prints each file's mode as ls does.
const modes = `modes() { for f; do ls -ld "$f" | cut -c1-10; done; }; modes `

func oddNames() []string {
	return []string{" a b ", "$(touch x)`y`", "'\"\\", "*", "-rf", "\nline\nbreak\n", "not a directory", "é☃", "~x"}
}

func (p place) names() {
	for _, name := range oddNames() {
		p.write(name, "is "+name, hostfs.WriteOptions{})
		assert.Equal(p.t, "is "+name, p.read(name))
	}
	entries, err := p.List(p.t.Context(), ".")
	require.NoError(p.t, err)
	var listed []string
	for _, entry := range entries {
		listed = append(listed, entry.Name())
		assert.EqualValues(p.t, len("is "+entry.Name()), entry.Size())
	}
	assert.ElementsMatch(p.t, oddNames(), listed)
	assert.Equal(p.t, "is -rf", p.sh("cat ./-rf"))
	for _, name := range oddNames() {
		require.NoError(p.t, p.Delete(p.t.Context(), name))
	}
	assert.Empty(p.t, p.sh("ls -A"))
}

func (p place) ranges() {
	data := noise(300_000)
	p.write("new/deep/data", string(data), hostfs.WriteOptions{})
	assert.Equal(p.t, sha256.Sum256(data), sha256.Sum256([]byte(p.read("new/deep/data"))))
	for _, r := range [][2]int{{0, 1}, {1, 70_000}, {299_999, 5}, {300_000, 5}, {400_000, 5}, {0, 400_000}} {
		got, err := p.ReadRange(p.t.Context(), "new/deep/data", int64(r[0]), r[1])
		require.NoError(p.t, err)
		assert.True(p.t, bytes.Equal(data[min(r[0], len(data)):min(r[0]+r[1], len(data))], got), r)
	}
	p.write("new/deep/data", "", hostfs.WriteOptions{})
	assert.Empty(p.t, p.read("new/deep/data"))
}

func (p place) keeps() {
	p.sh(`mkdir d; for f in plain d/real linked log; do echo old >$f; chmod 640 $f; done
		ln -s real d/soft; ln -s d/soft softer; ln -s d/later dangling; ln linked twin`)
	for _, name := range []string{"plain", "softer", "linked", "dangling"} {
		p.write(name, "new\n", hostfs.WriteOptions{})
	}
	p.write("log", "more\n", hostfs.WriteOptions{Append: true})
	p.write("script", "x", hostfs.WriteOptions{Mode: 0o751, Append: true})
	assert.Equal(p.t, "new\nnew\nnew\nnew\nold\nmore\n", p.sh("cat plain d/real twin d/later log; test -L softer; test -L d/soft"))
	assert.Equal(p.t, strings.Repeat("-rw-r-----\n", 4)+"-rwxr-x--x\n", p.sh(modes+"plain d/real twin log script"))

	p.sh("chmod 4750 twin")
	p.write("twin", "new\n", hostfs.WriteOptions{})
	assert.Equal(p.t, "-rwsr-x---\n", p.sh(modes+"linked"))

	p.write("plain", "", hostfs.WriteOptions{Mode: 0o600})
	p.write("twin", "", hostfs.WriteOptions{Mode: 0o600})
	assert.Equal(p.t, "-rw-------\n-rw-------\n", p.sh(modes+"plain linked"))
}

// A midway calls its function when a reader gets to it, and fails as that does.
type midway func() error

func (f midway) Read([]byte) (int, error) { return 0, f() }

func (p place) whole() {
	p.sh("echo old >file; chmod 600 file; cp -p file linked; ln linked twin")
	broken := errors.New("the source broke")
	for _, name := range []string{"file", "linked", "fresh"} {
		source := io.MultiReader(bytes.NewReader(noise(3<<20)), midway(func() error {
			if name != "fresh" {
				assert.Equal(p.t, "-rw-------\n", p.sh(modes+".hostlink-*"), "the staged file is private")
			}
			return broken
		}))
		_, err := p.Write(p.t.Context(), name, source, hostfs.WriteOptions{})
		require.ErrorIs(p.t, err, broken)
	}
	ctx, cancel := context.WithCancel(p.t.Context())
	source := io.MultiReader(strings.NewReader("all of it"), midway(func() error { cancel(); return io.EOF }))
	_, err := p.Write(ctx, "file", iotest.OneByteReader(source), hostfs.WriteOptions{Append: true})
	require.ErrorIs(p.t, err, context.Canceled)
	assert.Equal(p.t, "old\nold\n", p.sh("cat file twin; test ! -e fresh"))
}

func (p place) refusals() {
	p.sh("mkfifo fifo; mkdir dir; touch file; ln -s loop loop")
	ctx := p.t.Context()
	for _, name := range []string{"fifo", "/dev/zero", "dir", "", "a\x00b"} {
		require.ErrorIs(p.t, p.Read(ctx, name, io.Discard), targethost.ErrBadArguments, name)
		_, err := p.Get(ctx, name, p.t.TempDir(), hostfs.CopyOptions{})
		assert.Equal(p.t, name != "dir", errors.Is(err, targethost.ErrBadArguments), name)
	}
	for _, name := range []string{"fifo", "dir", "new/", "", "loop", "file/below"} {
		_, err := p.Write(ctx, name, strings.NewReader("x"), hostfs.WriteOptions{})
		require.Error(p.t, err, name)
	}
	_, listErr := p.List(ctx, "missing")
	_, statErr := p.Stat(ctx, "missing")
	_, rangeErr := p.ReadRange(ctx, "missing", 5, 5)
	for i, err := range []error{listErr, statErr, rangeErr, p.Read(ctx, "missing", io.Discard), p.DeleteAll(ctx, "missing"), p.Move(ctx, "missing", "x")} {
		require.ErrorIs(p.t, err, targethost.ErrNotFound, i)
		require.ErrorIs(p.t, err, fs.ErrNotExist, i)
	}
	_, err := p.List(ctx, "fifo")
	require.ErrorIs(p.t, err, targethost.ErrBadArguments)
	assert.Equal(p.t, "dir\nfifo\nfile\nloop\n", p.sh("ls -A; test -p fifo; test -L loop"))
}

func (p place) edit() {
	p.sh("echo one >file")
	require.NoError(p.t, p.Edit(p.t.Context(), "file", func(old []byte) ([]byte, error) { return bytes.ToUpper(old), nil }))
	assert.Equal(p.t, "ONE\n", p.sh("cat file"))
	err := p.Edit(p.t.Context(), "file", func([]byte) ([]byte, error) {
		p.sh("echo two >file")
		return []byte("lost"), nil
	})
	require.ErrorIs(p.t, err, hostfs.ErrChanged)
	assert.Equal(p.t, "two\n", p.sh("cat file"))
}

func (p place) moveAndDelete() {
	p.sh("mkdir -p full/deep kept; echo a >a; echo b >b; touch full/deep/f kept/f; ln -s ../kept full/link; ln -s kept link")
	ctx := p.t.Context()
	require.NoError(p.t, p.Move(ctx, "a", "b"))
	require.ErrorIs(p.t, p.Move(ctx, "b", "kept"), targethost.ErrBadArguments)
	require.NoError(p.t, p.Move(ctx, "b", "kept/"))
	require.NoError(p.t, p.Move(ctx, "full/", "moved"))
	require.ErrorIs(p.t, p.Delete(ctx, "moved"), targethost.ErrBadArguments)
	for _, name := range []string{".", "kept/..", "kept/./"} {
		require.ErrorIs(p.t, p.DeleteAll(ctx, name), targethost.ErrBadArguments, name)
	}
	require.NoError(p.t, p.DeleteAll(ctx, "link/"))
	require.NoError(p.t, p.DeleteAll(ctx, "moved"))
	assert.Equal(p.t, "kept\nb\nf\na\n", p.sh("ls -A; ls kept; cat kept/b"))
}

func (p place) oneFile() {
	here, data, when := p.t.TempDir(), noise(5<<20+1), time.Date(2020, 2, 3, 4, 5, 6, 0, time.UTC)
	source := filepath.Join(here, "source")
	require.NoError(p.t, os.WriteFile(source, data, 0o700))
	require.NoError(p.t, os.Chtimes(source, when, when))
	p.sh("mkdir into")
	var last [2]int64
	copied, err := p.Put(p.t.Context(), source, "into", hostfs.CopyOptions{Progress: func(done, total int64) { last = [2]int64{done, total} }})
	require.NoError(p.t, err)
	assert.Equal(p.t, hostfs.Copied{Files: 1, Bytes: 5<<20 + 1, Changed: []string{"source"}}, copied)
	assert.Equal(p.t, [2]int64{copied.Bytes, copied.Bytes}, last)

	_, err = p.Get(p.t.Context(), "into/source", here+"/back/", hostfs.CopyOptions{})
	require.NoError(p.t, err)
	info, err := os.Stat(here + "/back/source")
	require.NoError(p.t, err)
	assert.Equal(p.t, fs.FileMode(0o700), info.Mode())
	assert.Equal(p.t, when, info.ModTime().UTC())
	shellIn(p.t, here)("cmp source back/source")
}

// summary lists a tree with all that a copy must carry.
func summary(t *testing.T, top string) (lines []string) {
	t.Helper()
	require.NoError(t, filepath.Walk(top, func(path string, info fs.FileInfo, err error) error {
		require.NoError(t, err)
		line := fmt.Sprintf("%q %s", path[len(top):], info.Mode())
		if info.Mode().IsRegular() {
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			line += fmt.Sprintf(" %d %x", info.ModTime().Unix(), sha256.Sum256(data))
		}
		target, _ := os.Readlink(path)
		lines = append(lines, line+target)
		return nil
	}))
	return lines
}

func (p place) folder() {
	here := p.t.TempDir()
	sh := shellIn(p.t, here)
	sh(`umask 022; mkdir -p tree/empty tree/a/b; cd tree; chmod 700 a/b; echo x >a/run; chmod 755 a/run; touch -t 202001020304 a/run
		echo hard >.hidden; ln -s ../.hidden a/link`)
	for _, name := range append(oddNames(), strings.Repeat("long", 60)) {
		require.NoError(p.t, os.WriteFile(filepath.Join(here, "tree/a/b", name), []byte(name), 0o640))
	}
	require.NoError(p.t, os.WriteFile(here+"/tree/large", noise(4<<20+1), 0o600))
	want := summary(p.t, here+"/tree")

	sh("mkfifo tree/fifo; ln -s /etc tree/out; ln -s a/link/../.. tree/sly")
	for _, sent := range []int{13, 0} {
		copied, err := p.Put(p.t.Context(), here+"/tree", "up/there", hostfs.CopyOptions{})
		require.NoError(p.t, err)
		assert.Equal(p.t, []int{sent, 13 - sent}, []int{copied.Files, copied.Unchanged})
		assert.Equal(p.t, []string{"fifo"}, copied.Skipped)
	}
	p.sh("cd up/there; ln .hidden twin")
	copied, err := p.Get(p.t.Context(), "up/there/", here+"/back", hostfs.CopyOptions{})
	require.NoError(p.t, err)
	assert.Equal(p.t, 14, copied.Files)
	assert.ElementsMatch(p.t, []string{"out", "sly"}, copied.Skipped)
	assert.Equal(p.t, "hard\n", sh("cat back/twin; rm back/twin"))
	assert.Equal(p.t, want, summary(p.t, here+"/back"))
}

func (p place) merge() {
	here := p.t.TempDir()
	shellIn(p.t, here)("umask 022; mkdir same sub; for f in fresh private linked soft same/a sub/a; do echo new >$f; done")
	p.sh(`umask 022; mkdir -p to/same elsewhere; cd to; for f in other private linked real same/a; do echo old >$f; done
		chmod 600 private; ln linked twin; ln -s real soft; ln -s ../elsewhere sub`)
	_, err := p.Put(p.t.Context(), here, "to", hostfs.CopyOptions{})
	require.NoError(p.t, err)
	assert.Equal(p.t, "old\n"+strings.Repeat("new\n", 6), p.sh("cd to; cat other fresh private twin real same/a ../elsewhere/a"))
	assert.Equal(p.t, "-rw-------\n-rw-r--r--\n", p.sh(modes+"to/private to/fresh"))
	before := p.sh("echo old >to/private; ls -i to/private")
	text := p.sh("echo old >to/same/a; ls -i to/same/a")
	p.sh("chmod +x to/private")
	_, err = p.Put(p.t.Context(), here, "to", hostfs.CopyOptions{})
	require.NoError(p.t, err)
	assert.NotEqual(p.t, before, p.sh("ls -i to/private"), "a program is replaced by a rename, and not written in place")
	assert.Equal(p.t, text+"new\n", p.sh("ls -i to/same/a; cat to/same/a"), "text keeps its inode")

	p.sh("mkdir -p clash/fresh")
	_, err = p.Put(p.t.Context(), here, "clash", hostfs.CopyOptions{})
	require.ErrorIs(p.t, err, targethost.ErrBadArguments)
	assert.ErrorContains(p.t, err, "clash/fresh")
}

func (p place) view() {
	p.sh("mkdir -p top/dir; echo hello >top/dir/file")
	require.NoError(p.t, fstest.TestFS(p.FS(p.t.Context(), "top"), "dir/file"))
}

func (p place) lines() {
	var text strings.Builder
	for i := 1; i <= 300_000; i++ {
		fmt.Fprintln(&text, i)
	}
	p.write("long", text.String(), hostfs.WriteOptions{})
	p.sh(`printf 'a\n\nc' >open; : >empty`)
	for _, c := range []struct {
		name         string
		line, number int64
		before, want string
	}{
		{"long", 1, 1, "", "1\n2\n3\n4\n"},
		{"long", 250_000, 250_000, "9\n", "250000\n2"},
		{"long", 300_001, 300_001, "0\n", ""},
		{"long", -1, 300_000, "9\n", "300000\n"},
		{"long", -299_998, 3, "2\n", "3\n4\n5\n6\n"},
		{"long", -400_000, 1, "", "1\n2\n3\n4\n"},
		{"open", -1, 3, "\n\n", "c"},
		{"open", -2, 2, "a\n", "\nc"},
		{"open", 9, 9, "\nc", ""},
		{"empty", -1, 1, "", ""},
	} {
		e, err := p.Excerpt(p.t.Context(), c.name, hostfs.Window{Line: c.line, Before: 2, Length: 8})
		require.NoError(p.t, err, c)
		assert.Equal(p.t, []string{c.before, c.want}, []string{string(e.Data[:e.Start]), string(e.Data[e.Start:])}, c)
		if c.line != -1 || c.name != "long" || e.Line != 0 { // which only a shell counts
			assert.Equal(p.t, c.number, e.Line, c)
		}
		if c.name == "long" {
			assert.EqualValues(p.t, text.Len(), e.Size)
			assert.True(p.t, strings.HasPrefix(text.String()[e.Offset:], c.want), c)
		}
	}
	_, err := p.Excerpt(p.t.Context(), ".", hostfs.Window{Line: 2, Length: 1})
	require.ErrorIs(p.t, err, targethost.ErrBadArguments)
	_, err = p.Excerpt(p.t.Context(), "missing", hostfs.Window{Line: -2, Length: 1})
	require.ErrorIs(p.t, err, targethost.ErrNotFound)
}

// eachWay runs check for an upload and a download. The scripts of source and dest run
// beside the folder "tree" of each side.
func (p place) eachWay(check func(source, dest func(string) string, transfer func(string, hostfs.CopyOptions) hostfs.Copied)) {
	for _, up := range []bool{true, false} {
		here := p.t.TempDir()
		p.sh("rm -rf ./*")
		source, dest := shellIn(p.t, here), p.sh
		if !up {
			source, dest = dest, source
		}
		check(source, dest, func(name string, options hostfs.CopyOptions) (copied hostfs.Copied) {
			var err error
			if up {
				copied, err = p.Put(p.t.Context(), here+"/"+name, name, options)
			} else {
				copied, err = p.Get(p.t.Context(), name, here+"/"+name, options)
			}
			require.NoError(p.t, err)
			return copied
		})
	}
}

func (p place) again() {
	p.eachWay(func(source, dest func(string) string, send func(string, hostfs.CopyOptions) hostfs.Copied) {
		const stamp = "; touch -t 202001020304 a sub/b 'odd\\ ' large"
		source(`mkdir -p tree/sub; cd tree; for f in a sub/b sub/c 'odd\ '; do echo one >"$f"; done
			head -c 300000 /dev/zero >large` + stamp)
		assert.Equal(p.t, 5, send("tree", hostfs.CopyOptions{}).Files)
		assert.Equal(p.t, hostfs.Copied{Unchanged: 5}, send("tree", hostfs.CopyOptions{}))

		source(`cd tree; echo two >sub/b; echo two >'odd\ '` + stamp) // with the size and the time of before
		want := hostfs.Copied{Files: 2, Bytes: 8, Unchanged: 3, Changed: []string{`odd\ `, "sub/b"}}
		assert.Equal(p.t, want, send("tree", hostfs.CopyOptions{DryRun: true}))
		assert.Equal(p.t, want, send("tree", hostfs.CopyOptions{}))
		assert.Equal(p.t, "two\ntwo\n", dest("cat tree/sub/b tree/odd*"))

		for _, name := range []string{"tree/a", "tree/large"} {
			assert.Equal(p.t, hostfs.Copied{Unchanged: 1}, send(name, hostfs.CopyOptions{}))
			source("cd tree; echo two >a" + stamp)
			if name == "tree/large" {
				source("cd tree; (head -c 299999 /dev/zero; echo) >large" + stamp)
			}
			assert.Equal(p.t, 1, send(name, hostfs.CopyOptions{DryRun: true}).Files)
			assert.Equal(p.t, 1, send(name, hostfs.CopyOptions{}).Files)
			assert.Equal(p.t, source("cksum "+name), dest("cksum "+name))
		}
	})
}

func (p place) mirror() {
	p.eachWay(func(source, dest func(string) string, send func(string, hostfs.CopyOptions) hostfs.Copied) {
		source("mkdir -p tree/cache tree/was-file tree/linked; cd tree; touch new a.log cache/x was-folder")
		dest(`mkdir -p tree/old/deep tree/mixed tree/was-folder shared; touch shared/theirs; cd tree; ln -s ../shared linked
			touch stale b.log old/deep/x mixed/x mixed/c.log was-file was-folder/x`)
		options := hostfs.CopyOptions{Exclude: []string{"*.log", "/cache/"}, Delete: true, DryRun: true}
		want := hostfs.Copied{
			Files: 2, Changed: []string{"new", "was-folder"},
			Deleted: []string{"mixed/x", "old/", "stale", "was-file", "was-folder/"},
		}
		const list = "find tree shared | LC_ALL=C sort | tr '\\n' ' '"
		before := dest(list)
		assert.Equal(p.t, want, send("tree", options))
		assert.Equal(p.t, before, dest(list))
		options.DryRun = false
		assert.Equal(p.t, want, send("tree", options))
		assert.Equal(p.t, "shared shared/theirs tree tree/b.log tree/linked tree/mixed tree/mixed/c.log tree/new "+
			"tree/was-file tree/was-folder ", dest(list+"; test -d tree/was-file; test -f tree/was-folder"))
	})
	_, err := p.Put(p.t.Context(), p.t.TempDir(), ".", hostfs.CopyOptions{Delete: true})
	require.ErrorIs(p.t, err, targethost.ErrBadArguments)
}
