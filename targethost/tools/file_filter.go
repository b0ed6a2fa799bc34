package tools

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/hostlink-sdk/hostlink/internal/packed"
	"github.com/hostlink-sdk/hostlink/mask"
)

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

// An upload checks one file on its way to the server, and puts values in for its
// stand-ins.
type upload struct {
	sniffer
	call  *call
	entry *sync.Mutex // files go at once, and stand-ins are noted in the call's entry
	reach int         // the longest text that is looked for
	path  string
	dst   io.Writer

	tail     []byte // the last reach bytes
	held     []byte // what may be the start of a stand-in
	injected bool
}

func (c *call) uploadFilter() func(string, io.Writer) io.WriteCloser {
	reach := 0
	for _, placeholder := range c.masker.Placeholders() {
		reach = max(reach, len(placeholder))
	}
	for _, standIn := range c.set.config.StandIns {
		reach = max(reach, len(standIn.Text()), len(standIn.Secret.Value))
	}
	entry := new(sync.Mutex)
	return func(path string, dst io.Writer) io.WriteCloser {
		return &upload{call: c, entry: entry, reach: reach, path: path, dst: dst}
	}
}

func (u *upload) Write(data []byte) (int, error) {
	seam := slices.Concat(u.tail, data[:min(len(data), u.reach)])
	for _, part := range [][]byte{seam, data} {
		if err := u.check(part); err != nil {
			return 0, err
		}
	}
	last := seam
	if len(data) > u.reach {
		last = data
	}
	u.tail = append(u.tail[:0], last[max(0, len(last)-u.reach):]...)
	if len(u.call.set.config.StandIns) == 0 {
		return u.dst.Write(data)
	}
	u.look(data)
	u.held = append(u.held, data...)
	cut := bytes.LastIndexByte(u.held, '[')
	if cut < 0 || len(u.held)-cut > u.reach {
		cut = len(u.held)
	}
	return len(data), u.release(cut)
}

func (u *upload) check(data []byte) error {
	if placeholder, found := u.call.masker.Placeholder(data); found {
		return errPlaceholder(u.path, placeholder)
	}
	if len(u.call.set.config.StandIns) == 0 {
		return nil
	}
	u.entry.Lock()
	defer u.entry.Unlock()
	return u.call.screen(string(data), true)
}

// release passes on the first n bytes that are held.
func (u *upload) release(n int) error {
	plain := string(u.held[:n])
	u.held = append(u.held[:0], u.held[n:]...)
	u.entry.Lock()
	text := u.call.inject(plain)
	u.entry.Unlock()
	if u.injected = u.injected || text != plain; u.injected && u.binary {
		return ErrBadArguments.Errorf("%s is a binary file with a stand-in, and putting the value in would damage it", u.path).
			Next("Upload the text file that holds the stand-in by itself")
	}
	_, err := io.WriteString(u.dst, text)
	return err
}

func (u *upload) Close() error {
	if len(u.held) == 0 {
		return nil
	}
	return u.release(len(u.held))
}
