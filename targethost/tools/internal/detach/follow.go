package detach

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost"
)

// A Sink takes one stream of a job.
type Sink interface {
	io.Writer
	// Skip says that the next size bytes are no longer on the server. What follows starts anywhere in a line.
	Skip(size int64) error
}

// A Follower copies a job's output to two sinks, each byte once, however many of its calls are under way and
// whichever of them fail.
type Follower struct {
	on targethost.Machine
	id ID

	mu      sync.Mutex
	streams map[string]*stream
}

type stream struct {
	sink Sink
	next int64 // the offset of the first byte that the sink has not had
}

// NewFollower returns a follower of the job id. It sends nothing.
func NewFollower(on targethost.Machine, id ID, stdout, stderr Sink) *Follower {
	return &Follower{on: on, id: id, streams: map[string]*stream{"stdout": {sink: stdout}, "stderr": {sink: stderr}}}
}

// A Mode says what [Follower.Follow] does.
type Mode string

// The modes.
const (
	Once Mode = "once" // copy what is there
	Wait Mode = "wait" // go on until the job has ended
	Stop Mode = "stop" // end the job and all that it started, with TERM and then KILL
)

// Follow copies the output that the sinks have not had. Each time that they have all there is, it tells
// caughtUp the job's state.
func (f *Follower) Follow(ctx context.Context, mode Mode, caughtUp func(State)) error {
	f.mu.Lock()
	variables := numbers{
		"origin": origin, "not_found": statusNotFound,
		"stdout_next": f.streams["stdout"].next, "stderr_next": f.streams["stderr"].next,
	}
	f.mu.Unlock()
	command := f.id.command("mode="+string(mode), variables.assign()+commonScript+sessionScript+followScript)
	frames, stdout := io.Pipe()
	command.Stdout = stdout

	var reader sync.WaitGroup
	var unread error
	reader.Go(func() {
		unread = f.readFrames(bufio.NewReader(frames), caughtUp)
		frames.CloseWithError(unread)
	})
	status, err := f.on.Run(ctx, command)
	stdout.CloseWithError(err)
	reader.Wait()
	switch {
	case unread != nil:
		return unread
	case err != nil:
		return err
	case status == statusNotFound:
		return fault.NotFound.Errorf("this account has no job %s on this host; old ones are cleared", f.id).
			Next("Check the host, or list its jobs with host_list and facts")
	case status != 0:
		return fault.Failed.Errorf("the job's folder on the server could not be used").
			Next("Check that its disk is writable")
	}
	return nil
}

// readFrames reads what scripts/follow.sh prints.
func (f *Follower) readFrames(frames *bufio.Reader, caughtUp func(State)) error {
	for {
		line, err := frames.ReadSlice('\n')
		if errors.Is(err, io.EOF) && len(line) == 0 {
			return nil
		} else if err != nil {
			return err
		}
		switch words := strings.Fields(string(line)); {
		case len(words) >= 2 && words[0] == "state":
			state, err := parseState(words[1:])
			if err != nil {
				return err
			}
			caughtUp(state)
		case len(words) == 3 && f.streams[words[0]] != nil:
			offset, offsetErr := strconv.ParseInt(words[1], 10, 64)
			size, sizeErr := strconv.ParseInt(words[2], 10, 64)
			if offsetErr != nil || sizeErr != nil || offset < 0 || size > math.MaxInt64-offset {
				return errGarbled
			}
			if _, err := io.CopyN(&frame{f, f.streams[words[0]], offset}, frames, size); err != nil {
				return err
			}
		default:
			return errGarbled
		}
	}
}

// A frame writes the bytes of a stream from an offset on.
type frame struct {
	follower *Follower
	stream   *stream
	offset   int64
}

func (f *frame) Write(p []byte) (int, error) {
	f.follower.mu.Lock()
	defer f.follower.mu.Unlock()
	s := f.stream
	if f.offset > s.next {
		if err := s.sink.Skip(f.offset - s.next); err != nil {
			return 0, err
		}
		s.next = f.offset
	}
	if known := s.next - f.offset; known < int64(len(p)) {
		if _, err := s.sink.Write(p[known:]); err != nil {
			return 0, err
		}
		s.next = f.offset + int64(len(p))
	}
	f.offset += int64(len(p))
	return len(p), nil
}
