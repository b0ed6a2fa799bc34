package files

import (
	"bytes"
	"context"
	"errors"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

func (s store) Excerpt(ctx context.Context, name string, window hostfs.Window) (excerpt hostfs.Excerpt, err error) {
	err = checkCounts(window.Offset, max(window.Line, -window.Line), int64(window.Before), int64(window.Length))
	if err != nil {
		return excerpt, err
	}
	err = s.do(ctx, func(ctx context.Context, op *filesys.Operation, b filesys.Backend) (err error) {
		var info filesys.Info
		if batcher, ok := b.(filesys.Batcher); ok {
			info, excerpt, err = batcher.Excerpt(ctx, name, window)
		} else if info, err = b.Stat(ctx, name); err == nil {
			excerpt, err = lineFinder{op, b, name}.excerpt(ctx, info.Size, window)
		}
		if err == nil {
			err = filesys.Regular(info.Mode)
		}
		return filesys.Explain("read", name, err)
	}, name)
	return excerpt, err
}

// A lineFinder finds lines by reading, where the machine cannot be asked to.
type lineFinder struct {
	op      *filesys.Operation
	backend filesys.Backend
	name    string
}

func (f lineFinder) excerpt(ctx context.Context, size int64, window hostfs.Window) (e hostfs.Excerpt, err error) {
	e = hostfs.Excerpt{Size: size, Offset: window.Offset}
	switch {
	case window.Line > 0:
		e.Line = window.Line
		e.Offset, err = f.fromStart(ctx, window.Line)
	case window.Line < 0:
		e.Offset, e.Line, err = f.fromEnd(ctx, size, -window.Line)
	case window.Offset == 0:
		e.Line = 1
	}
	if err != nil {
		return e, err
	}
	before := int(min(e.Offset, int64(window.Before)))
	e.Data, err = filesys.ReadPart(ctx, f.op, f.backend, f.name, e.Offset-int64(before), before+window.Length)
	e.Start = min(before, len(e.Data))
	return e, err
}

var errFound = errors.New("found")

// fromStart returns where a line starts, or the file ends.
func (f lineFinder) fromStart(ctx context.Context, line int64) (offset int64, err error) {
	count := func(p []byte) (int, error) {
		for text := range bytes.Lines(p) {
			if line == 1 {
				return 0, errFound
			}
			if offset += int64(len(text)); text[len(text)-1] == '\n' {
				line--
			}
		}
		return len(p), nil
	}
	if line > 1 {
		err = f.backend.Read(ctx, f.name, filesys.Range{}, f.op.Meter(ctx, filesys.WriterFunc(count)))
	}
	if errors.Is(err, errFound) {
		err = nil
	}
	return offset, err
}

// fromEnd returns where the last count lines start and, if the way there has shown
// it, that line's number.
func (f lineFinder) fromEnd(ctx context.Context, size, count int64) (offset, line int64, _ error) {
	const step = 1 << 20
	for end, last := size, true; ; end, last = offset, false {
		offset = max(0, end-step)
		length := int(end - offset)
		if last && offset == 0 {
			length = step // the files of /proc misstate their sizes
		}
		data, err := filesys.ReadPart(ctx, f.op, f.backend, f.name, offset, length)
		if err != nil {
			return 0, 0, err
		}
		if last {
			data = bytes.TrimSuffix(data, []byte("\n"))
		}
		at := len(data)
		for ; count > 0; count-- {
			if at = bytes.LastIndexByte(data[:at], '\n'); at < 0 {
				break
			}
		}
		if offset == 0 {
			return int64(at + 1), int64(bytes.Count(data[:at+1], []byte("\n")) + 1), nil
		}
		if count == 0 {
			return offset + int64(at+1), 0, nil
		}
	}
}
