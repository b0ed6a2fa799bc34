package filesys

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files/staging"
)

const (
	// StallLimit is how long an operation may go without progress. A live link
	// says nothing of the disk behind it, which may hang for ever. The limit is
	// longer than the link's own, whose errors say more.
	StallLimit = 6 * time.Minute
	// MinProgress is how much content counts as progress, so that a trickle does not.
	MinProgress = 32 << 10
	// grace is how long a cancelled change has to clear its staged content away.
	grace = 3 * time.Second
)

var errStalled = errors.New("stalled")

// An Operation is one call of a user's, such as a write or the copy of a folder.
// It names the call's staged files, and ends the call if that stalls.
type Operation struct {
	prefix string

	mu       sync.Mutex
	timer    *time.Timer
	deadline time.Time
	moved    int // bytes since the deadline was last put off
}

// Do runs work as an operation whose staged names start with prefix, and cancels
// it after [StallLimit] without progress.
func Do(ctx context.Context, prefix string, work func(context.Context, *Operation) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	op := &Operation{prefix: prefix, deadline: time.Now().Add(StallLimit)}
	op.timer = time.AfterFunc(StallLimit, func() { stop(errStalled) })
	defer op.timer.Stop()
	err := work(ctx, op)
	if err == nil || !errors.Is(context.Cause(ctx), errStalled) {
		return err
	}
	var left string
	if _, staged := errors.AsType[leftStaged](err); staged {
		left = " (" + fault.From(err).Message() + ")"
	}
	return fault.Failed.Errorf("the call was given up after %s without progress%s", StallLimit, left).
		Next("Check its effect and the machine's disk; do slow work with a command")
}

// StagedName returns a new name for staged content, which no one can foresee.
func (op *Operation) StagedName() string { return staging.Name(op.prefix) }

// Advance reports a step of progress. The next may take extra longer than usual.
func (op *Operation) Advance(extra time.Duration) {
	op.mu.Lock()
	defer op.mu.Unlock()
	op.deadline, op.moved = time.Now().Add(StallLimit+extra), 0
	op.timer.Reset(StallLimit + extra)
}

// TimeFor returns what a slow server may need to work through files of that many bytes.
func TimeFor(files int, bytes int64) time.Duration {
	const perFile, bytesPerSecond, most = 100 * time.Millisecond, 8 << 20, 1 << 40
	return time.Duration(files)*perFile + time.Duration(min(bytes, most)/bytesPerSecond)*time.Second
}

// Meter returns a writer to dst whose content counts as progress, and which
// fails once ctx has ended.
func (op *Operation) Meter(ctx context.Context, dst io.Writer) *Meter {
	return &Meter{ctx: ctx, op: op, dst: dst}
}

// A Meter counts the content that passes it.
type Meter struct {
	Bytes int64

	ctx context.Context
	op  *Operation
	dst io.Writer
}

func (m *Meter) Write(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := m.dst.Write(p)
	m.Bytes += int64(n)
	m.op.mu.Lock()
	m.op.moved += n
	enough := m.op.moved >= MinProgress
	m.op.mu.Unlock()
	if enough {
		m.op.Advance(0)
	}
	return n, err
}

// Untimed wraps the Read or Write of a user, who may take any time.
func (op *Operation) Untimed(call func([]byte) (int, error)) func([]byte) (int, error) {
	return func(p []byte) (int, error) {
		op.mu.Lock()
		op.timer.Stop()
		left := time.Until(op.deadline)
		op.mu.Unlock()
		defer func() {
			op.mu.Lock()
			defer op.mu.Unlock()
			op.deadline = time.Now().Add(left)
			op.timer.Reset(left)
		}()
		return call(p)
	}
}

// AfterGrace calls kill a little after ctx ends, unless stop is called first.
func AfterGrace(ctx context.Context, kill func()) (stop func()) {
	stopped := make(chan struct{})
	unhook := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(grace):
			kill()
		case <-stopped:
		}
	})
	return func() { unhook(); close(stopped) }
}
