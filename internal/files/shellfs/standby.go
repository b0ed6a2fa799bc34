package shellfs

import (
	"sync"
	"time"
)

// standbyLimit is how long a waiting shell stays: longer than an agent thinks
// between two steps of one job.
const standbyLimit = 2 * time.Minute

// A standby is a write script started ahead of need. OpenSSH takes input only a
// round trip after a command starts, and content must stay out of command lines.
type standby struct {
	mu     sync.Mutex
	call   *call
	gone   chan struct{} // closed when call is taken
	closed bool
	tasks  sync.WaitGroup
}

func (s *standby) take() *call { return s.takeIf(func(*call) bool { return true }) }

func (s *standby) takeIf(wanted func(*call) bool) *call {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.call
	if c == nil || !wanted(c) {
		return nil
	}
	s.call = nil
	close(s.gone)
	return c
}

// keep starts a script, and ends it if no one takes it or its channel is needed.
func (s *standby) keep(start func() *call, crowded <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-crowded:
		return
	default:
	}
	if s.call != nil || s.closed {
		return
	}
	c, gone := start(), make(chan struct{})
	s.call, s.gone = c, gone
	s.tasks.Go(func() {
		select {
		case <-gone:
			return
		case <-c.done:
		case <-crowded:
		case <-time.After(standbyLimit):
		}
		if s.takeIf(func(held *call) bool { return held == c }) != nil {
			c.closeInput()
		}
	})
}

// Close ends the waiting shell, if there is one.
func (b *Backend) Close() {
	b.standby.mu.Lock()
	b.standby.closed = true
	b.standby.mu.Unlock()
	if c := b.standby.take(); c != nil {
		c.closeInput()
		select { // left running, it would take a command to stop it
		case <-c.done:
		case <-time.After(time.Second):
		}
	}
	b.standby.tasks.Wait()
}
