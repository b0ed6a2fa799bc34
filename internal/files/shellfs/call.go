package shellfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync/atomic"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/internal/files/staging"
	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
)

// The exit statuses of the scripts.
const (
	exitUnsupported = 90
	exitFolder      = 91
	exitSpecial     = 92
	exitNotFolder   = 93
	exitPlanted     = 94
	exitChanged     = 95
	exitStaged      = 96
	exitCutShort    = 97
	exitSignal      = 128 // and the signal's number
)

// The kinds of record that a script prints.
const (
	recordAnswer    = '='
	recordTemporary = 'T' // a path that it is about to make, and will remove
	recordFile      = 'F' // a file that it is about to write in place
	recordKept      = 'K' // the staged content for that file; empty once that is in
)

// maxSaid bounds what a script says beside content: paths and complaints.
const maxSaid = 16 << 10

// maxComplained is where complaints become a flood. One for each file of a vast
// tree stays below it.
const maxComplained = 64 << 20

// A call is a script that is running.
type call struct {
	input      *input
	records    chan string // what it says, unless its output goes elsewhere
	complaints bytes.Buffer
	kill       context.CancelFunc
	committed  atomic.Bool // it may have all it needs to go on without us

	done chan struct{}
	// These are read after done.
	err         error
	temporaries []string
	inPlace     filesys.StagedError
}

// start runs command in the background. If takesInput, the script's input is
// what is written to the call, up to closeInput.
func (b *Backend) start(ctx context.Context, command remote.Command, takesInput bool) *call {
	ctx, kill := context.WithCancel(ctx)
	c := &call{kill: kill, done: make(chan struct{}), records: make(chan string, 4)}
	command.Plain, command.Sudo = true, b.config.Sudo
	complained := 0
	command.Stderr = filesys.WriterFunc(func(p []byte) (int, error) {
		if complained += len(p); complained > maxComplained {
			return 0, errGarbled
		}
		c.complaints.Write(p[:min(len(p), maxSaid-c.complaints.Len())])
		return len(p), nil
	})
	if command.Stdout == nil {
		command.Stdout = c.recorder()
	}
	c.input = &input{open: make(chan struct{}), closed: make(chan struct{})}
	if takesInput {
		command.Stdin = c.input
	}
	c.committed.Store(!takesInput)
	go func() {
		defer close(c.done)
		defer kill()
		defer c.closeInput()
		process, err := b.leftovers.start(ctx, b.config.Runner, command)
		if c.err = err; err != nil {
			return
		}
		status, err := process.Wait()
		if c.err = err; err == nil && status != 0 {
			c.err = c.failure(status)
		}
		killed := errors.Is(c.err, filesys.ErrKilled)
		if c.inPlace.Staged != "" && (err != nil || killed || status == exitStaged) {
			c.inPlace.Cause, c.err = c.err, &c.inPlace
		}
		if killed || err != nil && !c.committed.Load() {
			b.leftovers.add(c.temporaries, c.inPlace.Staged)
		}
		if killed && len(c.temporaries) > 0 {
			b.leftovers.clear(ctx, b.config)
		}
	}()
	return c
}

// recorder returns a writer that takes each record that a NUL ends.
func (c *call) recorder() io.Writer {
	var partial []byte
	return filesys.WriterFunc(func(p []byte) (int, error) {
		partial = append(partial, p...)
		for {
			record, rest, ended := bytes.Cut(partial, []byte{0})
			if len(record) > maxSaid || ended && (len(record) == 0 || !c.take(record[0], string(record[1:]))) {
				return 0, errGarbled
			}
			if !ended {
				return len(p), nil
			}
			partial = rest
		}
	})
}

// take reports whether a record makes sense.
func (c *call) take(kind byte, text string) bool {
	switch {
	case kind == recordAnswer && len(c.records) < cap(c.records):
		c.records <- text
	case kind == recordTemporary && staging.Is(text):
		// Of a folder's, only the first and the last are there at one time.
		c.temporaries = append(c.temporaries[:min(len(c.temporaries), 1)], text)
	case kind == recordFile:
		c.inPlace.File = text
	case kind == recordKept:
		c.inPlace.Staged = text
	default:
		return false
	}
	return true
}

var errGarbled = errors.New("the server's answer makes no sense")

// hear returns the next thing that the script says.
func (c *call) hear(ctx context.Context) (string, error) {
	select {
	case record := <-c.records:
		return record, nil
	case <-c.done:
		return "", c.early()
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// early returns the failure of a script that has ended before its time.
func (c *call) early() error {
	if err := c.wait(); err != nil {
		return err
	}
	return errGarbled
}

// Write sends input. If the script takes no more, it returns the reason.
func (c *call) Write(p []byte) (int, error) {
	select {
	case <-c.input.open:
		if n, err := c.input.write(p); err == nil {
			return n, nil
		}
	case <-c.done:
	}
	return 0, c.early()
}

func (c *call) closeInput() { c.input.closing.Do(func() { close(c.input.closed) }) }

// wait ends the input, and returns how the script ends.
func (c *call) wait() error {
	c.closeInput()
	<-c.done
	return c.err
}

func (c *call) failure(status int) error {
	last, cause := c.complaint()
	switch {
	case status == exitUnsupported:
		return fault.Unsupported.Errorf("the server has no stat program")
	case status == exitFolder:
		return filesys.ErrFolder
	case status == exitSpecial:
		return filesys.ErrSpecial
	case status == exitNotFolder:
		return filesys.ErrNotFolder
	case status == exitPlanted:
		return filesys.ErrPlanted
	case status == exitChanged && cause == nil:
		return filesys.ErrChanged
	case cause != nil:
		return cause
	case status > exitSignal:
		return filesys.ErrKilled
	case status == exitCutShort:
		return errors.New("the content did not arrive whole")
	}
	return fmt.Errorf("the server says %s (status %d)", last, status)
}

// complaint returns the last of the script's complaints, and the first known
// cause among them. A line that was cut off is left out: masking would not know a
// part of a secret.
func (c *call) complaint() (last string, cause error) {
	last = "nothing"
	for line := range strings.Lines(c.complaints.String()) {
		line, whole := strings.CutSuffix(line, "\n")
		if !whole || line == "" {
			continue
		}
		last = line
		if cause == nil {
			cause = filesys.Cause(line)
		}
		// Some shells shorten this one.
		if cause == nil && strings.HasSuffix(strings.ToLower(line), "no such file") {
			cause = fs.ErrNotExist
		}
	}
	return last, cause
}
