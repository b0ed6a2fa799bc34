package remote

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// shellLife is longer than a model thinks between two steps of one job.
	shellLife = 2 * time.Minute
	// parentLife is the longest that sudoers' usual timeouts keep a timestamp.
	parentLife = 15 * time.Minute
	// refillPause keeps the start of the next shell from slowing the last answer. It
	// also lets a caller who makes no pause come first, which pays on a far link: there
	// it is quicker to send a line with a new shell than to wait for one under way.
	refillPause = 2 * time.Millisecond
	// returnLimit is how long sudo may take to end after its command has.
	returnLimit = time.Second
)

// waitingShells are the shells that were started ahead of need, on OpenSSH.
//
// One is fresh while no call has ended since it was started, since any call may
// change the start-up files. A command takes only a fresh one. A script of ours
// takes any, and so finds one ready even right after another call.
type waitingShells struct {
	runner *Runner

	mu             sync.Mutex
	shells         []*waitingShell // the oldest first
	parent         *waitingShell   // the one for which sudo has a timestamp; it takes only sudo's lines
	refilling      *time.Timer
	begun, running int64
	lastEnd        time.Time
	hurried        bool // the last call came without a pause
}

type waitingShell struct {
	*shell
	fresh   bool
	idle    <-chan struct{} // a parent's: closed once its last sudo has ended
	release func()          // ends its wait for expiry
}

func (s *waitingShell) close() {
	s.release()
	_ = s.channel.Close()
}

// callBegins returns the call's serial number.
func (w *waitingShells) callBegins() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.refilling != nil {
		w.refilling.Stop()
	}
	w.hurried = time.Since(w.lastEnd) < refillPause
	w.begun++
	w.running++
	return w.begun
}

// callEnds starts a shell for the next call, unless a later call is about to outdate it.
func (w *waitingShells) callEnds(serial int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.outdate()
	w.lastEnd = time.Now()
	switch w.running--; {
	case serial != w.begun && w.running > 0:
	case w.runner.far() || !w.hurried:
		w.refilling = time.AfterFunc(refillPause, func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.refill()
		})
	default:
		w.refill()
	}
}

// Outdate says that something other than a command, such as a terminal, may have
// changed the account's start-up files.
func (r *Runner) Outdate() {
	r.waiting.mu.Lock()
	defer r.waiting.mu.Unlock()
	r.waiting.outdate()
}

func (w *waitingShells) outdate() {
	for _, s := range w.shells {
		s.fresh = false
	}
}

// refill returns a fresh shell, which it starts if need be, or nil.
func (w *waitingShells) refill() *waitingShell {
	w.prune()
	if n := len(w.shells); n > 0 && w.shells[n-1].fresh {
		return w.shells[n-1]
	}
	if w.runner.ctx.Err() != nil || !w.runner.Proven() || !w.runner.openSSH.Load() {
		return nil
	}
	channel := w.runner.pool.Spare()
	if channel == nil {
		return nil
	}
	for len(w.shells) > 1 {
		w.shells[0].close()
		w.shells = w.shells[1:]
	}
	s := w.hold(w.runner.newShell(channel, false), shellLife)
	s.fresh = true
	s.exec(s.execLine(w.runner.launch(s.shell), nil))
	w.shells = append(w.shells, s)
	return s
}

// hold has s closed after life, or once the server has proved to have few channels.
func (w *waitingShells) hold(s *shell, life time.Duration) *waitingShell {
	held := &waitingShell{shell: s}
	ctx, cancel := context.WithTimeout(w.runner.ctx, life)
	held.release = cancel
	go func() {
		defer cancel()
		select {
		case <-ctx.Done():
		case <-s.channel.Closed():
		case <-w.runner.pool.Crowded():
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		if at := slices.Index(w.shells, held); at >= 0 {
			w.shells = slices.Delete(w.shells, at, at+1)
			held.close()
		} else if w.parent == held {
			w.parent = nil
			held.close()
		}
	}()
	return held
}

func (w *waitingShells) prune() {
	w.shells = slices.DeleteFunc(w.shells, func(s *waitingShell) bool {
		gone := !s.channel.Current()
		if gone {
			s.close()
		}
		return gone
	})
}

// take returns a shell for command, or nil if a new one is as quick.
func (w *waitingShells) take(command Command) *shell {
	far := w.runner.far()
	needsInput := command.hasInput() || len(command.Env) > 0 || command.Sudo
	w.mu.Lock()
	defer w.mu.Unlock()
	w.prune()
	at := slices.IndexFunc(w.shells, func(s *waitingShell) bool {
		return (s.fresh || command.isOwn()) && (closed(s.ready) || !far || needsInput)
	})
	var taken *shell
	if at >= 0 {
		taken = w.shells[at].shell
		w.shells[at].release()
		w.shells = slices.Delete(w.shells, at, at+1)
	}
	if far && command.isOwn() && len(w.shells) == 0 { // as for the write that follows an edit's read
		w.refill()
	}
	return taken
}

// keepParent keeps a shell that has given sudo the password, in place of any other.
func (w *waitingShells) keepParent(s *shell, idle <-chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.parent != nil {
		w.parent.close()
	}
	w.parent = w.hold(s, parentLife)
	w.parent.idle = idle
}

// takeParent returns the shell that sudo has a timestamp for, or nil. For a command
// it must have inherited what a fresh shell does, since sudo passes some of that on.
func (w *waitingShells) takeParent(ctx context.Context, command Command) *shell {
	w.mu.Lock()
	parent, fresh := w.parent, w.parent
	if w.parent = nil; parent != nil && !command.isOwn() {
		fresh = w.refill()
	}
	w.mu.Unlock()
	if parent == nil {
		return nil
	}
	parent.release()
	ctx, cancel := context.WithTimeout(ctx, returnLimit+2*w.runner.pool.RoundTrip())
	defer cancel()
	comes := func(signal <-chan struct{}) bool {
		select {
		case <-signal:
		case <-ctx.Done():
		}
		return closed(signal)
	}
	if fresh != nil && comes(parent.idle) && comes(fresh.ready) && parent.channel.Current() &&
		(command.isOwn() || parent.sameEnvironment(fresh.shell)) {
		return parent.shell
	}
	parent.close()
	return nil
}
