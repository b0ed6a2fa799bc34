package transfer

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/internal/files/staging"
)

// A plan is what a copy of a folder has to do.
type plan struct {
	entries   []filesys.Entry // to write, each folder before what it holds
	inTheWay  []filesys.Entry // to delete before that
	extra     []filesys.Entry // to delete afterwards
	topExists bool
}

// plan lists both sides, and compares the files that both have. owners says which
// of several names that the destination takes for one is to be copied.
func (c *copier) plan(ctx context.Context, owners map[string]string) (p plan, err error) {
	var wanted []filesys.Entry
	source, names := map[string]fs.FileMode{}, newNamespace(owners)
	from := &lister{op: c.op, backend: c.Source, top: c.From, untrusted: c.Download}
	err = from.walk(ctx, []string{"."}, func(entry filesys.Entry) (descend bool, err error) {
		source[entry.Name] = entry.Mode.Type()
		if c.excludes(entry.Name, entry.Mode.IsDir()) {
			return false, nil
		}
		if descend, err = c.vet(ctx, entry, names); descend {
			wanted = append(wanted, entry)
		}
		return descend, err
	})
	if err != nil {
		return p, err
	}
	to := &lister{op: c.op, backend: c.Dest, top: c.To, untrusted: !c.Download, lenient: !c.Delete}
	listed, err := to.list(ctx, append([]string{"."}, namesOf(ofType(wanted, fs.ModeDir))...))
	if err != nil {
		return p, err
	}
	if names.prefer(listed, owners) {
		c.result.Skipped = nil
		return c.plan(ctx, owners)
	}
	there := make(map[string]filesys.Entry, len(listed))
	for _, entry := range listed {
		// Where letter case is ignored, a folder that delete will take can answer to the source's name.
		if folder := path.Dir(entry.Name); !c.Delete || folder == "." || there[folder].Name == folder {
			there[entry.Name] = entry
		}
	}
	p.topExists = len(listed) > 0
	if p.entries, err = c.differing(ctx, wanted, there); err != nil || !c.Delete {
		return p, err
	}
	p.inTheWay, p.extra, err = c.unwanted(ctx, to, listed, source)
	return p, err
}

// differing returns those of wanted that the destination lacks as they are, with the
// folders that lead to them.
func (c *copier) differing(
	ctx context.Context, wanted []filesys.Entry, there map[string]filesys.Entry,
) ([]filesys.Entry, error) {
	done := map[string]bool{}
	for _, name := range c.result.Changed { // by a stream that broke off
		done[name] = true
	}
	wanted = slices.DeleteFunc(wanted, func(entry filesys.Entry) bool { return done[entry.Name] })
	var pairs []pair
	for _, entry := range wanted {
		if old, exists := there[entry.Name]; exists && entry.Mode.IsRegular() {
			pairs = append(pairs, pair{file: c.fileOf(entry, nil), old: old.Info})
		}
	}
	same, err := c.compare(ctx, c.From, c.To, pairs)
	c.result.Unchanged = len(same)
	needed := map[string]bool{}
	for _, entry := range slices.Backward(wanted) {
		old, exists := there[entry.Name]
		switch {
		case entry.Mode.IsRegular():
			exists = same[entry.Name]
		case entry.Mode.Type() != old.Mode.Type() || entry.Target != old.Target:
			exists = false
		}
		if !exists || needed[entry.Name] {
			needed[entry.Name], needed[path.Dir(entry.Name)] = true, true
		}
	}
	return slices.DeleteFunc(wanted, func(entry filesys.Entry) bool { return !needed[entry.Name] }), err
}

