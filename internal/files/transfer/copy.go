// Package transfer copies a file or a folder from one file backend to another,
// in flat memory.
package transfer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

// leeway is how far a file may outgrow the size that it states, or double it if
// that is more. Logs grow and the files of /proc state none, but a stream with
// no end must not fill the disk.
const leeway = 64 << 20

var errOvergrown = errors.New("it may have no end")

// A Job is one copy.
type Job struct {
	Source, Dest filesys.Backend
	From, To     string

	// Wary is for a source that is not trusted: links that could lead out of
	// the copied folder are left out, and its tree may not go on for ever.
	Wary bool
	// Admit, if set, may refuse a name or a link's target before it is written.
	Admit func(name string) error
	// Filter, if set, stands between each file's content and its destination.
	Filter func(name string, dst io.Writer) io.WriteCloser
	// Progress, if set, is called by one goroutine at a time.
	Progress func(done, total int64)
}

// A Result says what was copied.
type Result struct {
	Files   int
	Bytes   int64
	Skipped []string
}

// A copier is a job under way.
type copier struct {
	Job
	total int64 // zero if unknown
	tally filesys.Tally

	mu     sync.Mutex
	result Result
}

// Run copies From to To. A folder's content goes to To itself and joins what is
// there; a file goes into To if that is a folder. With a slash at the end of
// To, either goes into it under its own name.
func (j Job) Run(ctx context.Context) (Result, error) {
	info, err := j.Source.Stat(ctx, j.From)
	if err != nil {
		return Result{}, filesys.Explain("read", j.From, err)
	}
	c := &copier{Job: j}
	if err := c.aim(ctx, info); err != nil {
		return Result{}, err
	}
	if info.Mode.IsDir() {
		err = c.folder(ctx, info)
	} else {
		c.total = info.Size
		err = c.file(ctx, c.From, c.To, info, nil)
	}
	return c.result, err
}

// aim settles the destination's name.
func (c *copier) aim(ctx context.Context, source filesys.Info) error {
	into := strings.HasSuffix(c.To, "/")
	if !source.Mode.IsDir() {
		if err := filesys.Regular(source.Mode); err != nil {
			return filesys.Explain("read", c.From, err)
		}
		dest, err := c.Dest.Stat(ctx, c.To)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return filesys.Explain("write", c.To, err)
		}
		into = into || dest.Mode.IsDir()
	}
	if base := path.Base(c.From); into && base != "/" && base != "~" && base != ".." {
		c.To = filesys.Join(c.To, base)
	}
	return c.admit(c.To)
}

// perm is the mode of a copy. It never carries setuid or setgid to another
// machine, and is never zero, which would stand for the umask's choice.
func perm(info filesys.Info) fs.FileMode {
	if info.Mode.IsDir() {
		return info.Mode.Perm() | 0o700
	}
	return cmp.Or(info.Mode.Perm(), 0o400)
}

// file copies one regular file, from content if that is at hand.
func (c *copier) file(ctx context.Context, from, to string, info filesys.Info, content io.Reader) error {
	err := c.write(ctx, from, to, info, content)
	if content != nil || !errors.Is(err, errOvergrown) {
		return err
	}
	// A listing may be old by now, and tar states no size for a file's second name.
	if now, unknown := c.Source.Stat(ctx, from); unknown == nil && now.Size > info.Size {
		return c.write(ctx, from, to, now, nil)
	}
	return err
}

func (c *copier) write(ctx context.Context, from, to string, info filesys.Info, content io.Reader) error {
	var reading error // a failure on the source's side
	how := filesys.Change{NewMode: perm(info), ModTime: info.ModTime, Likely: info.Size}
	err := c.Dest.Write(ctx, to, how, func(w io.Writer) (writing error) {
		reading = c.pour(ctx, from, info, content, filesys.WriterFunc(func(p []byte) (n int, err error) {
			if n, err = w.Write(p); err != nil {
				writing = err
			}
			return n, err
		}))
		if writing != nil {
			reading = nil
		}
		return cmp.Or(writing, reading)
	})
	if reading != nil {
		return reading
	}
	if err != nil {
		return filesys.ExplainWrite(to, err)
	}
	c.count(1, 0)
	return nil
}

// pour sends a file's content through the filter to w, and counts it.
func (c *copier) pour(ctx context.Context, from string, info filesys.Info, content io.Reader, w io.Writer) (err error) {
	finish := func() error { return nil }
	if c.Filter != nil {
		filter := c.Filter(from, w)
		w, finish = filter, filter.Close
	}
	stated, got := max(info.Size, 0), int64(0)
	counted := filesys.Moving(ctx, filesys.WriterFunc(func(p []byte) (int, error) {
		if got+int64(len(p))-stated > max(stated, leeway) {
			c.count(0, -got)
			return 0, fault.TooLarge.Errorf("%s states %d bytes, and was given up after %d: %w", from, stated, got, errOvergrown).
				Next("Save as much of it as you need to a file, with a command such as head, and copy that")
		}
		n, err := w.Write(p)
		got += int64(n)
		c.count(0, int64(n))
		return n, err
	}))
	if content != nil {
		_, err = io.CopyBuffer(counted, content, make([]byte, min(max(info.Size, 1), 256<<10)))
	} else {
		err = c.Source.Read(ctx, from, filesys.Range{Likely: info.Size}, counted)
	}
	return filesys.Explain("read", from, cmp.Or(err, finish()))
}

func (c *copier) count(files int, bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.result.Files += files
	c.result.Bytes += bytes
	if c.Progress != nil && bytes > 0 {
		c.Progress(c.result.Bytes, c.total)
	}
}

// final reports whether a stream's failure would only repeat file by file.
func final(err error) bool {
	_, worded := errors.AsType[*fault.Error](err)
	_, staged := errors.AsType[*filesys.StagedError](err)
	return err == nil || worded || staged || errors.Is(err, filesys.ErrNoSpace) || errors.Is(err, filesys.ErrKilled)
}
