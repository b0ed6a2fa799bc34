package transfer

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"io/fs"
	"path"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

const (
	// maxPacked is the largest file that joins a stream to the destination. The
	// stream states a size first, so the filtered content waits in memory.
	maxPacked = 4 << 20
	// atOnce is how many files travel together when each goes by itself.
	atOnce   = 8
	maxDepth = 256
)

type visitor = func(entry filesys.Entry, content io.Reader) error

// folder copies a tree: as one stream if either side can, and otherwise, or if
// the stream fails, file by file, which also finds the file at fault.
func (c *copier) folder(ctx context.Context, top filesys.Info) error {
	if dest, ok := c.Dest.(filesys.Unpacker); ok {
		if err := c.send(ctx, dest, top); final(err) {
			return filesys.ExplainWrite(c.To, err)
		}
	}
	if err := c.Dest.Mkdir(ctx, c.To, perm(top)); err != nil {
		return filesys.Explain("make", c.To, err)
	}
	// A folder of size zero is one like /proc, whose files misstate their sizes.
	if source, ok := c.Source.(filesys.Packer); ok && top.Size > 0 {
		err := c.receive(ctx, func(visit visitor) error {
			return source.Pack(ctx, c.From, func(entry filesys.Entry, content io.Reader) error {
				if err := c.meet(1, entry.Name, entry.Target); err != nil {
					return err
				}
				return visit(entry, content)
			})
		})
		if final(err) {
			return filesys.Explain("read", c.From, err)
		}
	}
	return c.receive(ctx, func(visit visitor) error { return c.walk(ctx, "", visit) })
}

// send streams the tree to dest. Large files follow by themselves.
func (c *copier) send(ctx context.Context, dest filesys.Unpacker, top filesys.Info) error {
	var later []filesys.Entry
	var content bytes.Buffer
	packed := 0
	err := dest.Unpack(ctx, c.To, perm(top), func(add func(filesys.Entry, []byte) error) error {
		return c.walk(ctx, "", c.vetted(ctx, func(entry filesys.Entry, _ io.Reader) error {
			content.Reset()
			if entry.Mode.IsRegular() {
				if entry.Size > maxPacked {
					later = append(later, entry)
					return nil
				}
				if err := c.pour(ctx, filesys.Join(c.From, entry.Name), entry.Info, nil, &content); err != nil {
					return err
				}
				packed++
			}
			entry.Mode = entry.Mode.Type() | perm(entry.Info)
			return add(entry, content.Bytes())
		}))
	})
	if err != nil {
		return err
	}
	c.count(packed, 0)
	return c.placeAll(ctx, later)
}

// receive writes each entry that scan visits.
func (c *copier) receive(ctx context.Context, scan func(visitor) error) error {
	c.result, c.tally = Result{}, filesys.Tally{}
	var files, links []filesys.Entry
	err := scan(c.vetted(ctx, func(entry filesys.Entry, content io.Reader) error {
		switch {
		case entry.Mode.Type() == fs.ModeSymlink:
			links = append(links, entry)
		case entry.Mode.IsRegular() && content == nil:
			files = append(files, entry)
		default:
			return c.place(ctx, entry, content)
		}
		return nil
	}))
	if err != nil {
		return err
	}
	if err := c.placeAll(ctx, files); err != nil {
		return err
	}
	// Links come last, so that nothing of this copy is written through one.
	return c.placeAll(ctx, links)
}

// placeAll starts no more entries after a failure. Those under way finish, since
// one that is cut off may leave its file to be mended.
func (c *copier) placeAll(ctx context.Context, entries []filesys.Entry) error {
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
	return cmp.Or(filesys.Gravest(failures), filesys.Explain("copy", c.From, ctx.Err()))
}

func (c *copier) place(ctx context.Context, entry filesys.Entry, content io.Reader) error {
	filesys.Advance(ctx, 0)
	to := filesys.Join(c.To, entry.Name)
	switch entry.Mode.Type() {
	case fs.ModeDir:
		return filesys.Explain("make", to, c.Dest.Mkdir(ctx, to, perm(entry.Info)))
	case fs.ModeSymlink:
		return filesys.Explain("link", to, c.Dest.Symlink(ctx, entry.Target, to))
	default:
		return c.file(ctx, filesys.Join(c.From, entry.Name), to, entry.Info, content)
	}
}

// walk visits all below the folder dir of the source, by listing it.
func (c *copier) walk(ctx context.Context, dir string, visit visitor) error {
	if strings.Count(dir, "/") >= maxDepth {
		return fault.TooLarge.Errorf("%s is more than %d folders deep", c.From, maxDepth).Next("Copy it as an archive")
	}
	infos, err := filesys.List(ctx, c.Source, filesys.Join(c.From, cmp.Or(dir, ".")))
	if err != nil {
		return err
	}
	for _, info := range infos { // all of them wait in memory during the descent
		if err := c.meet(1, dir, info.Name); err != nil {
			return err
		}
	}
	for _, info := range infos {
		entry := filesys.Entry{Info: info}
		entry.Name = path.Join(dir, info.Name)
		if from := filesys.Join(c.From, entry.Name); info.Mode.Type() == fs.ModeSymlink {
			if entry.Target, err = c.Source.Readlink(ctx, from); err == nil {
				err = c.meet(0, entry.Target)
			}
			if err != nil {
				return filesys.Explain("read", from, err)
			}
		}
		if err = visit(entry, nil); err == nil && info.Mode.IsDir() {
			err = c.walk(ctx, entry.Name, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
