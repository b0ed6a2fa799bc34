package transfer

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

const (
	// A file of sampleFrom bytes has its first sampleSize compared, before both sides
	// read all of it.
	sampleFrom = 8 << 20
	sampleSize = 64 << 10
)

// A pair is a file, and the one that has its place at the destination.
type pair struct {
	file
	old filesys.Info
}

// sameFile compares the one file of a copy, of which start has been read.
func (c *copier) sameFile(ctx context.Context, f file, start []byte, old filesys.Info) (bool, error) {
	fromDir, _ := path.Split(f.from)
	toDir, _ := path.Split(f.to)
	if f.content != nil {
		f.content = bytes.NewReader(start) // the first one is for the write
	}
	same, err := c.compare(ctx, fromDir, toDir, []pair{{f, old}})
	c.result.Unchanged = len(same)
	return len(same) > 0, err
}

// compare returns the names of the files whose content is there already. A size or a
// time alone never says so, and what cannot be read differs. The pairs lie below
// fromDir and toDir.
func (c *copier) compare(ctx context.Context, fromDir, toDir string, pairs []pair) (map[string]bool, error) {
	pairs = slices.DeleteFunc(pairs, func(p pair) bool { return !c.mayBeSame(ctx, p) })
	var ours, theirs []string
	var sides errgroup.Group
	sides.Go(func() (err error) {
		ours, err = c.sums(ctx, c.Source, fromDir, pairs, func(p pair) string { return p.from }, c.readSource)
		return err
	})
	sides.Go(func() (err error) {
		theirs, err = c.sums(ctx, c.Dest, toDir, pairs, func(p pair) string { return p.to }, c.readDest)
		return err
	})
	if err := sides.Wait(); err != nil {
		return nil, filesys.Explain("compare", c.To, err)
	}
	same := map[string]bool{}
	for i, p := range pairs {
		if ours[i] != "" && ours[i] == theirs[i] {
			same[p.Name] = true
		}
	}
	return same, nil
}

func (c *copier) mayBeSame(ctx context.Context, p pair) bool {
	switch {
	case !p.old.Mode.IsRegular():
		return false
	case p.Size != p.old.Size: // the filter of an upload may have changed it
		return !c.Download && c.Filter != nil && max(p.Size, p.old.Size) <= smallFile
	case p.Size < sampleFrom:
		return true
	}
	ours, ourErr := filesys.ReadPart(ctx, c.op, c.Source, p.from, 0, sampleSize)
	theirs, theirErr := filesys.ReadPart(ctx, c.op, c.Dest, p.to, 0, sampleSize)
	return ourErr == nil && theirErr == nil && bytes.Equal(ours, theirs)
}

// sums returns the SHA-256 of one side's files, or "" for one that cannot be read. A
// server that can computes them itself.
func (c *copier) sums(
	ctx context.Context, side filesys.Backend, dir string, pairs []pair,
	pathOf func(pair) string, read func(context.Context, pair, io.Writer) error,
) (sums []string, err error) {
	var names []string
	var size int64
	nameOf := func(p pair) string { return strings.TrimLeft(pathOf(p)[len(dir):], "/") }
	for _, p := range pairs {
		if p.content == nil {
			names, size = append(names, nameOf(p)), size+p.Size
		}
	}
	var known map[string]string
	if batcher, ok := side.(filesys.Batcher); ok && len(names) > 0 {
		c.op.Advance(filesys.TimeFor(len(names), size))
		if known, err = batcher.Sums(ctx, cmp.Or(dir, "."), names); err != nil && final(err) {
			return nil, err
		}
	}
	sums = make([]string, len(pairs))
	var reading errgroup.Group
	reading.SetLimit(atOnce)
	for i, p := range pairs {
		if sums[i] = known[nameOf(p)]; sums[i] != "" || ctx.Err() != nil {
			continue
		}
		reading.Go(func() error {
			if sum := sha256.New(); read(ctx, p, sum) == nil {
				sums[i] = hex.EncodeToString(sum.Sum(nil))
			}
			c.op.Advance(0)
			return nil
		})
	}
	_ = reading.Wait() // none fails
	return sums, ctx.Err()
}

// readSource gives the content as a server would get it or, in a download, has it.
func (c *copier) readSource(ctx context.Context, p pair, w io.Writer) error {
	switch {
	case !c.Download:
		return c.readContent(ctx, p.file, w, func(int64) {})
	case p.content != nil:
		_, err := io.Copy(w, p.content)
		return err
	}
	return c.readStated(ctx, c.Source, p.from, p.Size, w)
}

func (c *copier) readDest(ctx context.Context, p pair, w io.Writer) error {
	return c.readStated(ctx, c.Dest, p.to, p.old.Size, w)
}

// readStated reads a file, and fails if that is longer than it states.
func (c *copier) readStated(ctx context.Context, b filesys.Backend, name string, size int64, w io.Writer) error {
	meter := c.op.Meter(ctx, w)
	err := b.Read(ctx, name, filesys.Range{Length: size + 1}, meter)
	if err == nil && meter.Bytes > size {
		return errors.New("it has grown")
	}
	return err
}
