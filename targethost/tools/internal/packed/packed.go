// Package packed uncovers what is compressed inside a stream: gzip, bzip2, xz,
// zstd and zip, also within each other and within tar.
package packed

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/flate"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"
)

const (
	maxDepth = 8
	// A stream may unpack to freeBytes and maxRatio times its own size, which
	// one layer of deflate cannot exceed.
	freeBytes = 256 << 20
	maxRatio  = 1100

	// maxWindow is the memory that one layer may ask for: that of xz -9.
	maxWindow = 64 << 20

	tarMagicAt = 257
	zipEntry   = "PK\x03\x04"
)

// ErrTooLarge is a stream that is nested too deep, or takes too much to unpack.
var ErrTooLarge = errors.New("it is nested too deep, or takes too much to unpack")

// Walk calls open for each compressed part of r, and writes that part's content
// to the result. It stops at the first failure of such a writer. A damaged part
// counts as far as it can be read. Walk need not read r to its end.
func Walk(r io.Reader, open func() io.WriteCloser) error {
	w := &walker{source: r, open: open, allowed: freeBytes}
	w.walk(w, 0)
	return w.err
}

type walker struct {
	source  io.Reader
	open    func() io.WriteCloser
	allowed int64
	err     error
}

func (w *walker) Read(p []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	n, err := w.source.Read(p)
	w.allowed += int64(n) * maxRatio
	return n, err
}

func (w *walker) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *walker) walk(stream io.Reader, depth int) {
	if depth > maxDepth {
		w.fail(ErrTooLarge)
		return
	}
	r := bufio.NewReader(stream)
	switch start, _ := r.Peek(tarMagicAt + len("ustar")); {
	case len(start) > tarMagicAt && string(start[tarMagicAt:]) == "ustar" &&
		!bytes.HasPrefix(start, []byte(zipEntry)) && start[0] != 0x1f:
		for archive := tar.NewReader(r); w.err == nil; w.walk(archive, depth+1) {
			if _, err := archive.Next(); err != nil && !errors.Is(err, tar.ErrInsecurePath) {
				return
			}
		}
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		if content, err := gzip.NewReader(r); err == nil {
			w.part(content, depth)
		}
	case bytes.HasPrefix(start, []byte("BZh")):
		w.part(bzip2.NewReader(r), depth)
	case bytes.HasPrefix(start, []byte("\xfd7zXZ\x00")):
		content, _ := xz.NewReader(r, maxWindow) // its first read repeats a failure
		w.part(content, depth)
	case bytes.HasPrefix(start, []byte("\x28\xb5\x2f\xfd")), bytes.HasPrefix(start, []byte("\x50\x2a\x4d\x18")): // the latter from pzstd
		if content, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow)); err == nil {
			defer content.Close()
			w.part(content, depth)
		}
	case bytes.HasPrefix(start, []byte(zipEntry)):
		w.zip(r, depth)
	}
}

// zip goes from one entry's header to the next. Package archive/zip starts at
// the end, which a stream has not reached.
func (w *walker) zip(r *bufio.Reader, depth int) {
	const deflated = 8
	for w.err == nil {
		var header struct {
			_             [len(zipEntry)]byte
			_, _, Method  uint16
			_, _, Size, _ uint32
			Name, Extra   uint16
		}
		if _, err := io.Copy(io.Discard, upToEntry{r}); err != nil ||
			binary.Read(r, binary.LittleEndian, &header) != nil {
			return
		}
		_, _ = r.Discard(int(header.Name) + int(header.Extra)) // the next read meets the same failure
		switch {
		case header.Method == deflated:
			w.part(flate.NewReader(r), depth)
		case header.Size == 0 || header.Size == math.MaxUint32: // it is stated elsewhere
			w.walk(upToEntry{r}, depth+1)
		default: // stored, or in a format that says what it is
			w.walk(io.LimitReader(r, int64(header.Size)), depth+1)
		}
	}
}

// upToEntry reads a zip up to the header of its next entry.
type upToEntry struct{ zip *bufio.Reader }

func (u upToEntry) Read(p []byte) (int, error) {
	if _, err := u.zip.Peek(len(zipEntry)); err != nil {
		return u.zip.Read(p)
	}
	ahead, _ := u.zip.Peek(u.zip.Buffered())
	free := bytes.Index(ahead, []byte(zipEntry))
	switch {
	case free == 0:
		return 0, io.EOF
	case free < 0:
		free = len(ahead) - len(zipEntry) + 1
	}
	return u.zip.Read(p[:min(len(p), free)])
}

// part shows content to a writer of its own, and walks it in turn.
func (w *walker) part(content io.Reader, depth int) {
	dst := w.open()
	shown := io.TeeReader(content, sink{w, dst})
	w.walk(shown, depth+1)
	// Damage ends the part, and a sink's failure is in w.err.
	_, err := io.Copy(io.Discard, shown)
	if errors.Is(err, xz.ErrMemlimit) || errors.Is(err, zstd.ErrWindowSizeExceeded) ||
		errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		w.fail(ErrTooLarge)
	}
	w.fail(dst.Close())
}

type sink struct {
	walker *walker
	dst    io.Writer
}

func (s sink) Write(p []byte) (int, error) {
	if s.walker.allowed -= int64(len(p)); s.walker.allowed < 0 {
		s.walker.fail(ErrTooLarge)
	}
	_, err := s.dst.Write(p)
	s.walker.fail(err)
	return len(p), s.walker.err
}
