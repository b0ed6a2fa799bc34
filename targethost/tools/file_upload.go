package tools

import (
	"bytes"
	"io"
	"slices"
	"sync"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/toolargs"
)

// An upload checks one file on its way to the server, and puts values in for its
// stand-ins.
type upload struct {
	sniffer
	call  *Call
	entry *sync.Mutex // files go at once, and stand-ins are noted in the call's entry
	reach int         // the longest text that is looked for
	path  string
	dst   io.Writer

	tail     []byte // the last reach bytes
	held     []byte // what may be the start of a stand-in
	injected bool
}

func (c *Call) uploadFilter() func(string, io.Writer) io.WriteCloser {
	reach := maxFoundPlaceholder
	for _, placeholder := range c.given.Placeholders() {
		reach = max(reach, len(placeholder))
	}
	for _, standIn := range c.set.config.StandIns {
		reach = max(reach, len(standIn.Text()), len(standIn.Secret.Reveal()))
	}
	entry := new(sync.Mutex)
	return func(path string, dst io.Writer) io.WriteCloser {
		return &upload{call: c, entry: entry, reach: reach, path: path, dst: dst}
	}
}

// uploadChecker is uploadFilter for a copy that must stay as it is. The call learns
// which secrets the upload will hold, so that an approval can say so.
func (c *Call) uploadChecker() func(string, io.Writer) io.WriteCloser {
	filter := c.uploadFilter()
	return func(path string, dst io.Writer) io.WriteCloser {
		checked := filter(path, io.Discard)
		return struct {
			io.Writer
			io.Closer
		}{io.MultiWriter(checked, dst), checked}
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
	if config := &u.call.set.config; len(config.StandIns) == 0 && !config.MaskFound {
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
	if len(u.call.set.config.StandIns) == 0 && !bytes.Contains(data, []byte(placeholderStart)) {
		return nil
	}
	u.entry.Lock()
	defer u.entry.Unlock()
	if err := u.call.screen(string(data), toolargs.Use{Payload: true}); err != nil {
		return fault.From(err).About(u.path)
	}
	return nil
}

// release passes on the first n bytes that are held.
func (u *upload) release(n int) error {
	plain := string(u.held[:n])
	u.held = append(u.held[:0], u.held[n:]...)
	u.entry.Lock()
	text := u.call.inject(plain)
	u.entry.Unlock()
	if u.injected = u.injected || text != plain; u.injected && u.binary {
		return ErrBadArguments.
			Errorf("%s is a binary file with a placeholder, and putting the value in would damage it", u.path).
			Next("Upload the text file that holds the placeholder by itself")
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
