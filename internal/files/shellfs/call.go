package shellfs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/internal/files/staging"
	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
)

// The kinds of record that a script prints.
const (
	recordAnswer    = '='
	recordTemporary = 'T' // a path that it is about to make, and will remove
	recordFile      = 'F' // a file that it is about to write in place
	recordKept      = 'K' // the staged content for that file, or its second name; empty once all is in
	recordBackup    = 'B' // the copy of a file whose write it will take back unless told; empty for a new file
)

// maxText bounds what a script says beside content: paths and complaints.
const maxText = 16 << 10

// maxComplaints is where complaints become a flood. One for each file of a vast
// tree stays below it.
const maxComplaints = 64 << 20

// A call is a script that is running.
type call struct {
	input      *input
	answers    chan string // what it says, unless its output goes elsewhere
	complaints bytes.Buffer
	kill       context.CancelFunc
	committed  atomic.Bool // it may have all it needs to go on without us

	done chan struct{}
	// These are read after done.
	err         error
	status      int  // zero if the script's end was not seen
	onTrial     bool // it has got as far as its backup
	backup      string
	temporaries []string
	inPlace     filesys.StagedError
	former      *filesys.Former // nil unless the caller asks
}

// start runs command in the background. If takesInput, the script's input is
// what is written to the call, up to closeInput.
func (b backend) start(ctx context.Context, command remote.Command, takesInput bool) *call {
	ctx, kill := context.WithCancel(ctx)
	c := &call{kill: kill, done: make(chan struct{}), answers: make(chan string, 4), former: filesys.FormerOf(ctx)}
	command.Kind, command.Sudo = remote.OwnScript, b.Sudo
	complained := 0
	command.Stderr = filesys.WriterFunc(func(p []byte) (int, error) {
		if complained += len(p); complained > maxComplaints {
			return 0, errGarbled
		}
		c.complaints.Write(p[:min(len(p), maxText-c.complaints.Len())])
		return len(p), nil
	})
	if command.Stdout == nil {
		command.Stdout = c.recorder(b.recordEnd)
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
		process, err := b.leftovers.start(ctx, b.Runner, command)
		if c.err = err; err != nil {
			return
		}
		status, err := process.Wait()
		if c.err = err; err == nil && status != 0 {
			c.status, c.err = status, failure(status, c.complaints.String())
		}
		killed := errors.Is(c.err, filesys.ErrKilled)
		if c.inPlace.Staged != "" && (err != nil || killed || status == exitStaged || status == exitStagedFull) {
			c.inPlace.Cause, c.err = c.err, &c.inPlace
		}
		if killed || err != nil && !c.committed.Load() {
			b.leftovers.add(c.temporaries, c.inPlace.Staged)
		}
		if killed && len(c.temporaries) > 0 {
			b.leftovers.clear(ctx, b.Config)
		}
	}()
	return c
}

// recorder returns a writer that takes each record that a NUL ends. One that may hold a NUL
// has end before that.
func (c *call) recorder(end string) io.Writer {
	var partial []byte
	return filesys.WriterFunc(func(p []byte) (int, error) {
		for partial = append(partial, p...); len(partial) > 0; {
			ending, most := "\x00", maxText
			if c.former != nil && holdsContent(partial[0]) {
				ending, most = end+ending, maxText+filesys.MaxArchive
			}
			record, rest, ended := bytes.Cut(partial, []byte(ending))
			if len(record) > most || ended && (len(record) == 0 || !c.take(record[0], string(record[1:]))) {
				return 0, errGarbled
			}
			if !ended {
				break
			}
			partial = rest
		}
		return len(p), nil
	})
}

// take reports whether a record makes sense.
func (c *call) take(kind byte, text string) bool {
	switch {
	case kind == recordAnswer && len(c.answers) < cap(c.answers):
		c.answers <- text
	case kind == recordTemporary && staging.Is(text):
		// Of a folder's, only the first and the last are there at one time.
		c.temporaries = append(c.temporaries[:min(len(c.temporaries), 1)], text)
	case kind == recordPath, holdsContent(kind):
		return takeFormer(c.former, kind, text)
	case kind == recordBackup:
		c.onTrial, c.backup = true, text
	case kind == recordFile:
		c.inPlace.File = text
	case kind == recordKept:
		c.inPlace.Staged, c.inPlace.Holds = text, filesys.NewContent
		if strings.HasSuffix(text, staging.Original) {
			c.inPlace.Holds = filesys.OldFile
		}
	default:
		return false
	}
	return true
}

var errGarbled = errors.New("the server's answer makes no sense")

// answer returns the next thing that the script says.
func (c *call) answer(ctx context.Context) (string, error) {
	select {
	case record := <-c.answers:
		return record, nil
	case <-c.done:
		return "", c.whyEnded()
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// whyEnded returns the failure of a script that has ended before its time.
func (c *call) whyEnded() error {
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
	return 0, c.whyEnded()
}

func (c *call) closeInput() { c.input.closing.Do(func() { close(c.input.closed) }) }

// wait ends the input, and returns how the script ends.
func (c *call) wait() error {
	c.closeInput()
	<-c.done
	return c.err
}

// An input lends the runner's writer to the call, so that content reaches the
// channel without passing through a pipe.
type input struct {
	open, closed chan struct{}
	closing      sync.Once

	mu sync.Mutex
	to io.Writer // from open to closed
}

func (in *input) WriteTo(w io.Writer) (int64, error) {
	in.to = w
	close(in.open)
	<-in.closed
	in.mu.Lock()
	defer in.mu.Unlock()
	in.to = nil
	return 0, nil
}

func (in *input) write(p []byte) (int, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.to == nil {
		return 0, io.ErrClosedPipe
	}
	return in.to.Write(p)
}

// Read makes an input an [io.Reader]; [io.Copy] takes WriteTo instead.
func (in *input) Read([]byte) (int, error) { return 0, errors.ErrUnsupported }

// leftovers are the temporary paths of scripts that were killed or cut off. A
// server may take hours to notice a dead link, and its script waits that long.
type leftovers struct {
	mu    sync.Mutex
	paths []string
}

func (l *leftovers) add(paths []string, except string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, path := range paths {
		if path != except {
			l.paths = append(l.paths, path)
		}
	}
}

// start starts command, which first removes the leftovers.
func (l *leftovers) start(ctx context.Context, runner *remote.Runner, command remote.Command) (*remote.Process, error) {
	l.mu.Lock()
	paths := l.paths
	l.paths = nil
	l.mu.Unlock()
	var removal strings.Builder
	for _, path := range paths {
		removal.WriteString("rm -rf -- " + remote.Quote(path) + " 2>/dev/null;")
	}
	command.Line = removal.String() + command.Line
	process, err := runner.Start(ctx, command)
	if err != nil {
		l.add(paths, "")
	}
	return process, err
}

// clear removes the leftovers now, if the server can be reached.
func (l *leftovers) clear(ctx context.Context, config Config) {
	command := remote.Command{
		Line: ":", Dir: "/", Kind: remote.OwnScript, Sudo: config.Sudo, Purpose: "remove staged files",
	}
	if process, err := l.start(ctx, config.Runner, command); err == nil {
		_, _ = process.Wait() // the failure that left them is the one to report
	}
}
