package tools

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/packed"
)

// A download masks one file on its way to the disk. Meanwhile it searches what
// is compressed in the file, where a secret can only be refused.
type download struct {
	sniffer
	path    string
	masking *mask.Writer
	report  func(count int) error // of the secrets masked, if any; its failure is that of Close

	search   *io.PipeWriter // nil once the search has ended
	searched chan error
}

func newDownload(masker *mask.Masker, path string, dst io.Writer, report func(count int) error) *download {
	stream, search := io.Pipe()
	d := &download{
		path: path, masking: masker.Writer(dst), report: report, search: search, searched: make(chan error, 1),
	}
	go func() {
		defer stream.Close()
		d.searched <- packed.Walk(stream, func() io.WriteCloser {
			return tripwire{masker.Writer(io.Discard), path}
		})
	}()
	return d
}

func (d *download) Write(data []byte) (int, error) {
	if d.search != nil {
		if _, ended := d.search.Write(data); ended != nil {
			if err := d.endSearch(); err != nil {
				return 0, err
			}
		}
	}
	d.look(data)
	if _, err := d.masking.Write(data); err != nil {
		return 0, err
	}
	return len(data), d.refusal()
}

func (d *download) endSearch() error {
	if d.search == nil {
		return nil
	}
	_, d.search = d.search.Close(), nil
	err := <-d.searched
	if errors.Is(err, packed.ErrTooLarge) {
		return ErrTooLarge.Errorf("%s cannot be searched for secrets: %w", d.path, err).
			Next("Unpack it on the server, and fetch the folder")
	}
	return err
}

func (d *download) Close() error {
	if err := cmp.Or(d.endSearch(), d.masking.Close()); err != nil || d.masking.Count() == 0 {
		return err
	}
	return cmp.Or(d.refusal(), d.report(d.masking.Count()))
}

func (d *download) refusal() error {
	if !d.binary {
		return nil
	}
	return tripwire{d.masking, d.path}.tripped()
}

// A tripwire fails once a secret has been written to it.
type tripwire struct {
	masking *mask.Writer
	path    string
}

func (t tripwire) Write(data []byte) (int, error) {
	n, err := t.masking.Write(data)
	return n, cmp.Or(err, t.tripped())
}

func (t tripwire) Close() error { return cmp.Or(t.masking.Close(), t.tripped()) }

func (t tripwire) tripped() error {
	if t.masking.Count() == 0 {
		return nil
	}
	return ErrMaskedContent.
		Errorf("%s is an archive or another binary file that holds a secret, and masking would damage it", t.path).
		Next("Fetch the text files themselves, or make it again without the secret")
}

// sniffed is how much of a file's start is searched for control characters.
const sniffed = 8 << 10

// A sniffer tells a binary file, which a change of length would damage, from
// text in any 8-bit encoding.
type sniffer struct {
	seen   int
	binary bool
}

func (s *sniffer) look(data []byte) {
	start := data[:min(len(data), sniffed-s.seen)]
	s.seen += len(start)
	s.binary = s.binary || bytes.IndexByte(data, 0) >= 0 ||
		slices.ContainsFunc(start, func(b byte) bool { return b < '\a' || b > '\r' && b < ' ' && b != '\x1b' })
}
