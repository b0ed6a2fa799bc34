//go:build unix

package localproc

import (
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

// maxInPipe is the most that a pipe can hold when its command ends.
const maxInPipe = 1 << 20

// An output carries one of a command's streams to its writer.
type output struct {
	pipe    *os.File
	drained chan struct{}
	held    bool // by a child, past the limit; read after drained
}

func newOutput(pipe *os.File, dst io.Writer, fail func(error)) *output {
	o := &output{pipe: pipe, drained: make(chan struct{})}
	pass := filesys.WriterFunc(func(data []byte) (int, error) {
		if _, err := dst.Write(data); err != nil {
			dst = io.Discard
			fail(err)
		}
		return len(data), nil
	})
	go func() {
		defer pipe.Close()
		if _, err := io.Copy(pass, pipe); err != nil { // the limit has passed
			o.held = true
			_ = pipe.SetReadDeadline(time.Time{})
			_, _ = io.CopyN(pass, present{pipe}, maxInPipe)
		}
		close(o.drained)
		_, _ = io.Copy(io.Discard, pipe) // so that background children can go on writing
	}()
	return o
}

// finish passes on what the command, which has ended, left in the pipe, and what
// its filters add until the limit. It reports whether a child still holds the pipe.
func (o *output) finish(limit time.Time) bool {
	_ = o.pipe.SetReadDeadline(limit) // it fails once the stream has ended
	<-o.drained
	return o.held
}

// present reads what is in a pipe, and waits for no more.
type present struct{ pipe *os.File }

func (p present) Read(data []byte) (n int, err error) {
	raw, err := p.pipe.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) { n, _ = unix.Read(int(fd), data) })
	}
	if err != nil || n <= 0 {
		return 0, io.EOF
	}
	return n, nil
}
