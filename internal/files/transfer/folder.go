package transfer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

const (
	// maxPacked is the largest file that joins a stream to the destination. The
	// stream states a size first, so the filtered content waits in memory.
	maxPacked = 4 << 20
	// atOnce is how many files travel together when each goes by itself.
	atOnce = 8
)

// copyFolder copies a tree: as one stream if either side can, and otherwise, or if
// the stream fails, file by file, which also finds the file at fault.
func (c *copier) copyFolder(ctx context.Context, top filesys.Info) error {
	if _, err := filesys.EntryName("delete files in", c.To); err != nil && c.Delete {
		return err
	}
	if err := c.checkTop(c.To, fs.ModeDir); err != nil {
		return err
	}
	// A folder of size zero is one like /proc, whose files misstate their sizes.
	packer, packs := c.Source.(filesys.Batcher)
	if packs = packs && top.Size > 0; packs && c.wantsAll(ctx) {
		if err := c.receiveAll(ctx, packer, top); final(err) {
			return filesys.Explain("read", c.From, err)
		}
		packs, c.result.Skipped, c.result.Bytes = false, nil, c.written
	}
	plan, err := c.plan(ctx, map[string]string{})
	if err == nil {
		err = c.remove(ctx, plan.inTheWay)
	}
	if err != nil {
		return err
	}
	unpacker, unpacks := c.Dest.(filesys.Batcher)
	switch {
	case c.DryRun, len(plan.entries) == 0 && plan.topExists:
		err = c.placeAll(ctx, plan.entries)
	case unpacks:
		err = c.send(ctx, unpacker, top, plan.entries)
	case packs:
		err = c.receive(ctx, packer, top, plan.entries)
	default:
		err = c.placeTree(ctx, top, plan.entries)
	}
	if err != nil {
		return err
	}
	return c.remove(ctx, plan.extra)
}

// wantsAll reports whether there is nothing to choose or to compare.
func (c *copier) wantsAll(ctx context.Context) bool {
	if c.DryRun || len(c.excluded) > 0 || c.Protect != nil {
		return false
	}
	there, err := c.Dest.List(ctx, c.To)
	return err == nil && len(there) == 0 || errors.Is(err, fs.ErrNotExist)
}

// receiveAll writes the whole tree as it arrives.
func (c *copier) receiveAll(ctx context.Context, source filesys.Batcher, top filesys.Info) error {
	if err := c.Dest.Mkdir(ctx, c.To, c.perm(top)); err != nil {
		return filesys.Explain("make", c.To, err)
	}
	var later []filesys.Entry
	var tally filesys.Tally
	names := newNamespace(nil)
	err := source.Pack(ctx, c.From, nil, func(entry filesys.Entry, content io.Reader) error {
		if err := tally.Add(1, len(entry.Name)+len(entry.Target)); err != nil {
			return filesys.Explain("copy", c.From, err)
		}
		if wanted, err := c.vet(ctx, entry, names); !wanted {
			return err
		}
		if entry.Mode.IsDir() || entry.Mode.IsRegular() && content != nil {
			return c.place(ctx, entry, content)
		}
		later = append(later, entry)
		return nil
	})
	if err != nil {
		return err
	}
	return c.placeAll(ctx, later)
}

// receive fetches the files among entries as one stream.
func (c *copier) receive(ctx context.Context, source filesys.Batcher, top filesys.Info, entries []filesys.Entry) error {
	if err := c.placeTree(ctx, top, ofType(entries, fs.ModeDir)); err != nil {
		return err
	}
	names, waiting := []string{}, map[string]bool{}
	for _, entry := range entries {
		if waiting[entry.Name] = !entry.Mode.IsDir(); entry.Mode.IsRegular() {
			names = append(names, entry.Name)
		}
	}
	err := source.Pack(ctx, c.From, names, func(entry filesys.Entry, content io.Reader) error {
		if !waiting[entry.Name] || !entry.Mode.IsRegular() || content == nil {
			return errIfNotOurs(waiting, entry.Name)
		}
		err := c.place(ctx, entry, content)
		waiting[entry.Name] = err != nil
		return err
	})
	if err != nil && final(err) {
		return filesys.Explain("read", c.From, err)
	}
	c.result.Bytes = c.written
	return c.placeAll(ctx, slices.DeleteFunc(entries, func(entry filesys.Entry) bool { return !waiting[entry.Name] }))
}

// errIfNotOurs ends a stream that holds what was not asked for, or holds it twice.
func errIfNotOurs(waiting map[string]bool, name string) error {
	if !waiting[name] {
		return errors.New("the server sends other files than were asked for")
	}
	return nil
}

