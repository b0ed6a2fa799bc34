package filesys

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

const (
	// stallLimit is how long an operation may go without progress. A live link
	// says nothing of the disk behind it, which may hang for ever. The limit is
	// longer than the link's own, whose errors say more.
	stallLimit = 6 * time.Minute
	// stride is how much content counts as progress, so that a trickle does not.
	stride = 32 << 10
	// grace is how long a cancelled change has to clear its staged content away.
	grace = 3 * time.Second
)

var errStalled = errors.New("stalled")

// A watch ends an operation that has stalled. It travels in the context.
type watch struct {
	mu    sync.Mutex
	timer *time.Timer
	due   time.Time
	moved int // since it was last set
}

type watchKey struct{}

// watched runs work under stallLimit.
func watched(ctx context.Context, work func(context.Context) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	w := &watch{timer: time.AfterFunc(stallLimit, func() { stop(errStalled) }), due: time.Now().Add(stallLimit)}
	defer w.timer.Stop()
	err := work(context.WithValue(ctx, watchKey{}, w))
	if err == nil || !errors.Is(context.Cause(ctx), errStalled) {
		return err
	}
	var left string
	if _, staged := errors.AsType[aftermath](err); staged {
		left = " (" + fault.From(err).Message() + ")"
	}
	return fault.Failed.Errorf("the call was given up after %s without progress%s", stallLimit, left).
		Next("Check its effect and the machine's disk; do slow work with a command")
}

func withWatch(ctx context.Context, do func(*watch)) {
	if w, ok := ctx.Value(watchKey{}).(*watch); ok {
		w.mu.Lock()
		defer w.mu.Unlock()
		do(w)
	}
}

func (w *watch) set(left time.Duration) {
	w.due = time.Now().Add(left)
	w.timer.Reset(left)
}

// Advance reports a step of progress. The next may take extra longer than usual.
func Advance(ctx context.Context, extra time.Duration) {
	withWatch(ctx, func(w *watch) { w.set(stallLimit + extra) })
}

// Moving returns a writer to dst whose content counts as progress, and which
// fails once ctx has ended.
func Moving(ctx context.Context, dst io.Writer) io.Writer {
	return WriterFunc(func(p []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		n, err := dst.Write(p)
		withWatch(ctx, func(w *watch) {
			if w.moved += n; w.moved >= stride {
				w.moved = 0
				w.set(stallLimit)
			}
		})
		return n, err
	})
}

// offTheClock wraps the Read or Write of a caller, who may take any time.
func offTheClock(ctx context.Context, call func([]byte) (int, error)) func([]byte) (int, error) {
	return func(p []byte) (int, error) {
		var left time.Duration
		withWatch(ctx, func(w *watch) {
			w.timer.Stop()
			left = time.Until(w.due)
		})
		defer withWatch(ctx, func(w *watch) { w.set(left) })
		return call(p)
	}
}

// Lingering returns a context that ends a little after ctx, or at stop.
func Lingering(ctx context.Context) (_ context.Context, stop func()) {
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	unhook := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(grace):
			cancel()
		case <-late.Done():
		}
	})
	return late, func() { unhook(); cancel() }
}
