package directfs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

const (
	packetOpen     = 3   // SSH_FXP_OPEN
	packetClose    = 4   // SSH_FXP_CLOSE
	packetReadDir  = 12  // SSH_FXP_READDIR
	packetStatus   = 101 // SSH_FXP_STATUS
	packetHandle   = 102 // SSH_FXP_HANDLE
	packetName     = 104 // SSH_FXP_NAME
	packetExtended = 200 // SSH_FXP_EXTENDED
	maxPacket      = 256<<10 + 1024

	// statusTooMany is the wire's own answer in place of more of a listing.
	statusTooMany = 1 << 30
	// maxListing is room for the most entries, with the longest names.
	maxListing = filesys.MaxEntries * 640
)

// A wire stands between package sftp and its channel, for what the package
// cannot do: end a listing that has no end, refuse an entry named "../x" and not
// rename it, have the server copy, and tell a file's number of links. Protocol 3
// has that only in the "ls -l" line of a folder's listing.
type wire struct {
	*io.PipeReader
	channel io.WriteCloser
	life    context.Context // ends when the wire is cut
	end     context.CancelFunc

	asking sync.Mutex // one question about links at a time

	sending sync.Mutex // held from a request's first byte to its last
	unsent  int        // of the request that package sftp is writing

	mu       sync.Mutex
	lastID   uint32                   // of the wire's own requests, which count down
	own      map[uint32]chan<- answer // by their ids
	listings map[string]*listing      // by their handles
	asked    map[uint32]*listing      // by the ids of their unanswered requests
	hostile  error
	wanted   string
	lines    []string // of the entries named wanted
}

// A listing is how much the server has said of one open folder.
type listing struct{ entries, bytes int64 }

func newWire(channel io.ReadWriteCloser) *wire {
	r, pipe := io.Pipe()
	w := &wire{
		PipeReader: r, channel: channel,
		listings: map[string]*listing{}, asked: map[uint32]*listing{}, own: map[uint32]chan<- answer{},
	}
	w.life, w.end = context.WithCancel(context.Background())
	go func() {
		err := w.relay(channel, pipe)
		w.cut()
		_ = pipe.CloseWithError(err) // it always succeeds
	}()
	return w
}

func (w *wire) relay(from io.Reader, to io.Writer) error {
	packet := make([]byte, 4, 64<<10)
	for {
		if _, err := io.ReadFull(from, packet[:4]); err != nil {
			return err
		}
		length := binary.BigEndian.Uint32(packet)
		if length < 5 || length > maxPacket {
			return errors.New("what the server sends is not SFTP")
		}
		packet = append(packet[:4], make([]byte, length)...)
		if _, err := io.ReadFull(from, packet[4:]); err != nil {
			return err
		}
		passed, err := w.inspect(packet)
		if err != nil {
			return err
		}
		if _, err := to.Write(passed); err != nil {
			return err
		}
	}
}

// inspect returns the packet to pass on in place of this one, if any.
func (w *wire) inspect(packet []byte) ([]byte, error) {
	kind, id, body := packet[4], binary.BigEndian.Uint32(packet[5:]), packet[9:]
	w.mu.Lock()
	defer w.mu.Unlock()
	if answered, own := w.own[id]; own {
		delete(w.own, id)
		answered <- answer{kind, bytes.Clone(body)}
		return nil, nil
	}
	seen := w.asked[id]
	if delete(w.asked, id); seen == nil || kind != packetName || len(body) < 4 {
		return packet, nil
	}
	if seen.entries > filesys.MaxEntries+2 || seen.bytes > maxListing { // two are "." and ".."
		status := ssh.Marshal(struct {
			Kind              byte
			ID, Code          uint32
			Message, Language string
		}{Kind: packetStatus, ID: id, Code: statusTooMany})
		return ssh.Marshal(struct{ Packet []byte }{status}), nil
	}
	seen.entries += max(int64(binary.BigEndian.Uint32(body)), 1)
	seen.bytes += int64(len(body))
	for name, line := range entries(body) {
		if name != ".." && strings.Contains("/"+name+"/", "/../") {
			w.hostile = filesys.Hostile(name)
		}
		if name == w.wanted && len(w.lines) < 2 {
			w.lines = append(w.lines, line)
		}
	}
	return packet, w.hostile
}

// refusal returns why the wire was cut, if that was for a hostile name.
func (w *wire) refusal() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.hostile
}

// Write takes a request of package sftp, which writes one at a time. The first
// write holds all but a file's content.
func (w *wire) Write(p []byte) (int, error) {
	if w.unsent == 0 {
		w.sending.Lock()
		w.unsent = 4 + int(binary.BigEndian.Uint32(p))
		w.follow(p[4], binary.BigEndian.Uint32(p[5:]), p[9:])
	}
	err := w.send(p)
	if w.unsent -= len(p); w.unsent <= 0 || err != nil {
		w.unsent = 0
		w.sending.Unlock()
	}
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

// follow keeps track of the listings that are under way.
func (w *wire) follow(kind byte, id uint32, handle []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch kind {
	case packetReadDir:
		seen := cmp.Or(w.listings[string(handle)], new(listing))
		w.listings[string(handle)], w.asked[id] = seen, seen
	case packetClose:
		delete(w.listings, string(handle))
	}
}

func (w *wire) send(p []byte) error {
	if !w.ended() {
		if _, err := w.channel.Write(p); err == nil {
			return nil
		}
	}
	w.cut()
	return io.ErrClosedPipe // the channel's io.EOF would pass for the end of a file
}

func (w *wire) Close() error {
	w.cut()
	return w.channel.Close()
}

func (w *wire) cut() {
	w.end()
	_ = w.PipeReader.Close() // it always succeeds
}

func (w *wire) ended() bool { return w.life.Err() != nil }

// hasOneLink reports whether list shows the entry name with one link.
// Other listings may pass meanwhile, so it must appear just once.
func (w *wire) hasOneLink(name string, list func() error) bool {
	w.asking.Lock()
	defer w.asking.Unlock()
	watch := func(name string) []string {
		w.mu.Lock()
		defer w.mu.Unlock()
		lines := w.lines
		w.wanted, w.lines = name, nil
		return lines
	}
	watch(name)
	err := list()
	lines := watch("")
	if err != nil || len(lines) != 1 {
		return false
	}
	fields := strings.Fields(lines[0])
	return len(fields) > 1 && len(fields[0]) == len("-rw-r--r--") && fields[1] == "1"
}

// entries yields the names and "ls -l" lines in the body of a name packet.
func entries(body []byte) iter.Seq2[string, string] {
	return func(yield func(name, line string) bool) {
		for rest := body[min(4, len(body)):]; len(rest) > 0; { // past the count
			var entry struct {
				Name, Line string
				Flags      uint32
				Rest       []byte `ssh:"rest"`
			}
			// Extended attributes leave the place of the next entry unknown.
			if ssh.Unmarshal(rest, &entry) != nil || !yield(entry.Name, entry.Line) || entry.Flags&^0xf != 0 {
				return
			}
			attributes := 0
			for bit, size := range []int{8, 8, 4, 8} { // size, owner, mode, times
				attributes += size * int(entry.Flags>>bit&1)
			}
			rest = entry.Rest[min(attributes, len(entry.Rest)):]
		}
	}
}
