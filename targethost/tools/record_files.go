package tools

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/internal/files/undo"
	"github.com/hostlink-sdk/hostlink/internal/patch"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

const (
	// maxDiffed is the largest text, before or after, whose change is logged as a diff.
	maxDiffed = filesys.MaxFormer
	// maxChanges is how many files one line of the log lists.
	maxChanges = 1000
)

// A version is a file before or after a change, as far as it is known.
type version = filesys.Former

func versionOf[T string | []byte](content T) version {
	v := version{Size: new(int64(len(content))), HasContent: len(content) <= maxDiffed}
	if v.HasContent {
		v.Content = string(content)
	}
	return v
}

// written returns what a write of sent has made of old.
func written(old, sent version, options hostfs.WriteOptions) (now version) {
	switch {
	case !options.Append || old.Absent:
		now = sent
	case old.HasContent && sent.HasContent:
		now = versionOf(old.Content + sent.Content)
	case old.Size != nil:
		now.Size = new(*old.Size + *sent.Size)
	}
	now.Mode = options.Mode
	return now
}

// withFormer has the next change to a path say what was there, if the log is to know.
func (c *Call) withFormer(ctx context.Context) (context.Context, *version) {
	old := new(version)
	if c.set.keepsChanges() {
		ctx = filesys.WithFormer(ctx, old)
	}
	return ctx, old
}

// recordChange adds a file to the call's line in the log.
func (c *Call) recordChange(change receipt.Change, old, now version) {
	if !c.set.keepsChanges() {
		return
	}
	if len(c.entry.Changes) == maxChanges {
		c.entry.MoreChanges = true
		return
	}
	change.Path, change.From = c.given.String(change.Path), c.given.String(change.From)
	change.Name, change.OldTarget = c.maskContent(change.Name), c.maskContent(old.Target)
	change.OldSize, change.NewSize = old.Size, now.Size
	if diffable(old) && diffable(now) {
		c.addDiff(&change, old.Content, now.Content)
	}
	switch {
	case old.Size == nil:
	case now.Absent:
		change.OldMode, change.OldOwner = octal(old.Mode), old.Owner
		change.Reversible = change.Reversible && old.Mode != 0 && !hadMoreThanAMode(old)
	case now.Mode != 0 && old.Mode != 0 && now.Mode != old.Mode:
		change.OldMode, change.NewMode = octal(old.Mode), octal(now.Mode)
	}
	c.entry.Changes = append(c.entry.Changes, change)
}

func octal(mode fs.FileMode) string {
	return word(mode != 0, fmt.Sprintf("%04o", filesys.ToUnix(mode)))
}

// hadMoreThanAMode is true of a deleted file with an ACL, say. Without that, its mode would let others in.
func hadMoreThanAMode(old version) bool {
	return old.Owner == "" || slices.ContainsFunc(old.Archives, func(a filesys.Archive) bool { return a.Tar == "" })
}

func (c *Call) addDiff(change *receipt.Change, old, now string) {
	hunks, ok := c.maskedDiff(old, now, c.contentMaskers()...)
	if !ok {
		return
	}
	if change.Diff, change.Latin1 = hunks, !utf8.ValidString(hunks); change.Latin1 {
		change.Diff, _ = charmap.ISO8859_1.NewDecoder().String(hunks) // any byte is a character
	}
	restored, err := patch.Reverse(hunks, now)
	change.Reversible = err == nil && restored == old
}

// maskedDiff returns the hunks between two whole texts, unless they are too long for the log.
func (c *Call) maskedDiff(old, now string, maskers ...*mask.Masker) (hunks string, ok bool) {
	// A secret that is too common to be known by itself may stand bare, if this call put it in.
	sent := mask.New(slices.Collect(maps.Values(c.values))...)
	hunks, ok = patch.Diff(old, now, append(maskers, sent)...)
	return hunks, ok && len(hunks) <= maxLogged
}

func diffable(v version) bool {
	return v.Absent || v.HasContent && (isText(v.Content) || isLegacyText(v.Content))
}

// isLegacyText tells text in an encoding such as Latin-1 from a binary key, which masking would not find.
func isLegacyText(content string) bool {
	foreign := 0
	for _, r := range content {
		if r == utf8.RuneError {
			foreign++
		} else if r < ' ' && !unicode.IsSpace(r) {
			return false
		}
	}
	return foreign <= len(content)/4 && strings.Contains(content, "\n")
}

