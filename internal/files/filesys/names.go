package filesys

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

const (
	// MaxEdit is the size of the largest file that can be edited.
	MaxEdit = 16 << 20
	// LargeFile is the size from which it takes a disk long to flush a file, or to free it.
	LargeFile = 16 << 20
	// MaxEntries is the most entries of a server's folder that are listed.
	MaxEntries = 200_000
	// A tree that a server describes may have no end, so these bound one.
	maxTreeEntries = 1_000_000
	maxTreeNames   = 96 << 20
)

// List lists dir through b, sorted by name. It refuses a name that a folder
// cannot hold, which only a hostile server sends.
func List(ctx context.Context, b Backend, dir string) ([]Info, error) {
	entries, err := b.List(ctx, dir)
	if err != nil {
		return nil, Explain("list", dir, err)
	}
	for _, entry := range entries {
		if err := CheckEntry(entry.Name); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(entries, func(a, b Info) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

// ReadPart returns part of a regular file, and never more than was asked for.
func ReadPart(ctx context.Context, op *Operation, b Backend, name string, offset int64, length int) ([]byte, error) {
	var data []byte
	if length == 0 {
		return nil, nil
	}
	keep := func(p []byte) (int, error) {
		if len(p) > length-len(data) {
			return 0, errors.New("the server sent more than was asked for")
		}
		data = append(data, p...)
		return len(p), nil
	}
	err := b.Read(ctx, name, Range{Offset: offset, Length: int64(length)}, op.Meter(ctx, WriterFunc(keep)))
	return data, err
}

// CheckEntry refuses a name that no entry of a folder can have.
func CheckEntry(name string) error {
	if name == "" || name == "." || name == ".." || strings.ContainsAny(name, "/\x00") {
		return Hostile(name)
	}
	return nil
}

// A Tally counts the entries of a tree as they are met. The zero value is empty.
type Tally struct{ entries, names int }

// Add counts entries whose paths and targets have that many bytes. It fails with
// [ErrVastTree] once the tree has outgrown the limits.
func (t *Tally) Add(entries, names int) error {
	t.entries, t.names = t.entries+entries, t.names+names
	if t.entries > maxTreeEntries || t.names > maxTreeNames {
		return ErrVastTree
	}
	return nil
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

// EntryName returns name as that of one entry in a folder. A slash at the end
// goes, as it would turn a link into the folder that the link points to.
func EntryName(verb, name string) (string, error) {
	entry := strings.TrimRight(name, "/")
	if base := path.Base(entry); base == "." || base == ".." || entry == "~" {
		return "", fault.BadArguments.Errorf("will not %s %q, which is no entry of a folder", verb, name).
			Next("Give a path that ends with the entry's own name")
	}
	return entry, nil
}
