package filesys

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"path"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

const (
	// MaxEdit is the size of the largest file that [Store.Edit] takes.
	MaxEdit = 16 << 20
	maxName = 4096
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

// Use checks names, and calls op with the backend to use. It ends op's context
// if that stalls.
func (s *Store) Use(ctx context.Context, op func(context.Context, Backend) error, names ...string) error {
	for _, name := range names {
		if name == "" || len(name) > maxName || strings.Contains(name, "\x00") {
			return fault.BadArguments.Errorf("a path is empty, longer than %d bytes, or holds a NUL byte", maxName).
				Next(`Give a path such as "." or "/etc/hosts"`)
		}
	}
	for i := s.first.Load(); ; i++ {
		err := watched(ctx, func(ctx context.Context) error { return op(ctx, s.backends[i]) })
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
	err = s.Use(ctx, func(ctx context.Context, b Backend) (err error) {
		info, err = b.Stat(ctx, name)
		return Explain("reach", name, err)
	}, name)
	info.Name = path.Base(name)
	return info, err
}

// List describes the entries of dir, sorted by name.
func (s *Store) List(ctx context.Context, dir string) (entries []Info, err error) {
	err = s.Use(ctx, func(ctx context.Context, b Backend) (err error) {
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
	return s.Use(ctx, func(ctx context.Context, b Backend) error {
		return Explain("read", name, b.Read(ctx, name, part, Moving(ctx, WriterFunc(offTheClock(ctx, w.Write)))))
	}, name)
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
		if err := s.takeTurn(ctx, name); err != nil {
			return 0, err
		}
		defer s.editing.Release(1)
	}
	err = s.Use(ctx, func(ctx context.Context, b Backend) error {
		return ExplainWrite(name, b.Write(ctx, name, how, func(w io.Writer) (err error) {
			n, err = io.Copy(w, readerFunc(offTheClock(ctx, r.Read)))
			return err
		}))
	}, name)
	if err != nil {
		return 0, err
	}
	return n, nil
}

func (s *Store) takeTurn(ctx context.Context, name string) error {
	return watched(ctx, func(ctx context.Context) error {
		return Explain("get a turn to change", name, s.editing.Acquire(ctx, 1))
	})
}

// Edit replaces a file's content by what change makes of it, unless the file
// changes in between. Edits take turns, so that none undoes another.
func (s *Store) Edit(ctx context.Context, name string, change func([]byte) ([]byte, error)) error {
	if err := s.takeTurn(ctx, name); err != nil {
		return err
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
	return s.Use(ctx, func(ctx context.Context, b Backend) error {
		err := b.Rename(ctx, source, to)
		if errors.Is(err, ErrFolder) {
			return fault.BadArguments.Errorf("cannot move %s: %s is a folder", from, to).
				Next("End the destination with a slash to move into it, or give a name that is free")
		}
		return Explain("move", from+" to "+to, err)
	}, from, to)
}

// Delete removes a file, a link or an empty folder, or with all a full one.
func (s *Store) Delete(ctx context.Context, name string, all bool) error {
	entry, err := entryName("delete", name)
	if err != nil {
		return err
	}
	return s.Use(ctx, func(ctx context.Context, b Backend) error { return Explain("delete", name, b.Remove(ctx, entry, all)) }, name)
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
