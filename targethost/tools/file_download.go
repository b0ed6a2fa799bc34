package tools

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/packed"
)

// A download masks one file on its way to the disk. Meanwhile it searches what
// is compressed in the file, where a secret can only be refused.
type download struct {
	*maskedFile
	report func(count int) error // of the secrets masked, if any; its failure is that of Close

	search   *io.PipeWriter // nil once the search has ended
	searched chan error
}

func (c *Call) newDownload(path string, dst io.Writer, report func(count int) error) *download {
	stream, search := io.Pipe()
	d := &download{maskedFile: c.maskFile(path, dst), report: report, search: search, searched: make(chan error, 1)}
	go func() {
		defer stream.Close()
		d.searched <- packed.Walk(stream, func() io.WriteCloser {
			part := c.maskFile(path, io.Discard)
			part.binary = true // whatever it is, it cannot be packed again
			return part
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
	return d.maskedFile.Write(data)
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
	if err := cmp.Or(d.endSearch(), d.maskedFile.Close()); err != nil || d.masking.Count() == 0 {
		return err
	}
	return d.report(d.masking.Count())
}

// A maskedFile masks a text, and fails once a binary file has shown a secret.
type maskedFile struct {
	sniffer
	masking *mask.Writer
	path    string
}

// maskFile looks for no new secrets in a program, whose strings are full of names and
// samples. The masker keeps back far more than the header that tells one.
func (c *Call) maskFile(path string, dst io.Writer) *maskedFile {
	f := &maskedFile{path: path}
	f.masking = c.fileMaskerWhile(func() bool { return !f.isProgram() }).Writer(dst)
	return f
}

func (f *maskedFile) Write(data []byte) (int, error) {
	f.look(data)
	n, err := f.masking.Write(data)
	return n, cmp.Or(err, f.refusal())
}

func (f *maskedFile) Close() error { return cmp.Or(f.masking.Close(), f.refusal()) }

func (f *maskedFile) refusal() error {
	if !f.binary || f.masking.Count() == 0 {
		return nil
	}
	return ErrMaskedContent.
		Errorf("%s is an archive or another binary file that holds a secret, and masking would damage it", f.path).
		Next("Fetch the text files themselves, or make it again without the secret")
}

// sniffed is how much of a file's start is searched for control characters.
const sniffed = 8 << 10

// A sniffer tells a binary file, which a change of length would damage, from
// text in any 8-bit encoding.
type sniffer struct {
	seen   int
	binary bool
	header [18]byte // as far as an ELF file's type
}

func (s *sniffer) look(data []byte) {
	start := data[:min(len(data), sniffed-s.seen)]
	copy(s.header[min(s.seen, len(s.header)):], start)
	s.seen += len(start)
	s.binary = s.binary || bytes.IndexByte(data, 0) >= 0 ||
		slices.ContainsFunc(start, func(b byte) bool { return b < '\a' || b > '\r' && b < ' ' && b != '\x1b' })
}

// isProgram reports whether the file is an ELF program, library or object. A core dump,
// which holds a process's secrets, is not.
func (s *sniffer) isProgram() bool {
	const byteOrderAt, bigEndian, typeAt, core = 5, 2, 16, 4
	kind := binary.LittleEndian.Uint16(s.header[typeAt:])
	if s.header[byteOrderAt] == bigEndian {
		kind = binary.BigEndian.Uint16(s.header[typeAt:])
	}
	return bytes.HasPrefix(s.header[:], []byte("\x7fELF")) && kind < core
}
