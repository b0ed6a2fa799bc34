//go:build linux

package main

import (
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode"
)

// A content is what files are filled with. Text is the more work for a mask, and
// random bytes for JSON.
type content string

const (
	text   content = "text"
	random content = "random bytes"
)

// goSource returns source code in ASCII, which may be cut anywhere.
func goSource(goroot string) string {
	var all strings.Builder
	for _, dir := range []string{"net/http", "go/types", "encoding/json", "os"} {
		for _, name := range must(filepath.Glob(filepath.Join(goroot, "src", dir, "*.go"))) {
			all.WriteString(read(name))
		}
	}
	expect(all.Len() > mib, "%s lacks Go's source code, which serves as text", goroot)
	return strings.Map(func(r rune) rune { return min(r, unicode.MaxASCII-1) }, all.String())
}

// fill writes size bytes. Each call starts elsewhere in the text, so that files differ.
func (s *scene) fill(w io.Writer, c content, size int) {
	if c == random {
		must(io.CopyN(w, rand.Reader, int64(size)))
		return
	}
	for start := int(s.names.Add(1)) * 4099 % len(s.source); size > 0; start = 0 {
		size -= must(io.WriteString(w, s.source[start:min(start+size, len(s.source))]))
	}
}

func (s *scene) bytes(c content, size int) string {
	var b strings.Builder
	s.fill(&b, c, size)
	return b.String()
}

// file makes a file in dir that the account owns.
func (s *scene) file(dir string, c content, size int) string {
	f := must(os.Create(s.fresh(dir)))
	defer f.Close()
	s.fill(f, c, size)
	check(f.Chown(s.uid, -1))
	if size > mib {
		check(f.Sync()) // or the disk would catch up on some side's time
	}
	return f.Name()
}

// tree makes a folder in dir with count files of 4 KiB.
func (s *scene) tree(dir string, c content, count int) string {
	root := s.folder(s.fresh(dir))
	for range count {
		s.file(root, c, 4*kib)
	}
	return root
}

func (s *scene) folder(path string) string {
	check(os.Mkdir(path, 0o755))
	check(os.Chown(path, s.uid, -1))
	return path
}

// copying is the task of having do copy a file or a folder to a new path in dir.
func (s *scene) copying(from, dir string, do func(to string)) task {
	return func() step {
		to := s.fresh(dir)
		return step{func() { do(to) }, func() {
			s.expectCopy(to, from)
			check(os.RemoveAll(to))
		}}
	}
}

func (s *scene) expectCopy(got, want string) {
	output(s.ctx, "diff", "--recursive", "--brief", got, want)
}

func expectGone(path string) {
	_, err := os.Lstat(path)
	expect(os.IsNotExist(err), "%s is still there", path)
}

func read(path string) string { return string(must(os.ReadFile(path))) }
