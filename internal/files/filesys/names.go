package filesys

import (
	"context"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

const (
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
