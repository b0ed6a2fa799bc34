// Package packed uncovers what is compressed inside a stream: gzip, bzip2 and
// zip, also within each other and within tar.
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
)

const (
	maxDepth = 8
	// A stream may unpack to freeBytes and maxRatio times its own size, which
	// one layer of deflate cannot exceed.
	freeBytes = 256 << 20
	maxRatio  = 1100

	tarMagicAt = 257
	zipEntry   = "PK\x03\x04"
)

// ErrTooLarge is a stream that is nested too deep or unpacks to too much.
var ErrTooLarge = errors.New("it is nested too deep or unpacks to too much")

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
	case len(start) > tarMagicAt && string(start[tarMagicAt:]) == "ustar" && !bytes.HasPrefix(start, []byte(zipEntry)) && start[0] != 0x1f:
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
	case bytes.HasPrefix(start, []byte(zipEntry)):
		w.zip(r, depth)
	}
}

// zip goes from one entry's header to the next. Package archive/zip starts at
// the end, which a stream has not reached.
func (w *walker) zip(r *bufio.Reader, depth int) {
	const stored, deflated = 0, 8
	for w.err == nil && skipPast(r, zipEntry) {
		var header struct {
			_, _, Method  uint16
			_, _, Size, _ uint32
			Name, Extra   uint16
		}
		if binary.Read(r, binary.LittleEndian, &header) != nil {
			return
		}
		_, _ = r.Discard(int(header.Name) + int(header.Extra)) // the next read meets the same failure
		switch header.Method {
		case deflated:
			w.part(flate.NewReader(r), depth)
		case stored:
			w.walk(io.LimitReader(r, int64(header.Size)), depth+1)
		}
	}
}

func skipPast(r *bufio.Reader, mark string) bool {
	for {
		_, err := r.ReadSlice(mark[0])
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err != nil {
			return false
		}
		if rest, _ := r.Peek(len(mark) - 1); string(rest) == mark[1:] {
			_, err = r.Discard(len(rest))
			return err == nil
		}
	}
}

// part shows content to a writer of its own, and walks it in turn.
func (w *walker) part(content io.Reader, depth int) {
	dst := w.open()
	shown := io.TeeReader(content, sink{w, dst})
	w.walk(shown, depth+1)
	_, _ = io.Copy(io.Discard, shown) // damage ends the part; a sink's failure is in w.err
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
