package hosttest

import (
	"encoding/binary"
	"io"
	"sync"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
)

// From version 3 of the SFTP protocol.
const (
	packetVersion    = 2
	packetData       = 103
	packetNames      = 104
	packetAttributes = 105

	hasSize        = 1
	hasPermissions = 4
	regularFile    = 0o100644

	openSSHMaxRead = 261120
)

func (s *session) serveSFTP() {
	gate := &gatedStream{ReadWriteCloser: s.channel}
	defer gate.shut()
	var stream io.ReadWriteCloser = gate
	if opts := &s.server.opts; opts.StallAt != 0 || opts.ShortReads || opts.FalseSize != nil ||
		len(opts.FalseNames) > 0 {
		stream = &faultySFTP{ReadWriteCloser: gate, opts: opts}
	}
	server, err := sftp.NewServer(stream, sftp.WithServerWorkingDirectory(s.server.Dir()),
		sftp.WithMaxTxPacket(openSSHMaxRead))
	if err != nil || server.Serve() != nil {
		s.sendStatus(1)
		return
	}
	s.sendStatus(0)
}

// A gatedStream keeps off the channel what package sftp still writes after Serve
// has returned, which would race with CloseWrite.
type gatedStream struct {
	io.ReadWriteCloser
	mu     sync.Mutex
	isShut bool
}

func (g *gatedStream) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.isShut {
		return 0, io.ErrClosedPipe
	}
	return g.ReadWriteCloser.Write(p)
}

func (g *gatedStream) shut() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.isShut = true
}

// faultySFTP rewrites the answers of an honest SFTP server on their way out.
type faultySFTP struct {
	io.ReadWriteCloser
	opts    *Options
	pending []byte // the start of a packet, which may come in several writes
	stalled bool
}

func (f *faultySFTP) Write(p []byte) (int, error) {
	f.pending = append(f.pending, p...)
	for {
		var frame struct {
			Packet []byte
			Rest   []byte `ssh:"rest"`
		}
		if whole := ssh.Unmarshal(f.pending, &frame) == nil; !whole {
			return len(p), nil
		}
		f.pending = frame.Rest
		if err := f.send(frame.Packet); err != nil {
			return 0, err
		}
	}
}

func (f *faultySFTP) send(packet []byte) error {
	const headerSize = 5 // the type, and the request's id
	kind, header, body := packet[0], packet[:headerSize:headerSize], packet[headerSize:]
	switch kind {
	case packetVersion:
		f.stalled = f.opts.StallAt == SFTPStart
	case packetData:
		f.stalled = f.opts.StallAt == SFTPRead
		if data := body[4:]; f.opts.ShortReads {
			body = withLength(data[:(len(data)+1)/2])
		}
	case packetAttributes:
		if size := body[4:]; f.opts.FalseSize != nil && binary.BigEndian.Uint32(body)&hasSize != 0 {
			binary.BigEndian.PutUint64(size, uint64(f.opts.FalseSize(int64(binary.BigEndian.Uint64(size)))))
		}
	case packetNames:
		body = addNames(body, f.opts.FalseNames)
	}
	if f.stalled {
		return nil
	}
	_, err := f.ReadWriteCloser.Write(withLength(append(header, body...)))
	return err
}

func withLength(data []byte) []byte { return ssh.Marshal(struct{ Data []byte }{data}) }

// addNames adds entries to a folder's listing. The answers to realpath and
// readlink have the same type, but no attributes, and stay as they are.
func addNames(body []byte, names []string) []byte {
	var listing struct {
		Count          uint32
		Name, LongName string
		Flags          uint32
		Rest           []byte `ssh:"rest"`
	}
	if ssh.Unmarshal(body, &listing) != nil || listing.Flags == 0 {
		return body
	}
	for _, name := range names {
		listing.Count++
		listing.Rest = append(listing.Rest, ssh.Marshal(struct {
			Name, LongName string
			Flags          uint32
			Size           uint64
			Mode           uint32
		}{name, name, hasSize | hasPermissions, 0, regularFile})...)
	}
	return ssh.Marshal(listing)
}
