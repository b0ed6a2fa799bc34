// Package transfer copies a file or a folder from one file backend to another. It
// sends only what differs, and holds little content in memory.
package transfer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

const (
	// leeway is how far a file may outgrow the size that it states, or double it if
	// that is more. Logs grow and the files of /proc state none, but a stream with
	// no end must not fill the disk.
	leeway = 64 << 20
	// smallFile is the most content that costs less to send than to ask about.
	smallFile = 256 << 10
)

var errOvergrown = errors.New("it may have no end")

// A Job is one copy.
type Job struct {
	hostfs.CopyOptions
	Source, Dest filesys.Backend
	From, To     string
	// Download says that the source is a server, which is not trusted: links that
	// could lead out of the folder are left out, and its tree may not go on for ever.
	Download bool
	// LocalOS is the [runtime.GOOS] of the side that is not the server.
	LocalOS string
}

// A copier is a job under way.
type copier struct {
	Job
	op       *filesys.Operation
	excluded exclusions
	total    int64 // zero if unknown
	// exactNames says whether the destination tells README from readme; nil until that matters.
	exactNames *bool

	mu      sync.Mutex
	result  hostfs.Copied
	written int64 // the bytes of the files that are in place
}

// A file is a regular file on its way.
type file struct {
	filesys.Info // with the name that the result gives it
	from, to     string
	content      io.Reader // nil unless it is at hand
}

// Run copies From to To. A folder's content goes to To itself and joins what is
// there; a file goes into To if that is a folder. With a slash at the end of
// To, either goes into it under its own name.
func (j Job) Run(ctx context.Context, op *filesys.Operation) (_ hostfs.Copied, err error) {
	c := &copier{Job: j, op: op}
	if c.excluded, err = parseExclusions(j.Exclude); err != nil {
		return c.result, err
	}
	var top filesys.Info
	var start hostfs.Excerpt
	if source, ok := j.Source.(filesys.Batcher); ok {
		top, start, err = source.Excerpt(ctx, j.From, hostfs.Window{Length: smallFile + 1})
	} else {
		top, err = j.Source.Stat(ctx, j.From)
	}
	if err != nil {
		return c.result, filesys.Explain("read", j.From, err)
	}
	top.Name = path.Base(j.From)
	into := strings.HasSuffix(j.To, "/")
	if into && !slices.Contains([]string{"/", "~", ".", ".."}, top.Name) {
		c.To = filesys.Join(j.To, top.Name)
	}
	if err := c.checkName(path.Base(c.To[len(filepath.VolumeName(c.To)):])); err != nil {
		return c.result, err
	}
	if top.Mode.IsDir() {
		err = c.copyFolder(ctx, top)
	} else {
		err = c.copyFile(ctx, top, into, start)
	}
	for _, names := range [][]string{c.result.Changed, c.result.Deleted, c.result.Skipped} {
		slices.Sort(names)
	}
	return c.result, err
}

// copyFile copies a source that is no folder. start is what has been read of it.
func (c *copier) copyFile(ctx context.Context, info filesys.Info, aimed bool, start hostfs.Excerpt) error {
	if err := filesys.Regular(info.Mode); err != nil || c.excludes(info.Name, false) {
		return filesys.Explain("read", c.From, err)
	}
	c.total = info.Size
	f := file{Info: info, from: c.From, to: c.To}
	if start.Line == 1 && len(start.Data) <= smallFile {
		f.content = bytes.NewReader(start.Data)
	}
	dest, batches := c.Dest.(filesys.Batcher)
	if batches && info.Size <= smallFile && !c.DryRun && c.Admit == nil && c.Protect == nil {
		return c.offer(ctx, dest, f, aimed)
	}
	old, err := c.Dest.Stat(ctx, f.to)
	if err == nil && old.Mode.IsDir() && !aimed {
		if err := c.checkName(f.Name); err != nil {
			return err
		}
		f.to = filesys.Join(f.to, f.Name)
		old, err = c.Dest.Stat(ctx, f.to)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return filesys.Explain("write", f.to, err)
	}
	if err := c.checkTop(f.to, 0); err != nil {
		return err
	}
	if err == nil {
		if same, err := c.sameFile(ctx, f, start.Data, old); err != nil || same {
			return err
		}
	}
	return c.writeFile(ctx, f)
}

// offer sends a small file, and leaves its place and the comparing to the server.
func (c *copier) offer(ctx context.Context, dest filesys.Batcher, f file, aimed bool) error {
	var content bytes.Buffer
	if err := c.readContent(ctx, f, &content, c.countBytes); err != nil {
		return err
	}
	base := f.Name
	if aimed {
		base = ""
	}
	written, err := dest.Offer(ctx, f.to, base, c.change(f.Info), content.Bytes())
	if written {
		c.countFile(f.Name, c.result.Bytes)
	} else if err == nil {
		c.result = hostfs.Copied{Unchanged: 1}
	}
	return filesys.ExplainWrite(f.to, err)
}

// checkTop may refuse the destination itself.
func (c *copier) checkTop(to string, kind fs.FileMode) error {
	if c.protects(to, kind) {
		return filesys.Explain("write", to, filesys.ErrProtected)
	}
	return c.admit(to)
}

