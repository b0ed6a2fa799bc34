package transfer

import (
	"context"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

// meet counts entries, with their texts, against the limits of a wary copy.
func (c *copier) meet(entries int, texts ...string) error {
	if !c.Wary {
		return nil
	}
	size := 0
	for _, text := range texts {
		size += len(text)
	}
	return filesys.Explain("copy", c.From, c.tally.Add(entries, size))
}

func (c *copier) admit(names ...string) error {
	for _, name := range names {
		if c.Admit == nil {
			break
		}
		if err := c.Admit(name); err != nil {
			return err
		}
	}
	return nil
}

// vetted returns a visitor that passes on only the entries fit to be copied.
func (c *copier) vetted(ctx context.Context, visit visitor) visitor {
	folders := map[string]bool{".": true}
	return func(entry filesys.Entry, content io.Reader) error {
		filesys.Advance(ctx, 0)
		name := entry.Name
		// An entry lies in a real folder of this tree: never in a link.
		if !filepath.IsLocal(name) || name != path.Clean(name) || name != filepath.ToSlash(name) || !folders[path.Dir(name)] || folders[name] {
			return filesys.Hostile(name)
		}
		if err := c.admit(name, entry.Target); err != nil {
			return err
		}
		switch kind := entry.Mode.Type(); {
		case kind == fs.ModeDir:
			folders[name] = true
		case kind == fs.ModeSymlink && (!c.Wary || staysInside(name, entry.Target)):
		case kind != 0:
			c.result.Skipped = append(c.result.Skipped, name)
			return nil
		}
		return visit(entry, content)
	}
}

// staysInside reports whether a link leads into its own tree, wherever the
// tree's other links that pass this check lead. It may climb only at its
// start: ".." after a link would climb from an unknown place.
func staysInside(name, target string) bool {
	rest := target + "/"
	for strings.HasPrefix(rest, "../") {
		rest = rest[len("../"):]
	}
	return !strings.Contains("/"+rest, "/../") && !path.IsAbs(target) && target == filepath.ToSlash(target) &&
		filepath.VolumeName(target) == "" && filepath.IsLocal(path.Join(path.Dir(name), target))
}
