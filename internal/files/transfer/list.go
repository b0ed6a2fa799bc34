package transfer

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

const maxDepth = 256

// A lister lists the folders of one side's tree.
type lister struct {
	op        *filesys.Operation
	backend   filesys.Backend
	top       string
	untrusted bool // its tree may have no end
	lenient   bool // a folder that cannot be listed counts as empty
	tally     filesys.Tally
}

// Walk visits the entries of top in a fixed order, and those of each folder that visit asks for.
// One that cannot be listed counts as empty.
func Walk(
	ctx context.Context, op *filesys.Operation, b filesys.Backend, top string,
	visit func(filesys.Entry) (descend bool, _ error),
) error {
	return (&lister{op: op, backend: b, top: top, untrusted: true, lenient: true}).walk(ctx, []string{"."}, visit)
}

// walk visits the entries of folders, and of those among them that visit asks for.
// It goes level by level, which takes a server one round trip for each.
func (l *lister) walk(ctx context.Context, folders []string, visit func(filesys.Entry) (descend bool, _ error)) error {
	for depth := 0; len(folders) > 0; depth++ {
		if depth == maxDepth {
			return fault.TooLarge.Errorf("%s is more than %d folders deep", l.top, maxDepth).
				Next("Copy it as an archive")
		}
		entries, err := l.list(ctx, folders)
		if err != nil {
			return err
		}
		folders = nil
		for _, entry := range entries {
			descend, err := visit(entry)
			if err != nil {
				return err
			}
			if descend && entry.Mode.IsDir() {
				folders = append(folders, entry.Name)
			}
		}
	}
	return nil
}

// list returns the entries of those of the folders that exist, sorted by path. A
// folder must come before those inside it.
func (l *lister) list(ctx context.Context, folders []string) (entries []filesys.Entry, err error) {
	before := l.tally
	keep := func(entry filesys.Entry) error {
		l.op.Advance(0)
		entries = append(entries, entry)
		if err := l.tally.Add(1, len(entry.Name)+len(entry.Target)); err != nil && l.untrusted {
			return filesys.Explain("list", l.top, err)
		}
		return nil
	}
	batcher, batches := l.backend.(filesys.Batcher)
	if batches {
		err = batcher.ListAll(ctx, l.top, folders, keep)
	}
	if !batches || !final(err) {
		entries, l.tally = nil, before
		err = l.listEach(ctx, folders, keep)
	}
	if l.lenient && errors.Is(err, fault.TooLarge) {
		return nil, nil
	}
	slices.SortFunc(entries, func(a, b filesys.Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, filesys.Explain("list", l.top, err)
}

func (l *lister) listEach(ctx context.Context, folders []string, keep func(filesys.Entry) error) error {
	missing := map[string]bool{}
	for _, folder := range folders {
		if missing[folder] = missing[path.Dir(folder)]; missing[folder] {
			continue
		}
		infos, err := filesys.List(ctx, l.backend, filesys.Join(l.top, folder))
		missing[folder] = errors.Is(err, fs.ErrNotExist) || errors.Is(err, filesys.ErrNotFolder) ||
			l.lenient && errors.Is(err, fault.PermissionDenied)
		if err != nil && !missing[folder] {
			return err
		}
		for _, info := range infos {
			entry := filesys.Entry{Info: info}
			entry.Name = path.Join(folder, info.Name)
			if name := filesys.Join(l.top, entry.Name); info.Mode.Type() == fs.ModeSymlink {
				if entry.Target, err = l.backend.Readlink(ctx, name); err != nil {
					return filesys.Explain("read", name, err)
				}
			}
			if err := keep(entry); err != nil {
				return err
			}
		}
	}
	return nil
}