func (c *copier) excludes(name string, folder bool) bool {
	if len(c.excluded) > 0 && c.MatchAs != nil {
		name = c.MatchAs(name)
	}
	return c.excluded.match(name, folder)
}

func (c *copier) protects(to string, kind fs.FileMode) bool {
	return c.Protect != nil && c.Protect(to, kind.Type())
}

func (c *copier) admit(name string) error {
	if c.Admit == nil {
		return nil
	}
	return c.Admit(name)
}

// perm is the mode of a copy. It never carries setuid or setgid to another
// machine. Zero stands for the umask's choice, which is for files from Windows:
// there every file seems open to all.
func (c *copier) perm(info filesys.Info) fs.FileMode {
	switch {
	case !c.Download && c.LocalOS == "windows":
		return 0
	case info.Mode.IsDir():
		return info.Mode.Perm() | 0o700
	}
	return cmp.Or(info.Mode.Perm(), 0o400)
}

func (c *copier) change(source filesys.Info) filesys.Change {
	return filesys.Change{NewMode: c.perm(source), ModTime: source.ModTime, SizeHint: source.Size}
}

func (c *copier) writeFile(ctx context.Context, f file) error {
	if c.DryRun {
		c.countBytes(f.Size)
		c.countFile(f.Name, f.Size)
		return nil
	}
	err := c.writeOnce(ctx, f)
	if f.content != nil || !errors.Is(err, errOvergrown) {
		return err
	}
	// A listing may be old by now, and tar states no size for a file's second name.
	if now, unknown := c.Source.Stat(ctx, f.from); unknown == nil && now.Size > f.Size {
		f.Size, f.ModTime = now.Size, now.ModTime
		return c.writeOnce(ctx, f)
	}
	return err
}

func (c *copier) writeOnce(ctx context.Context, f file) error {
	var reading error // a failure on the source's side
	var read int64
	err := c.Dest.Write(ctx, f.to, c.change(f.Info), func(w io.Writer) (writing error) {
		dst := filesys.WriterFunc(func(p []byte) (n int, err error) {
			if n, err = w.Write(p); err != nil {
				writing = err
			}
			return n, err
		})
		reading = c.readContent(ctx, f, dst, func(n int64) { read += n; c.countBytes(n) })
		if writing != nil || errors.Is(reading, hostfs.ErrKeepExisting) && c.isNew(ctx, f.to) {
			reading = nil
		}
		return cmp.Or(writing, reading)
	})
	switch {
	case errors.Is(reading, hostfs.ErrKeepExisting):
		c.countBytes(-read)
		c.note(&c.result.Skipped, f.Name)
		return nil
	case reading != nil:
		return reading
	case err == nil:
		c.countFile(f.Name, read)
	}
	return filesys.ExplainWrite(f.to, err)
}

func (c *copier) isNew(ctx context.Context, to string) bool {
	_, err := c.Dest.Stat(ctx, to)
	return errors.Is(err, fs.ErrNotExist)
}

// readContent sends a file's content through the filter to w, and tells count of it.
func (c *copier) readContent(ctx context.Context, f file, w io.Writer, count func(int64)) (err error) {
	finish := func() error { return nil }
	if c.Filter != nil {
		filter := c.Filter(f.from, w)
		w, finish = filter, filter.Close
	}
	stated, got := max(f.Size, 0), int64(0)
	counted := c.op.Meter(ctx, filesys.WriterFunc(func(p []byte) (int, error) {
		if got+int64(len(p))-stated > max(stated, leeway) {
			count(-got)
			return 0, fault.TooLarge.
				Errorf("%s states %d bytes, and was given up after %d: %w", f.from, stated, got, errOvergrown).
				Next("Save as much of it as you need to a file, with a command such as head, and copy that")
		}
		n, err := w.Write(p)
		got += int64(n)
		count(int64(n))
		return n, err
	}))
	if f.content != nil {
		_, err = io.CopyBuffer(counted, f.content, make([]byte, min(max(f.Size, 1), 256<<10)))
	} else {
		err = c.Source.Read(ctx, f.from, filesys.Range{SizeHint: f.Size}, counted)
	}
	return filesys.Explain("read", f.from, cmp.Or(err, finish()))
}

func (c *copier) countBytes(n int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.result.Bytes += n; c.Progress != nil && n > 0 {
		c.Progress(c.result.Bytes, c.total)
	}
}

func (c *copier) countFile(name string, size int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.result.Files++
	c.result.Changed = append(c.result.Changed, name)
	c.written += size
}

// note adds name to one of the result's lists.
func (c *copier) note(list *[]string, name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	*list = append(*list, name)
}

// final reports whether a batch's outcome stands: its failure, if any, would only
// repeat file by file.
func final(err error) bool {
	_, worded := errors.AsType[*fault.Error](err)
	_, staged := errors.AsType[*filesys.StagedError](err)
	return err == nil || worded || staged || errors.Is(err, filesys.ErrNoSpace) || errors.Is(err, filesys.ErrKilled)
}