// send streams entries to dest. Large files follow by themselves.
func (c *copier) send(ctx context.Context, dest filesys.Batcher, top filesys.Info, entries []filesys.Entry) error {
	var packed, later []filesys.Entry
	for _, entry := range entries {
		if entry.Mode.IsRegular() && entry.Size > maxPacked {
			later = append(later, entry)
		} else {
			packed = append(packed, entry)
		}
	}
	err := dest.Unpack(ctx, c.To, c.perm(top), func(add func(filesys.Entry, []byte) error) error {
		var content bytes.Buffer
		for _, entry := range packed {
			c.op.Advance(0)
			if content.Reset(); entry.Mode.IsRegular() {
				if err := c.readContent(ctx, c.fileOf(entry, nil), &content, c.countBytes); err != nil {
					return err
				}
			}
			entry.Mode = entry.Mode.Type() | c.perm(entry.Info)
			if err := add(entry, content.Bytes()); err != nil {
				return err
			}
		}
		return nil
	})
	switch {
	case !final(err):
		c.result.Bytes = 0
		return c.placeTree(ctx, top, entries)
	case err != nil:
		return filesys.ExplainWrite(c.To, err)
	}
	for _, entry := range packed {
		if entry.Mode.IsRegular() {
			c.countFile(entry.Name, entry.Size)
		} else if !entry.Mode.IsDir() {
			c.note(&c.result.Changed, entry.Name)
		}
	}
	return c.placeAll(ctx, later)
}

func ofType(entries []filesys.Entry, kind fs.FileMode) []filesys.Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(entry filesys.Entry) bool { return entry.Mode.Type() != kind })
}

func (c *copier) placeTree(ctx context.Context, top filesys.Info, entries []filesys.Entry) error {
	if err := c.Dest.Mkdir(ctx, c.To, c.perm(top)); err != nil {
		return filesys.Explain("make", c.To, err)
	}
	return c.placeAll(ctx, entries)
}

// placeAll writes each entry by itself. Links come last, so that nothing of this copy
// is written through one.
func (c *copier) placeAll(ctx context.Context, entries []filesys.Entry) error {
	for _, folder := range ofType(entries, fs.ModeDir) {
		if err := c.place(ctx, folder, nil); err != nil {
			return err
		}
	}
	if err := c.placeAtOnce(ctx, ofType(entries, 0)); err != nil {
		return err
	}
	return c.placeAtOnce(ctx, ofType(entries, fs.ModeSymlink))
}

// placeAtOnce starts no more entries after a failure. Those under way finish, since
// one that is cut off may leave its file to be mended.
func (c *copier) placeAtOnce(ctx context.Context, entries []filesys.Entry) error {
	group, early := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	var failures []error
	place := func(entry filesys.Entry) error {
		err := c.place(ctx, entry, nil)
		if err != nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			failures = append(failures, err)
		}
		return err
	}
	for _, entry := range entries {
		if early.Err() != nil {
			break
		}
		if entry.Size <= maxPacked {
			group.Go(func() error { return place(entry) })
		} else if place(entry) != nil { // it fills the link alone
			break
		}
	}
	_ = group.Wait() // failures has them all
	return cmp.Or(filesys.MostSerious(failures), filesys.Explain("copy", c.From, ctx.Err()))
}

func (c *copier) fileOf(entry filesys.Entry, content io.Reader) file {
	return file{entry.Info, filesys.Join(c.From, entry.Name), filesys.Join(c.To, entry.Name), content}
}

func (c *copier) place(ctx context.Context, entry filesys.Entry, content io.Reader) (err error) {
	c.op.Advance(0)
	switch f := c.fileOf(entry, content); {
	case entry.Mode.IsRegular():
		return c.writeFile(ctx, f)
	case c.DryRun:
	case entry.Mode.IsDir():
		err = filesys.Explain("make", f.to, c.Dest.Mkdir(ctx, f.to, c.perm(entry.Info)))
	default:
		err = filesys.Explain("link", f.to, c.Dest.Symlink(ctx, entry.Target, f.to))
	}
	if err == nil && !entry.Mode.IsDir() {
		c.note(&c.result.Changed, entry.Name)
	}
	return err
}

// remove deletes entries of the destination, with all that they hold.
func (c *copier) remove(ctx context.Context, entries []filesys.Entry) error {
	dest, batches := c.Dest.(filesys.Batcher)
	if batches && len(entries) > 0 && !c.DryRun {
		c.op.Advance(filesys.TimeFor(len(entries), 0))
		if err := dest.RemoveAll(ctx, c.To, namesOf(entries)); err != nil {
			return filesys.Explain("delete files in", c.To, err)
		}
	}
	for _, entry := range entries {
		if to := filesys.Join(c.To, entry.Name); !batches && !c.DryRun {
			if err := c.Dest.Remove(ctx, to, true); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return filesys.Explain("delete", to, err)
			}
		}
		if entry.Mode.IsDir() {
			entry.Name += "/"
		}
		c.note(&c.result.Deleted, entry.Name)
	}
	return nil
}
