package undo

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

// Undo takes the steps back, newest first, once it has seen that all are as they were left. It
// returns those that it took back, in that order. After a failure, the trail has the rest.
func (t *Trail) Undo(ctx context.Context, prefix string) (undone []Step, _ error) {
	err := t.reach(ctx, prefix, func(ctx context.Context, op *filesys.Operation, b filesys.Backend) error {
		if err := verify(ctx, op, b, t.steps); err != nil {
			return err
		}
		for len(t.steps) > 0 {
			count, err := takeBackLast(ctx, b, t.steps)
			if err != nil {
				return err
			}
			rest := len(t.steps) - count
			slices.Reverse(t.steps[rest:])
			t.steps, undone = t.steps[:rest], append(undone, t.steps[rest:]...)
		}
		return nil
	})
	return undone, err
}

// verify fails unless each path is as its last step left it.
func verify(ctx context.Context, op *filesys.Operation, b filesys.Backend, steps []Step) error {
	sums, err := knownSums(ctx, b, steps)
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, step := range slices.Backward(steps) {
		if seen[step.Name] {
			continue
		}
		seen[step.Name] = true
		switch intact, err := isIntact(ctx, op, b, step, sums[step.path()]); {
		case err == nil && intact:
		case err == nil, errors.Is(err, fs.ErrNotExist), errors.Is(err, filesys.ErrFolder):
			return errChanged(step)
		default:
			return filesys.Explain("read", step.Name, err)
		}
	}
	return nil
}

func errChanged(step Step) error {
	name := step.Name
	if step.From != "" {
		name += " or " + step.From
	}
	return fault.FileChanged.Errorf("%s has changed since, so it was left as it is", name).
		Next("Undo the later changes first, or edit it")
}

// knownSums returns, by path, those of the files' sums that the backend can give in batches.
func knownSums(ctx context.Context, b filesys.Backend, steps []Step) (map[string]string, error) {
	all, byDir := map[string]string{}, map[string][]string{}
	batcher, batches := b.(filesys.Batcher)
	for _, step := range steps {
		if batches && step.sum != "" {
			byDir[step.dir] = append(byDir[step.dir], step.base)
		}
	}
	for dir, names := range byDir {
		sums, err := batcher.Sums(ctx, dir, names)
		if err != nil {
			return nil, filesys.Explain("read", dir, err)
		}
		for name, sum := range sums {
			all[filesys.Join(dir, name)] = sum
		}
	}
	return all, nil
}

// isIntact reports whether a step's outcome stands. sum is that of its file, if known.
func isIntact(ctx context.Context, op *filesys.Operation, b filesys.Backend, step Step, sum string) (bool, error) {
	if step.Action == Moved {
		if free, err := isFree(ctx, b, step.From); !free {
			return false, err
		}
	}
	switch {
	case step.Action == Removed:
		return isFree(ctx, b, step.path())
	case step.Action == Linked:
		target, err := b.Readlink(ctx, step.path())
		return target == step.target, err
	case step.outline != "":
		outline, err := outlineOf(ctx, op, b, step.path())
		return outline == step.outline, err
	case step.sum != "" && sum != "":
		return sum == step.sum, nil
	case step.sum != "":
		content := sha256.New()
		err := b.Read(ctx, step.path(), filesys.Range{Length: *step.After.Size + 1}, content)
		return fmt.Sprintf("%x", content.Sum(nil)) == step.sum, err
	case step.After.Size != nil: // to move a large file back loses nothing of it
		info, err := b.Stat(ctx, step.path())
		return info.Size == *step.After.Size, err
	}
	return true, nil
}

func isFree(ctx context.Context, b filesys.Backend, name string) (bool, error) {
	_, err := b.Stat(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	return false, err
}

// takeBackLast takes back the last step, with any before it that can share its round trip.
func takeBackLast(ctx context.Context, b filesys.Backend, steps []Step) (count int, err error) {
	last := steps[len(steps)-1]
	var created, sums []string
	for _, step := range slices.Backward(steps) {
		if step.Action > Linked || !step.Before.Absent || step.dir != last.dir {
			break
		}
		created, sums = append(created, step.base), append(sums, step.sum)
	}
	if batcher, batches := b.(filesys.Batcher); batches && len(created) > 1 {
		err := batcher.RemoveAll(filesys.Expecting(ctx, sums...), last.dir, created)
		return len(created), filesys.Explain("delete files in", last.dir, err)
	}
	if err = takeBack(ctx, b, last); errors.Is(err, filesys.ErrChanged) {
		return 0, errChanged(last)
	}
	return 1, filesys.ExplainWrite(last.Name, err)
}

func takeBack(ctx context.Context, b filesys.Backend, step Step) error {
	before := step.Before
	restore := func(how filesys.Change) error {
		return b.Write(ctx, step.path(), how, func(w io.Writer) error {
			_, err := io.WriteString(w, before.Content)
			return err
		})
	}
	extractor, archives := b.(filesys.Extractor)
	switch {
	case step.Action == Moved:
		return b.Rename(filesys.Expecting(ctx, hostfs.NoFile), step.path(), step.From)
	case step.Action == MadeFolder:
		return removeIfEmpty(ctx, b, step.path())
	case step.Action == Removed && archives:
		for _, archive := range before.Archives {
			if err := extractor.Extract(ctx, archive); err != nil {
				return err
			}
		}
		return nil
	case step.Action == Removed:
		return restore(filesys.Change{IfSum: hostfs.NoFile, Mode: before.Mode, Owner: before.Owner})
	case before.Absent:
		return b.Remove(filesys.Expecting(ctx, step.sum), step.path(), false)
	case step.Action == Linked:
		return b.Symlink(ctx, step.oldTarget, step.path())
	case step.setMode:
		return restore(filesys.Change{IfSum: step.sum, Mode: before.Mode, Force: true})
	}
	return restore(filesys.Change{IfSum: step.sum})
}

// removeIfEmpty leaves a folder in which something else has been put. The slash spares a file of that name.
func removeIfEmpty(ctx context.Context, b filesys.Backend, dir string) error {
	err := b.Remove(ctx, dir+"/", false)
	if errors.Is(err, filesys.ErrNotEmpty) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, filesys.ErrNotFolder) {
		return nil
	}
	return err
}
