package remote

import (
	"bytes"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/ssh/readbuf"
)

const (
	maxPrelude = 2 * maxExecLineOpenSSH // a refusal by sudo quotes the wrapper
	settleTime = 25 * time.Millisecond
)

// A stream carries one of a command's outputs from the channel to its writer.
// Only what stands between the start mark and the end mark is the command's.
type stream struct {
	process *Process
	dst     io.Writer // nil discards
	muted   atomic.Bool

	mu      lock
	split   splitter
	chunks  int
	open    bool   // the start mark has passed
	prelude []byte // the end of what came before it: greetings, sudo's complaints
	cut     int    // how much of its beginning prelude has lost

	ended  chan struct{} // at the end mark, or at the end of the stream
	marked bool          // it was the end mark; read after ended
	status int
}

func newStream(p *Process, dst io.Writer) *stream {
	s := &stream{process: p, dst: dst, open: p.script == nil, mu: make(lock, 1), ended: make(chan struct{})}
	s.split = splitter{onText: s.text, onMark: s.mark}
	if p.script != nil {
		s.split.prefix = markPrefix(p.script.tag)
	}
	return s
}

// pump reads src to its end, also past the end mark, so that no child that is
// still writing blocks.
func (s *stream) pump(src io.Reader) {
	buffer := readbuf.First()
	for {
		n, err := src.Read(buffer)
		s.mu.Lock()
		s.chunks++
		s.split.write(buffer[:n])
		if err != nil {
			s.split.release()
			s.end()
			s.mu.Unlock()
			return
		}
		if seen := s.chunks; len(s.split.held) > 0 {
			go s.settle(seen)
		}
		s.mu.Unlock()
		buffer = readbuf.Next(buffer, n)
	}
}

// settle lets out a tail that only looked like the start of a mark, or a binary
// dialogue would wait for its last byte forever. A mark is written in one piece,
// so the rest of a real one arrives before the server has answered two pings.
func (s *stream) settle(seen int) {
	for range 2 {
		time.Sleep(settleTime)
		if !s.quietSince(seen, func() {}) || !s.process.channel.Ping() {
			return
		}
	}
	time.Sleep(settleTime)
	s.quietSince(seen, s.split.release)
}

// quietSince calls then, under the lock, if no chunk has come since that count.
func (s *stream) quietSince(seen int, then func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.chunks == seen {
		then()
	}
	return s.chunks == seen
}

func (s *stream) text(text []byte) {
	switch {
	case !s.open:
		s.addPrelude(text)
	case s.dst != nil && len(text) > 0 && !closed(s.ended) && !s.muted.Load():
		if _, err := s.dst.Write(text); err != nil {
			s.dst = nil
			s.process.fail(err)
		}
	}
}

// mute ends the writes to dst. It waits for one that is under way, but only up to
// limit, since the caller may have stopped reading.
func (s *stream) mute(limit time.Duration) {
	s.muted.Store(true)
	if closed(s.ended) {
		return
	}
	select {
	case s.mu <- struct{}{}:
		s.mu.Unlock()
	case <-time.After(limit):
	}
}

// addPrelude is the one place that looks for sudo's prompt, so a command that has
// started cannot pass for sudo.
func (s *stream) addPrelude(text []byte) {
	s.prelude = append(s.prelude, text...)
	prompt := []byte(s.process.script.tag + promptSuffix)
	for {
		_, after, found := bytes.Cut(s.prelude, prompt)
		if !found {
			break
		}
		s.prelude = after
		s.process.note(markPrompt, 0)
	}
	if over := len(s.prelude) - maxPrelude; over > 0 {
		s.prelude, s.cut = s.prelude[over:], s.cut+over
	}
	if s.cut+len(s.prelude) > MaxGreeting {
		s.process.note(markFlood, 0)
	}
}

// said returns the whole lines of the prelude: masking would not know a part of a secret.
func (s *stream) said() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	lines := s.prelude
	if s.cut > 0 {
		_, lines, _ = bytes.Cut(lines, []byte("\n"))
	}
	return string(lines)
}

func (s *stream) mark(kind byte, value int) {
	switch {
	case kind == markStart && !s.open:
		s.open = true
		s.process.noteStart(value)
	case kind == markEnd && s.open && !closed(s.ended):
		s.marked, s.status = true, value
		s.end()
	case kind == markLoaded, kind == markNoFolder && !s.open:
		s.process.note(kind, value)
	}
}

func (s *stream) end() {
	if !closed(s.ended) {
		close(s.ended)
	}
}

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// A lock is a mutex that a select can wait for.
type lock chan struct{}

func (l lock) Lock()   { l <- struct{}{} }
func (l lock) Unlock() { <-l }

// lockedWriter lets both streams share one writer.
type lockedWriter struct {
	mu  sync.Mutex
	dst io.Writer
}

func (w *lockedWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.dst.Write(p)
}
