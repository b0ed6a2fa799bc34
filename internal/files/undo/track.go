package undo

import (
	"context"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

// Track returns b, with its changes added to the trail of ctx, if that has one.
func Track(ctx context.Context, op *filesys.Operation, b filesys.Backend, reach Reach) filesys.Backend {
	trail, _ := ctx.Value(trailKey{}).(*Trail)
	if trail == nil {
		return b
	}
	trail.reach = reach
	if batcher, ok := b.(filesys.Batcher); ok {
		return batchTracker{batcher, tracker{b, op, trail}}
	}
	return tracker{b, op, trail}
}

type tracker struct {
	filesys.Backend
	op    *filesys.Operation
	trail *Trail
}

// asking has the backend tell what a change destroys. The caller may be asking too.
func (t tracker) asking(ctx context.Context) (context.Context, *filesys.Former) {
	former := filesys.FormerOf(ctx)
	if former == nil {
		if former = new(filesys.Former); t.trail.Obstacle() == "" {
			ctx = filesys.WithFormer(ctx, former)
		}
	}
	return ctx, former
}

func stepAt(action Action, name string, before filesys.Former) Step {
	step := Step{Action: action, Name: name, Before: before}
	if action != Removed && action != Moved && before.Path != "" {
		name = before.Path
	}
	if step.dir, step.base = path.Split(name); step.dir == "" {
		step.dir = "."
	}
	return step
}

// foldersAbove returns the steps that made the folders above that of step, from the top.
func foldersAbove(step Step) (made []Step) {
	for dir := step.dir; len(made) < min(step.Before.Made, strings.Count(step.dir, "/")); dir = made[0].dir {
		made = slices.Insert(made, 0, stepAt(MadeFolder, strings.TrimRight(dir, "/"), filesys.Former{}))
	}
	return made
}

// A content is what a write leaves in a file. It is summed up to the size that can be edited.
type content struct {
	filesys.Sample
	sum hash.Hash
}

func newContent(start string) *content {
	c := &content{sum: sha256.New()}
	_, _ = io.WriteString(c, start)
	return c
}

func (c *content) Write(p []byte) (int, error) {
	if c.Size() < filesys.MaxEdit {
		c.sum.Write(p)
	}
	return c.Sample.Write(p)
}

func (c *content) describe(step Step) Step {
	step.After, step.sum = c.File(), fmt.Sprintf("%x", c.sum.Sum(nil))
	return step
}

func (t tracker) Write(ctx context.Context, name string, how filesys.Change, fill func(io.Writer) error) error {
	var former *filesys.Former
	if how.Old != nil {
		former = &filesys.Former{Size: new(int64(len(how.Old))), HasContent: len(how.Old) <= maxEdited}
		if former.HasContent {
			former.Content = string(how.Old)
		}
	} else {
		ctx, former = t.asking(ctx)
	}
	written := newContent("")
	err := t.Backend.Write(ctx, name, how, func(w io.Writer) error { return fill(io.MultiWriter(w, written)) })
	if err == nil {
		t.wrote(name, how, *former, written)
	}
	return err
}

func (t tracker) wrote(name string, how filesys.Change, former filesys.Former, written *content) {
	if how.Append && written.Size() <= filesys.MaxFormer {
		written = newContent(former.Content + written.File().Content)
	} else if how.Append && !former.Absent {
		t.trail.Drop(tooLarge)
	}
	step := written.describe(stepAt(Wrote, name, former))
	step.setMode = how.Mode != 0
	// The files of /proc pass for empty.
	if !former.Absent && !former.HasContent || strings.HasPrefix(step.dir, "/proc/") {
		t.trail.Drop(notKept)
	} else if written.Size() > filesys.MaxEdit {
		t.trail.Drop(tooLarge)
	}
	t.trail.add(append(foldersAbove(step), step)...)
}

func (t tracker) Remove(ctx context.Context, name string, all bool) error {
	ctx, former := t.asking(ctx)
	err := t.Backend.Remove(ctx, name, all)
	if err == nil {
		t.removed(name, *former)
	} else if former.LostFiles() {
		t.trail.Drop(PartWay)
	}
	return err
}

func (t tracker) removed(name string, former filesys.Former) {
	kept := len(former.Archives) > 0 &&
		!slices.ContainsFunc(former.Archives, func(archive filesys.Archive) bool { return archive.Tar == "" })
	if _, archives := t.Backend.(filesys.Extractor); !archives {
		kept = former.HasContent && former.Owner != ""
	}
	if !kept {
		t.trail.Drop(notKept)
	}
	t.trail.add(stepAt(Removed, name, former))
}

func (t tracker) Rename(ctx context.Context, from, to string) error {
	ctx, former := t.asking(ctx)
	if err := t.Backend.Rename(ctx, from, to); err != nil {
		return err
	}
	if !former.Absent {
		t.removed(to, *former)
	}
	step := stepAt(Moved, to, filesys.Former{})
	if step.From = from; former.Moved != nil {
		step.After = *former.Moved
	}
	if step.After.HasContent {
		step = newContent(step.After.Content).describe(step)
	} else if step.After.Mode.IsDir() {
		var err error
		if step.outline, err = outlineOf(ctx, t.op, t.Backend, to); err != nil {
			t.trail.Drop("the folder could not be listed")
		}
	}
	t.trail.add(step)
	return nil
}

func (t tracker) Mkdir(ctx context.Context, dir string, perm fs.FileMode) error {
	ctx, former := t.asking(ctx)
	err := t.Backend.Mkdir(ctx, dir, perm)
	switch step := stepAt(MadeFolder, strings.TrimRight(dir, "/"), *former); {
	case err != nil, former.Mode.IsDir():
	case former.Absent:
		t.trail.add(append(foldersAbove(step), step)...)
	default:
		t.trail.Drop(notKept)
	}
	return err
}

func (t tracker) Symlink(ctx context.Context, target, name string) error {
	ctx, former := t.asking(ctx)
	if err := t.Backend.Symlink(ctx, target, name); err != nil {
		return err
	}
	if !former.Absent {
		t.trail.Drop(notKept)
	}
	step := stepAt(Linked, name, *former)
	step.target = target
	t.trail.add(step)
	return nil
}
