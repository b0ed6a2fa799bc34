package directfs

import (
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

const (
	packetName = 104 // SSH_FXP_NAME
	maxPacket  = 256<<10 + 1024
)

// A wire stands between package sftp and its channel, for two things that the
// package cannot do: give up on a silent server, and tell a file's number of
// links. Protocol 3 has that only in the "ls -l" line of a folder's listing.
type wire struct {
	*io.PipeReader
	channel io.WriteCloser
	done    chan struct{}
	once    sync.Once

	asking sync.Mutex // one question about links at a time

	mu     sync.Mutex
	stall  *time.Timer // runs from a request to the next answer
	wanted string
	lines  []string // of the entries named wanted
}

func newWire(channel io.ReadWriteCloser, giveUp func()) *wire {
	r, pipe := io.Pipe()
	w := &wire{PipeReader: r, channel: channel, done: make(chan struct{}), stall: time.AfterFunc(stallLimit, giveUp)}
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
		if length == 0 || length > maxPacket {
			return errors.New("what the server sends is not SFTP")
		}
		packet = append(packet[:4], make([]byte, length)...)
		if _, err := io.ReadFull(from, packet[4:]); err != nil {
			return err
		}
		w.mu.Lock()
		w.stall.Stop()
		if packet[4] == packetName && w.wanted != "" && len(w.lines) < 2 {
			w.lines = append(w.lines, longNames(packet[5:], w.wanted)...)
		}
		w.mu.Unlock()
		if _, err := to.Write(packet); err != nil {
			return err
		}
	}
}

func (w *wire) Write(p []byte) (int, error) {
	if w.ended() {
		return 0, io.ErrClosedPipe
	}
	w.stall.Reset(stallLimit)
	return w.channel.Write(p)
}

func (w *wire) Close() error {
	w.cut()
	return w.channel.Close()
}

func (w *wire) cut() {
	w.once.Do(func() {
		close(w.done)
		w.stall.Stop()
		_ = w.PipeReader.Close() // it always succeeds
	})
}

func (w *wire) ended() bool {
	select {
	case <-w.done:
		return true
	default:
		return false
	}
}

// hasOneLink reports whether list shows the entry name with one link and no
// access list. Other listings may pass meanwhile, so it must appear just once.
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

// longNames returns the "ls -l" lines for name in the body of a name packet.
func longNames(body []byte, name string) (lines []string) {
	rest := body[min(8, len(body)):] // past the id and the count
	for len(rest) > 0 {
		var entry struct {
			Name, Line string
			Flags      uint32
			Rest       []byte `ssh:"rest"`
		}
		if ssh.Unmarshal(rest, &entry) != nil || entry.Flags&^0xf != 0 {
			break // extended attributes leave the rest unknown
		}
		if entry.Name == name {
			lines = append(lines, entry.Line)
		}
		attributes := 0
		for bit, size := range []int{8, 8, 4, 8} { // size, owner, mode, times
			attributes += size * int(entry.Flags>>bit&1)
		}
		rest = entry.Rest[min(attributes, len(entry.Rest)):]
	}
	return lines
}
