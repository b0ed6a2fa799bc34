package transfer

import (
	"context"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

// notOnWindows matches a name that Windows refuses, changes, or takes for a path, for another
// file's short name or for a device.
var notOnWindows = regexp.MustCompile(`[\x00-\x1f<>:"\\|?*]|[. ]$|^[^. ]{1,6}~[1-9]\d?(\.[^. ]{1,3})?$|` +
	`^(?i:CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(COM|LPT)[1-9¹²³]) *(\.|$)`)

// canStore reports whether the destination's system has a way to keep an entry of that name and kind.
func (c *copier) canStore(name string, kind fs.FileMode) bool {
	switch {
	case c.Download && c.LocalOS == "windows": // where to make a link takes a privilege
		return utf8.ValidString(name) && !notOnWindows.MatchString(name) && kind != fs.ModeSymlink
	case c.Download && c.LocalOS == "darwin":
		return utf8.ValidString(name)
	}
	return true
}

// checkName refuses a name that the destination itself cannot have.
func (c *copier) checkName(name string) error {
	if name == "." || name == ".." || c.canStore(name, 0) {
		return nil
	}
	return fault.BadArguments.Errorf("this computer cannot store a file under the name %q", name).
		Next("Give a local path that ends with another name")
}

// A namespace holds the names that a copy has taken from the source's tree.
type namespace struct {
	folders map[string]bool   // false for one that is skipped, with all that it holds
	owners  map[string]string // the first name with each fold
	others  map[string]bool   // the names that gave way to an owner
}

func newNamespace(owners map[string]string) *namespace {
	names := &namespace{map[string]bool{".": true}, map[string]string{}, map[string]bool{}}
	maps.Copy(names.owners, owners)
	return names
}

// fold gives one result for all names that some file system takes for the same.
func fold(name string) string {
	if strings.IndexFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }) < 0 {
		return strings.ToLower(name)
	}
	return norm.NFD.String(cases.Fold().String(strings.ToUpper(norm.NFD.String(name))))
}

// claim reports whether a download can store name without writing over another of its entries.
func (c *copier) claim(ctx context.Context, names *namespace, name string) bool {
	if !c.Download {
		return true
	}
	key := fold(name)
	owner, taken := names.owners[key]
	if !taken {
		names.owners[key] = name
	}
	if !taken || owner == name {
		return true
	}
	if c.exactNames == nil {
		c.exactNames = new(c.tellsNamesApart(ctx))
	}
	if !*c.exactNames {
		names.others[name] = true
	}
	return *c.exactNames
}

// tellsNamesApart tries whether the destination's file system heeds letter case, and the two
// ways to write an accent. If it cannot find out, the answer is no.
func (c *copier) tellsNamesApart(ctx context.Context) bool {
	dir := c.To
	for c.isNew(ctx, dir) && dir != path.Dir(dir) {
		dir = path.Dir(dir)
	}
	probe := filesys.Join(dir, c.op.StagedName())
	if c.Dest.Mkdir(ctx, probe+"A\u00e9", 0o700) != nil {
		return false
	}
	apart := c.isNew(ctx, probe+"a\u00e9") && c.isNew(ctx, probe+"Ae\u0301")
	return c.Dest.Remove(context.WithoutCancel(ctx), probe+"A\u00e9", false) == nil && apart
}

// prefer gives its place to each entry that gave way, if an earlier copy has stored it under
// its exact name. That file would otherwise get its rival's content. It reports a change.
func (n *namespace) prefer(stored []filesys.Entry, owners map[string]string) (changed bool) {
	for _, entry := range stored {
		if n.others[entry.Name] && owners[fold(entry.Name)] == "" {
			owners[fold(entry.Name)], changed = entry.Name, true
		}
	}
	return changed
}
