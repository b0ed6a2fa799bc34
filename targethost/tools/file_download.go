package tools

import (
	"cmp"
	"errors"
	"io"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/packed"
)

// A download masks one file on its way to the disk. Meanwhile it searches what
// is compressed in the file, where a secret can only be refused.
type download struct {
	sniffer
	path    string
	masking *mask.Writer
	report  func(count int)

	search   *io.PipeWriter // nil once the search has ended
	searched chan error
}

func newDownload(masker *mask.Masker, path string, dst io.Writer, report func(count int)) *download {
	stream, search := io.Pipe()
	d := &download{path: path, masking: masker.Writer(dst), report: report, search: search, searched: make(chan error, 1)}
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
		return ErrTooLarge.Errorf("%s cannot be searched for secrets: %w", d.path, err).Next("Unpack it on the server, and fetch the folder")
	}
	return err
}

func (d *download) Close() error {
	if err := cmp.Or(d.endSearch(), d.masking.Close()); err != nil || d.masking.Count() == 0 {
		return err
	}
	d.report(d.masking.Count())
	return d.refusal()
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
	return ErrMaskedContent.Errorf("%s is an archive or another binary file that holds a secret, and masking would damage it", t.path).
		Next("Fetch the text files themselves, or make it again without the secret")
}
