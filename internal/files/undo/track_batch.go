package undo

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

// A batchTracker is a tracker that keeps the ways of a [filesys.Batcher].
type batchTracker struct {
	filesys.Batcher
	plain tracker
}

func (t batchTracker) Write(ctx context.Context, name string, how filesys.Change, fill func(io.Writer) error) error {
	return t.plain.Write(ctx, name, how, fill)
}

func (t batchTracker) Remove(ctx context.Context, name string, all bool) error {
	return t.plain.Remove(ctx, name, all)
}

func (t batchTracker) Rename(ctx context.Context, from, to string) error {
	return t.plain.Rename(ctx, from, to)
}

func (t batchTracker) Mkdir(ctx context.Context, dir string, perm fs.FileMode) error {
	return t.plain.Mkdir(ctx, dir, perm)
}

func (t batchTracker) Symlink(ctx context.Context, target, name string) error {
	return t.plain.Symlink(ctx, target, name)
}

func (t batchTracker) Offer(ctx context.Context, name, base string, how filesys.Change, data []byte) (bool, error) {
	ctx, former := t.plain.asking(ctx)
	written, err := t.Batcher.Offer(ctx, name, base, how, data)
	if written {
		if base != "" && path.Base(name) != base && path.Base(former.Path) == base { // name was a folder
			name = filesys.Join(name, base)
		}
		t.plain.wrote(name, how, *former, newContent(string(data)))
	}
	return written, err
}

// RemoveAll leaves one step for each name. The first has the archives, and so is undone last.
func (t batchTracker) RemoveAll(ctx context.Context, dir string, names []string) error {
	ctx, former := t.plain.asking(ctx)
	if err := t.Batcher.RemoveAll(ctx, dir, names); err != nil {
		if !errors.Is(err, filesys.ErrNothingDeleted) {
			t.plain.trail.Drop(PartWay)
		}
		return err
	}
	before := archivedFiles(former.Archives, names)
	before[0].Archives = former.Archives
	t.plain.removed(filesys.Join(dir, names[0]), before[0])
	for i := 1; i < len(names); i++ {
		t.plain.trail.add(stepAt(Removed, filesys.Join(dir, names[i]), before[i]))
	}
	return nil
}

// archivedFiles describes, for each of names, the file or link that it was. The archives hold them in
// that order, each under its last element. What is not found so stays unknown.
func archivedFiles(archives []filesys.Archive, names []string) []filesys.Former {
	files, at := make([]filesys.Former, len(names)), -1
	for _, archive := range archives {
		for entries := tar.NewReader(strings.NewReader(archive.Tar)); ; {
			header, err := entries.Next()
			if errors.Is(err, io.EOF) && archive.Tar != "" {
				break
			} else if err != nil {
				return files
			}
			name := path.Clean(header.Name)
			if strings.Contains(name, "/") { // in a folder that went whole
				continue
			}
			if at++; at == len(names) || name != path.Base(names[at]) {
				return files
			}
			if header.Typeflag == tar.TypeSymlink {
				files[at].Target = header.Linkname
			}
			if header.Typeflag != tar.TypeReg || header.Size > filesys.MaxFormer {
				continue
			}
			data, err := io.ReadAll(entries)
			files[at] = filesys.Former{
				Mode: header.FileInfo().Mode(), Owner: fmt.Sprintf("%d:%d", header.Uid, header.Gid),
				Size: &header.Size, Content: string(data), HasContent: err == nil,
			}
		}
	}
	return files
}

func (t batchTracker) Unpack(
	ctx context.Context, dir string, perm fs.FileMode, fill func(func(filesys.Entry, []byte) error) error,
) error {
	ctx, former := t.plain.asking(ctx)
	trail := t.plain.trail
	var steps []Step
	var shown int // bytes of content, which only a diff needs
	err := t.Batcher.Unpack(ctx, dir, perm, func(add func(filesys.Entry, []byte) error) error {
		return fill(func(entry filesys.Entry, data []byte) error {
			if len(steps) == MaxSize/stepSize {
				trail.Drop(tooLarge)
			} else if strings.ContainsAny(entry.Name, "\\\n") { // which a list of names garbles
				trail.Drop(notKept)
			}
			if trail.Obstacle() == "" {
				step := unpackStep(dir, entry, data)
				if shown += len(step.After.Content); shown > filesys.MaxArchive {
					step.After.Content, step.After.HasContent = "", false
				}
				steps = append(steps, step)
			}
			return add(entry, data)
		})
	})
	if err != nil && !former.Absent && former.Archives == nil { // nothing was touched yet
		return err
	}
	if err != nil || !fillInBefore(steps, *former) {
		trail.Drop(notKept)
		return err
	}
	if top := stepAt(MadeFolder, strings.TrimRight(dir, "/"), *former); former.Absent {
		trail.add(append(foldersAbove(top), top)...)
	}
	steps = slices.DeleteFunc(steps, func(step Step) bool { return step.Action == MadeFolder && !step.Before.Absent })
	// Folders first, so that an undo can remove the files in one batch.
	slices.SortStableFunc(steps, func(a, b Step) int { return int(b.Action - a.Action) })
	trail.add(steps...)
	return nil
}

func unpackStep(dir string, entry filesys.Entry, data []byte) Step {
	step := Step{Name: filesys.Join(dir, entry.Name), dir: dir, base: entry.Name, target: entry.Target}
	switch entry.Mode.Type() {
	case fs.ModeDir:
		step.Action = MadeFolder
	case fs.ModeSymlink:
		step.Action = Linked
	default:
		written := newContent("")
		_, _ = written.Write(data)
		step = written.describe(step)
	}
	return step
}

// fillInBefore gives each step of an upload what it replaced, and reports whether all can be put back.
func fillInBefore(steps []Step, former filesys.Former) bool {
	byName := map[string]*Step{}
	for i := range steps {
		steps[i].Before.Absent, byName[steps[i].base] = true, &steps[i]
	}
	if len(former.Archives) != 1 || former.Archives[0].Tar == "" {
		return former.Absent
	}
	for archive := tar.NewReader(strings.NewReader(former.Archives[0].Tar)); ; {
		header, err := archive.Next()
		if err != nil {
			return errors.Is(err, io.EOF)
		}
		step := byName[path.Clean(header.Name)]
		switch kind := header.Typeflag; {
		case step == nil: // a folder on the way
			continue
		case step.Action == Wrote && kind == tar.TypeReg && header.Size <= filesys.MaxArchive:
			data, err := io.ReadAll(archive)
			if err != nil {
				return false
			}
			step.Before = filesys.Former{Size: &header.Size, Content: string(data), HasContent: true}
		case step.Action == Linked && kind == tar.TypeSymlink:
			step.oldTarget = header.Linkname
		case step.Action != MadeFolder:
			return false
		}
		step.Before.Absent = false
	}
}