// unwanted returns the entries of the destination that the source lacks. Those that are
// excluded or protected stay, and so do their folders. Nothing behind a link is deleted,
// nor what a link leads to that the copy goes through.
func (c *copier) unwanted(
	ctx context.Context, to *lister, listed []filesys.Entry, source map[string]fs.FileMode,
) (inTheWay, extra []filesys.Entry, err error) {
	var doomed []filesys.Entry
	reached, stays := map[string]bool{".": true}, map[string]bool{".": true}
	linked := linkedNames(listed, source)
	judge := func(entry filesys.Entry) (descend bool, _ error) {
		if !reached[path.Dir(entry.Name)] {
			return false, nil
		}
		reached[entry.Name] = entry.Mode.IsDir()
		kind, inSource := source[entry.Name]
		needed := !inSource && linked[path.Base(entry.Name)]
		if needed {
			c.note(&c.result.Skipped, entry.Name)
		}
		if needed || inSource && (kind.IsDir() == entry.Mode.IsDir() || entry.Mode.Type() == fs.ModeSymlink) ||
			c.excludes(entry.Name, entry.Mode.IsDir()) || staging.Is(entry.Name) ||
			c.protects(filesys.Join(c.To, entry.Name), entry.Mode) {
			for name := entry.Name; !stays[name]; name = path.Dir(name) {
				stays[name] = true
			}
			return false, nil
		}
		doomed = append(doomed, entry)
		return len(c.excluded) > 0 || c.Protect != nil, nil
	}
	var folders []string
	for _, entry := range listed {
		if descend, _ := judge(entry); descend && entry.Mode.IsDir() {
			folders = append(folders, entry.Name)
		}
	}
	if err := to.walk(ctx, folders, judge); err != nil {
		return nil, nil, err
	}
	taken := map[string]bool{} // on a file system that ignores case too
	for name := range source {
		taken[fold(name)] = true
	}
	for _, entry := range doomed {
		switch {
		case stays[entry.Name] || !stays[path.Dir(entry.Name)]:
		case taken[fold(entry.Name)]:
			inTheWay = append(inTheWay, entry)
		default:
			extra = append(extra, entry)
		}
	}
	return inTheWay, extra, nil
}

// linkedNames returns the names in the targets of the destination's links that stand where
// the source has a file or a folder. A target may be absolute or lead through more links,
// so any entry with such a name may be on the way.
func linkedNames(listed []filesys.Entry, source map[string]fs.FileMode) map[string]bool {
	var targets []string
	others := map[string][]string{} // the targets of the other links, by their own names
	for _, link := range ofType(listed, fs.ModeSymlink) {
		if kind, inSource := source[link.Name]; inSource && kind != fs.ModeSymlink {
			targets = append(targets, link.Target)
		} else {
			others[path.Base(link.Name)] = append(others[path.Base(link.Name)], link.Target)
		}
	}
	names := map[string]bool{}
	for ; len(targets) > 0; targets = targets[1:] {
		for name := range strings.SplitSeq(targets[0], "/") {
			if !names[name] {
				names[name], targets = true, append(targets, others[name]...)
			}
		}
	}
	return names
}

// vet reports whether an entry of the source is fit to be copied.
func (c *copier) vet(ctx context.Context, entry filesys.Entry, names *namespace) (fit bool, _ error) {
	c.op.Advance(0)
	name, kind := entry.Name, entry.Mode.Type()
	// An entry lies in a real folder of this tree: never in a link.
	inWanted, inFolder := names.folders[path.Dir(name)]
	if _, isFolder := names.folders[name]; !isPlain(name) || !inFolder || isFolder {
		return false, filesys.Hostile(name)
	}
	if kind == fs.ModeDir {
		defer func() { names.folders[name] = fit }()
	}
	if !inWanted {
		return false, nil
	}
	for _, text := range []string{name, entry.Target} {
		if err := c.admit(text); err != nil {
			return false, err
		}
	}
	fit = kind == 0 || kind == fs.ModeDir || kind == fs.ModeSymlink && (!c.Download || staysInside(name, entry.Target))
	fit = fit && c.canStore(path.Base(name), kind) && !c.protects(filesys.Join(c.To, name), kind) &&
		c.claim(ctx, names, name)
	if !fit {
		c.note(&c.result.Skipped, name)
	}
	return fit, nil
}

// isPlain reports whether name leads straight down from a folder.
func isPlain(name string) bool {
	return name == path.Clean(name) && !path.IsAbs(name) && !strings.HasPrefix(name+"/", "../")
}

// staysInside reports whether a link leads into its own tree, wherever the
// tree's other links that pass this check lead. It may climb only at its
// start: ".." after a link would climb from an unknown place.
func staysInside(name, target string) bool {
	rest := target + "/"
	for strings.HasPrefix(rest, "../") {
		rest = rest[len("../"):]
	}
	return !strings.Contains("/"+rest, "/../") && !path.IsAbs(target) && isPlain(path.Join(path.Dir(name), target))
}

func namesOf(entries []filesys.Entry) []string {
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name
	}
	return names
}
