package filesys

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

const (
	// MaxEdit is the size of the largest file that [Store.Edit] takes.
	MaxEdit = 16 << 20
	// MaxEntries is the most entries of one folder that a backend lists.
	MaxEntries = 200_000
	maxName    = 4096
)

// A Store is a machine's files, through the first of its backends that the
// machine supports. It is safe for concurrent use.
type Store struct {
	backends []Backend
	first    atomic.Int32 // those before it have proved unsupported
	editing  *semaphore.Weighted
}

// NewStore returns a store that prefers its backends in the order given.
func NewStore(backends ...Backend) *Store {
	return &Store{backends: backends, editing: semaphore.NewWeighted(1)}
}

// Use checks names, and calls op with the backend to use.
func (s *Store) Use(op func(Backend) error, names ...string) error {
	for _, name := range names {
		if name == "" || len(name) > maxName || strings.Contains(name, "\x00") {
			return fault.BadArguments.Errorf("a path is empty, longer than %d bytes, or holds a NUL byte", maxName).
				Next(`Give a path such as "." or "/etc/hosts"`)
		}
	}
	for i := s.first.Load(); ; i++ {
		err := op(s.backends[i])
		if err == nil {
			s.first.Store(i)
		}
		if !errors.Is(err, fault.Unsupported) || int(i) == len(s.backends)-1 {
			return err
		}
	}
}

// Stat describes name, following a symbolic link.
func (s *Store) Stat(ctx context.Context, name string) (info Info, err error) {
	err = s.Use(func(b Backend) (err error) {
		info, err = b.Stat(ctx, name)
		return err
	}, name)
	info.Name = path.Base(name)
	return info, Explain("reach", name, err)
}

// List describes the entries of dir, sorted by name.
func (s *Store) List(ctx context.Context, dir string) (entries []Info, err error) {
	err = s.Use(func(b Backend) (err error) {
		entries, err = List(ctx, b, dir)
		return err
	}, dir)
	return entries, err
}

// Read copies part of a regular file to w.
func (s *Store) Read(ctx context.Context, name string, part Range, w io.Writer) error {
	if part.Offset < 0 || part.Length < 0 || part.Offset|part.Length >= 1<<62 {
		return fault.BadArguments.Errorf("an offset or a length is out of range").Next("Give a count of bytes, from zero up")
	}
	return Explain("read", name, s.Use(func(b Backend) error { return b.Read(ctx, name, part, w) }, name))
}

// ReadPart returns part of a regular file, and never more than was asked for.
func (s *Store) ReadPart(ctx context.Context, name string, offset int64, length int) ([]byte, error) {
	var data []byte
	if length == 0 {
		return nil, nil
	}
	err := s.Read(ctx, name, Range{Offset: offset, Length: int64(length)}, WriterFunc(func(p []byte) (int, error) {
		if len(p) > length-len(data) {
			return 0, errors.New("the server sent more than was asked for")
		}
		data = append(data, p...)
		return len(p), nil
	}))
	return data, err
}

// Write gives name the content of r, and returns its length.
func (s *Store) Write(ctx context.Context, name string, r io.Reader, how Change) (n int64, err error) {
	if strings.HasSuffix(name, "/") {
		return 0, Explain("write", name, ErrFolder)
	}
	if how.Append { // two that both found no file would each make one
		if err := s.editing.Acquire(ctx, 1); err != nil {
			return 0, Explain("write", name, err)
		}
		defer s.editing.Release(1)
	}
	err = s.Use(func(b Backend) error {
		return b.Write(ctx, name, how, func(w io.Writer) (err error) {
			n, err = io.Copy(w, r)
			return err
		})
	}, name)
	if err != nil {
		return 0, ExplainWrite(name, err)
	}
	return n, nil
}

// Edit replaces a file's content by what change makes of it, unless the file
// changes in between. Edits take turns, so that none undoes another.
func (s *Store) Edit(ctx context.Context, name string, change func([]byte) ([]byte, error)) error {
	if err := s.editing.Acquire(ctx, 1); err != nil {
		return Explain("edit", name, err)
	}
	defer s.editing.Release(1)

	old, err := s.ReadPart(ctx, name, 0, MaxEdit+1)
	if err != nil {
		return err
	}
	if len(old) > MaxEdit {
		return fault.TooLarge.Errorf("%s is larger than the %d MiB that can be edited", name, MaxEdit>>20).
			Next("Change it with a command such as sed")
	}
	sum := sha256.Sum256(old)
	edited, err := change(old)
	if err != nil {
		return err
	}
	_, err = s.Write(ctx, name, bytes.NewReader(edited), Change{IfSum: hex.EncodeToString(sum[:])})
	return err
}

// Move renames from to to, replacing a file that is there.
func (s *Store) Move(ctx context.Context, from, to string) error {
	source, err := entryName("move", from)
	if err != nil {
		return err
	}
	if strings.HasSuffix(to, "/") {
		to += path.Base(source)
	}
	err = s.Use(func(b Backend) error { return b.Rename(ctx, source, to) }, from, to)
	if errors.Is(err, ErrFolder) {
		return fault.BadArguments.Errorf("cannot move %s: %s is a folder", from, to).
			Next("End the destination with a slash to move into it, or give a name that is free")
	}
	return Explain("move", from+" to "+to, err)
}

// Delete removes a file, a link or an empty folder, or with all a full one.
func (s *Store) Delete(ctx context.Context, name string, all bool) error {
	entry, err := entryName("delete", name)
	if err != nil {
		return err
	}
	return Explain("delete", name, s.Use(func(b Backend) error { return b.Remove(ctx, entry, all) }, name))
}

// entryName returns name as that of one entry in a folder. A slash at the end
// goes, as it would turn a link into the folder that the link points to.
func entryName(verb, name string) (string, error) {
	entry := strings.TrimRight(name, "/")
	if base := path.Base(entry); base == "." || base == ".." || entry == "~" {
		return "", fault.BadArguments.Errorf("will not %s %q, which is no entry of a folder", verb, name).
			Next("Give a path that ends with the entry's own name")
	}
	return entry, nil
}

// List lists dir through b, sorted by name. It refuses a name that a folder
// cannot hold, which only a hostile server sends.
func List(ctx context.Context, b Backend, dir string) ([]Info, error) {
	entries, err := b.List(ctx, dir)
	if err == nil && len(entries) > MaxEntries {
		err = fault.TooLarge.Errorf("%s holds more than %d entries", dir, MaxEntries).Next("Search it with a command such as find")
	}
	if err != nil {
		return nil, Explain("list", dir, err)
	}
	for _, entry := range entries {
		if name := entry.Name; name == "" || name == "." || name == ".." || strings.ContainsAny(name, "/\x00") {
			return nil, Hostile(name)
		}
	}
	slices.SortFunc(entries, func(a, b Info) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

// Hostile is the refusal of an entry whose name leads out of its folder.
func Hostile(name string) error {
	return fault.OutsideScratch.Errorf("the server names an entry %s, which leads outside its folder", name).
		Next("Do not trust this server's files")
}

// Join puts name below dir. Unlike [path.Join] it leaves ".." to the machine,
// which knows where the links lead.
func Join(dir, name string) string { return strings.TrimSuffix(dir, "/") + "/" + name }

// Resolve returns name as a path that starts with "/", "./" or "~/".
func Resolve(workdir, name string) string {
	switch {
	case name == "~":
		return "~/."
	case strings.HasPrefix(name, "/"), strings.HasPrefix(name, "~/"):
		return name
	case workdir == "":
		return "./" + name
	default:
		return Join(Resolve("", workdir), name)
	}
}
