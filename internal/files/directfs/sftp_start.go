package directfs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/pool"
	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
)

// The causes of an SFTP session that does not start.
var (
	ErrRefused = errors.New("the server refuses SFTP for this account") // so nothing ran
	ErrNotSFTP = errors.New("something else answered the request for SFTP")
)

const (
	initPacket = "\x00\x00\x00\x05\x01\x00\x00\x00\x03" // SSH_FXP_INIT, for version 3
	// maxQuoted is how much of what a server prints in place of SFTP is repeated.
	maxQuoted = 2 << 10
)

// versionMark is in SSH_FXP_VERSION, after the four bytes of its length.
var versionMark = []byte("\x02\x00\x00\x00\x03")

// Probe reports whether the server answers in SFTP. It keeps no channel, as the
// server may allow just one.
func (b *SFTP) Probe(ctx context.Context) error {
	channel, _, err := b.request(ctx)
	if err == nil {
		_ = channel.Close() // it always succeeds
	}
	return err
}

// request starts the subsystem, and returns its stream once the server has stated its
// version. What a start-up file prints before that is skipped.
func (b *SFTP) request(ctx context.Context) (*pool.Channel, io.ReadWriteCloser, error) {
	channel, err := b.pool.Session(ctx)
	if err != nil {
		return nil, nil, err
	}
	limited, cancel := context.WithTimeout(ctx, remote.StartLimit)
	defer cancel()
	defer context.AfterFunc(limited, func() { _ = channel.Close() })()

	complaints, started := make(chan []byte, 1), make(chan []byte, 1)
	go func() {
		said, _ := io.ReadAll(io.LimitReader(channel.Stderr(), maxQuoted))
		complaints <- said
		_, _ = io.Copy(io.Discard, channel.Stderr()) // it ends with the channel
	}()
	var refused, answered bool
	go func() {
		defer close(started)
		accepted, err := channel.SendRequest("subsystem", true, ssh.Marshal(struct{ Name string }{"sftp"}))
		if refused = !accepted && err == nil; accepted {
			_, _ = io.WriteString(channel, initPacket) // a failure shows in what is read
			var read []byte
			read, answered = readToVersion(channel)
			started <- read
		}
	}()
	var read []byte
	select {
	case read = <-started:
		if answered {
			answers := io.MultiReader(bytes.NewReader(read), channel)
			return channel, &startedStream{Reader: answers, channel: channel}, nil
		}
		_ = channel.Close()
		if refused {
			return nil, nil, fault.Unsupported.Errorf("%w", ErrRefused).
				Next("Enable SFTP or a POSIX shell with stat on the server, or use another account")
		}
	case <-limited.Done():
	}
	switch {
	case ctx.Err() != nil:
		return nil, nil, ctx.Err()
	case !channel.Ping():
		return nil, nil, errSessionLost()
	}
	return nil, nil, errNotSFTP(read, complaints)
}

// readToVersion returns what has arrived from the version packet on, or else what
// came in its place.
func readToVersion(r io.Reader) (read []byte, found bool) {
	const lengthSize = 4
	buffer := make([]byte, 4<<10)
	for len(read) < remote.MaxGreeting {
		searched := max(lengthSize, len(read)-len(versionMark))
		n, err := r.Read(buffer)
		read = append(read, buffer[:n]...)
		if at := bytes.Index(read[min(searched, len(read)):], versionMark); at >= 0 {
			return read[searched+at-lengthSize:], true
		}
		if err != nil {
			break
		}
	}
	return read, false
}

func errNotSFTP(output []byte, complaints <-chan []byte) error {
	words := wholeLines(output)
	select {
	case said := <-complaints:
		words = append(words, wholeLines(said)...)
	case <-time.After(time.Second): // the server has not closed the channel
	}
	if words = bytes.TrimSpace(words); len(words) == 0 {
		words = []byte("it printed nothing")
	}
	return fault.Unsupported.Errorf("%w, and may have run: %s", ErrNotSFTP, words).
		Next("Check the account for a forced command, and the server for its sftp-server")
}

// wholeLines leaves out a line that the limit cuts, since masking would not know a
// part of a secret.
func wholeLines(text []byte) []byte {
	if len(text) < maxQuoted {
		return text
	}
	return text[:bytes.LastIndexByte(text[:maxQuoted], '\n')+1]
}

// A startedStream drops the first packet that is written to it: package sftp insists
// on sending the one that request has sent.
type startedStream struct {
	io.Reader
	channel *pool.Channel
	dropped int
}

func (s *startedStream) Write(p []byte) (int, error) {
	drop := min(len(p), len(initPacket)-s.dropped)
	s.dropped += drop
	n, err := s.channel.Write(p[drop:])
	return drop + n, err
}

func (s *startedStream) Close() error { return s.channel.Close() }
