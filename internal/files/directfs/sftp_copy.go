package directfs

import (
	"encoding/binary"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

const (
	copyData = "copy-data" // OpenSSH has it from 9.0 on; package sftp does not
	// copyStep is how much the server copies before it answers again.
	copyStep = 64 << 20
	// OpenSSH calls a step good though its last write failed. So each reaches this far
	// into the next, and the last must run into the end of the file.
	copyOverlap = 1 << 20

	openRead, openWrite     = 1, 2 // SSH_FXF_READ, SSH_FXF_WRITE
	statusGood, statusAtEnd = 0, 1 // SSH_FX_OK, SSH_FX_EOF
)

// copyWithin lets the server copy, so that the content need not come back and go again.
func (s *session) copyWithin(op *filesys.Operation, from, to string, part filesys.Range, at int64) bool {
	if _, copies := s.HasExtension(copyData); !copies {
		return false
	}
	type opening struct {
		Name              string
		Flags, Attributes uint32
	}
	type closing struct{ Handle string }
	reading := s.wire.ask(packetOpen, ssh.Marshal(opening{Name: from, Flags: openRead}))
	writing := s.wire.ask(packetOpen, ssh.Marshal(opening{Name: to, Flags: openWrite}))
	source, dest := reading().handle(), writing().handle()

	copied := source != "" && dest != ""
	for done := int64(0); copied && done < part.Length; done += copyStep {
		request := struct {
			Name, Source   string
			Offset, Length uint64
			Dest           string
			At             uint64
		}{copyData, source, uint64(part.Offset + done), copyStep + copyOverlap, dest, uint64(at + done)}
		step := s.wire.ask(packetExtended, ssh.Marshal(request))()
		copied = step.is(statusAtEnd) || step.is(statusGood) && part.Length-done > copyStep
		op.Advance(0)
	}
	var closed []func() answer
	for _, handle := range []string{source, dest} {
		if handle != "" {
			closed = append(closed, s.wire.ask(packetClose, ssh.Marshal(closing{handle})))
		}
	}
	for _, wait := range closed {
		copied = wait().is(statusGood) && copied
	}
	return copied
}

// An answer is the server's to a request of the wire's own. It is zero if none came.
type answer struct {
	kind byte
	body []byte
}

func (a answer) is(status uint32) bool {
	return a.kind == packetStatus && len(a.body) >= 4 && binary.BigEndian.Uint32(a.body) == status
}

// handle returns that of the file which was opened, or "".
func (a answer) handle() string {
	var opened struct{ Handle string }
	if a.kind != packetHandle || ssh.Unmarshal(a.body, &opened) != nil {
		return ""
	}
	return opened.Handle
}

// ask sends a request between those of package sftp, whose ids count up from zero.
func (w *wire) ask(kind byte, body []byte) (wait func() answer) {
	answered := make(chan answer, 1)
	w.mu.Lock()
	w.lastID--
	id := w.lastID
	w.own[id] = answered
	w.mu.Unlock()

	request := append(binary.BigEndian.AppendUint32([]byte{kind}, id), body...)
	w.sending.Lock()
	defer w.sending.Unlock()
	_ = w.send(ssh.Marshal(struct{ Packet []byte }{request})) // a failure cuts the wire
	return func() answer {
		select {
		case got := <-answered:
			return got
		case <-w.life.Done():
			return answer{}
		}
	}
}