func (c *Call) recordWrite(path, name string, old, now version) {
	action := receipt.Written
	if old.Absent {
		action = receipt.Created
	}
	c.recordChange(receipt.Change{Action: action, Path: path, Name: name}, old, now)
}

// recordMove logs a move, after the file that it replaced.
func (c *Call) recordMove(from, to string, replaced version) {
	if strings.HasSuffix(to, "/") {
		to += path.Base(from)
	}
	if !replaced.Absent {
		c.recordDelete(to, replaced)
	}
	c.recordChange(receipt.Change{Action: receipt.Moved, Path: to, From: from}, version{}, version{})
}

func (c *Call) recordDelete(path string, old version) {
	c.recordChange(receipt.Change{Action: receipt.Deleted, Path: path}, old, version{Absent: true})
	c.recordLostFiles(path, old)
}

// recordLostFiles logs what the deletion of a folder took, even if it then failed.
func (c *Call) recordLostFiles(path string, old version) {
	c.entry.MoreChanges = c.entry.MoreChanges || old.MoreFiles && c.set.keepsChanges()
	for _, name := range slices.Sorted(slices.Values(old.Files)) {
		c.recordChange(receipt.Change{Action: receipt.Deleted, Path: path, Name: name}, version{}, version{})
	}
}

// putAndRecord uploads, and logs what was changed, also by an upload that then failed.
func (c *Call) putAndRecord(
	ctx context.Context, local, remote string, options hostfs.CopyOptions,
) (hostfs.Copied, error) {
	source, err := options.Root.Stat(local)
	switch {
	case err != nil || options.DryRun || !c.set.keepsChanges():
		return c.files().Put(ctx, local, remote, options)
	case source.IsDir():
		ctx, trail := undo.WithTrail(ctx)
		copied, err := c.files().Put(ctx, local, remote, options)
		if strings.HasSuffix(remote, "/") {
			remote += filepath.Base(local)
		}
		c.recordFolder(options.Root.FS(), path.Clean(filepath.ToSlash(local)), remote, copied, trail)
		if err != nil && options.Delete && trail.Obstacle() != "" {
			c.entry.MoreChanges = true
		}
		return copied, err
	}
	var sent filesys.Sample
	filter := options.Filter
	options.Filter = func(name string, dst io.Writer) io.WriteCloser {
		sent = filesys.Sample{} // a write may start over
		return filter(name, io.MultiWriter(&sent, dst))
	}
	ctx, old := c.withFormer(ctx)
	copied, err := c.files().Put(ctx, local, remote, options)
	if copied.Files > 0 {
		var name string
		if base := filepath.Base(local); strings.HasSuffix(remote, "/") || wentInto(remote, base, *old) {
			name = base
		}
		c.recordWrite(remote, name, *old, sent.File())
	}
	return copied, err
}

// wentInto reports whether the write that found old was to base in the folder remote.
func wentInto(remote, base string, old version) bool {
	inside := path.Clean("/" + strings.TrimPrefix(remote, "~") + "/" + base)
	return strings.HasSuffix(path.Clean("/"+old.Path), inside)
}

func (c *Call) recordFolder(scratch fs.FS, local, remote string, copied hostfs.Copied, trail *undo.Trail) {
	writes, removed, room := map[string]undo.Step{}, map[string]version{}, maxLogged
	for _, step := range trail.Steps() {
		switch step.Action {
		case undo.Wrote:
			writes[path.Clean(step.Name)] = step
		case undo.Removed:
			removed[path.Clean(step.Name)] = step.Before
		}
	}
	for _, name := range copied.Deleted { // first, so that the bound on the list spares them
		old := removed[path.Join(remote, name)]
		if room -= len(old.Content); room < 0 {
			old.HasContent = false
		}
		c.recordChange(receipt.Change{Action: receipt.Deleted, Path: remote, Name: name}, old, version{Absent: true})
	}
	for _, name := range copied.Changed[:min(len(copied.Changed), maxChanges+1)] {
		step, known := writes[path.Join(remote, name)]
		old, now := step.Before, step.After
		if !known {
			if info, err := fs.Lstat(scratch, path.Join(local, name)); err == nil && info.Mode().IsRegular() {
				now.Size = new(info.Size())
			}
		} else if room -= len(old.Content) + len(now.Content); room < 0 {
			now.HasContent = false
		}
		c.recordWrite(remote, name, old, now)
	}
}
