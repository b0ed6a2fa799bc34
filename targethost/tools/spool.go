package tools

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/internal/termtext"
)

// The masker holds back the end of a stream until it is flushed. For a job that has left its
// call, that happens after a pause, or at the end of a line if the job never pauses.
// It never happens when the agent reads, which could be in the middle of a secret.
const (
	pause    = 50 * time.Millisecond
	maxStale = 500 * time.Millisecond
)

// A spool keeps one stream of a command, masked: in memory while it fits in a
// result, and from then on in a file.
type spool struct {
	store   *outputs
	secrets *mask.Masker
	size    atomic.Int64
	shadow  *spool // unless nil, takes the same stream through a masker of its own
	onlyEnd bool   // it is a shadow, and keeps only what the log will

	mu        sync.Mutex
	masker    *mask.Writer // nil once closed
	timer     *time.Timer  // nil unless it is read while it is written
	atLineEnd bool         // of what was last written
	unsafe    int          // how many more masked bytes may hold the rest of a secret that a gap has cut
	written   time.Time
	flushed   time.Time
	memory    []byte
	file      *os.File      // takes the place of memory
	changed   chan struct{} // closed at the next growth; nil if nobody waits
	gone      bool
}

func newSpool(store *outputs, masker *mask.Masker) *spool {
	s := &spool{store: store, secrets: masker}
	s.masker = masker.Writer((*spoolSink)(s))
	return s
}

// shadowWith has the log's end of the stream masked by masker. It comes before the first write.
func (s *spool) shadowWith(masker *mask.Masker) {
	s.shadow = newSpool(s.store, masker)
	s.shadow.onlyEnd = true
}

// last returns up to limit bytes of the end for the log, and how many come before them.
func (s *spool) last(limit int64) (end []byte, before int64) {
	if s.shadow != nil {
		return s.shadow.last(limit)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := s.len()
	if s.onlyEnd {
		kept = int64(len(s.memory))
	}
	end, err := s.read(max(0, kept-limit), kept)
	if err != nil { // it has given way to newer output
		return nil, s.len()
	}
	return end, s.len() - int64(len(end))
}

// Write takes the command's bytes as they are.
func (s *spool) Write(p []byte) (int, error) {
	s.store.makeRoom(int64(len(p))) // before the lock: it takes those of other spools
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.masker == nil {
		return 0, os.ErrClosed
	}
	if s.shadow != nil {
		_, _ = s.shadow.masker.Write(p) // to memory, and open for as long as s is
	}
	n, err := s.masker.Write(p)
	s.written, s.atLineEnd = time.Now(), bytes.HasSuffix(p, []byte("\n"))
	if s.timer == nil || err != nil {
		return n, err
	}
	s.timer.Reset(pause)
	if s.atLineEnd && s.written.Sub(s.flushed) > maxStale {
		s.flushed, err = s.written, s.masker.Flush()
	}
	return n, err
}

// goLive says that the spool is read while it is written, from now on.
func (s *spool) goLive() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.masker == nil {
		return
	}
	s.timer, s.flushed = time.AfterFunc(pause, s.paused), time.Now()
	if s.atLineEnd || time.Since(s.written) >= pause {
		_ = s.masker.Flush() // the masker keeps its failure for end
	}
}

// flush says that the stream has paused.
func (s *spool) flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.masker != nil {
		_ = s.masker.Flush() // the masker keeps its failure for end
	}
}

// skip marks a gap in the stream. Either edge may lie inside a secret, so what could be one's start is left
// out as at a pause, and as much behind the gap as a secret can reach.
func (s *spool) skip(size int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.masker == nil {
		return nil
	}
	if err := s.masker.Flush(); err != nil {
		return err
	}
	if s.shadow != nil {
		_ = s.shadow.skip(size) // to memory
	}
	s.unsafe = 0
	_, err := fmt.Fprintf((*spoolSink)(s), "\n[about %d bytes are no longer on the server]\n", size)
	s.masker, s.unsafe = s.secrets.Writer((*spoolSink)(s)), s.secrets.Reach()
	return err
}

func (s *spool) paused() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.masker != nil && time.Since(s.written) >= pause { // a write may have got in first
		s.flushed = time.Now()
		_ = s.masker.Flush() // the masker keeps its failure for end
	}
}

// end closes the stream, and reports whether any of it was lost. One that is not
// whole may have been cut inside a secret, so it ends as at a pause.
func (s *spool) end(whole bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.masker == nil { // it was discarded
		return nil
	}
	if s.timer != nil {
		s.timer.Stop()
	}
	if s.shadow != nil {
		_ = s.shadow.end(whole) // to memory
	}
	last := s.masker.Flush
	if whole {
		last = s.masker.Close
	}
	s.masker = nil
	return last()
}

// A spoolSink is the side of a spool behind the masker. Its lock is held.
type spoolSink spool

func (s *spoolSink) Write(p []byte) (int, error) {
	safe := p[min(s.unsafe, len(p)):]
	s.unsafe -= len(p) - len(safe)
	if err := s.keep(safe); err != nil {
		return 0, err
	}
	s.size.Add(int64(len(safe)))
	if s.changed != nil && len(safe) > 0 {
		close(s.changed)
		s.changed = nil
	}
	return len(p), nil
}

func (s *spoolSink) keep(p []byte) (err error) {
	if s.onlyEnd {
		s.memory = append(s.memory[max(0, len(s.memory)-maxKeptOutput):], p[max(0, len(p)-maxKeptOutput):]...)
		return nil
	}
	if s.file == nil && len(s.memory)+len(p) <= maxText {
		s.memory = append(s.memory, p...)
		return nil
	}
	if s.store.onDisk.Load() > s.store.maxOnDisk {
		return outputLimit
	}
	if s.file == nil {
		file, err := s.store.create()
		if err != nil {
			return err
		}
		if _, err := file.Write(s.memory); err != nil {
			_ = file.Close() // the first failure is the one to report
			return err
		}
		s.store.onDisk.Add(int64(len(s.memory)))
		s.file, s.memory = file, nil
	}
	if _, err = s.file.Write(p); err == nil {
		s.store.onDisk.Add(int64(len(p)))
	}
	return err
}

func (s *spool) len() int64 { return s.size.Load() }

// closed reports whether the stream has all that it will ever have.
func (s *spool) closed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.masker == nil
}

// grown returns a channel that is closed when the spool next grows.
func (s *spool) grown() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	return s.changed
}

// page returns about limit bytes from offset on, and the offset after them. Both
// ends move back to the start of a character, but a page is not empty for that.
// A character that is still arriving is left for later.
func (s *spool) page(offset, limit int64) (text masked, next int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	size := s.len()
	from, to := max(0, offset-utf8.UTFMax), min(size, offset+limit+utf8.UTFMax)
	window, err := s.read(from, to)
	if err != nil {
		return "", 0, err
	}
	if s.masker == nil {
		window = append(window, 0) // nothing more will complete a character
	}
	start, end := termtext.CharStart(window, int(offset-from)), termtext.CharStart(window, int(min(offset+limit, size)-from))
	if end == start && offset < size && utf8.FullRune(window[start:]) {
		_, width := utf8.DecodeRune(window[start:])
		end += width
	}
	return masked(window[start:end]), from + int64(end), nil
}

func (s *spool) read(from, to int64) ([]byte, error) {
	if s.gone {
		return nil, errOutputDropped()
	}
	if s.file == nil {
		return slices.Clip(s.memory[from:to]), nil
	}
	window := make([]byte, to-from, to-from+1)
	_, err := s.file.ReadAt(window, from)
	return window, err
}

// discard closes the spool, and frees it.
func (s *spool) discard() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted
		s.store.onDisk.Add(-s.len())
	}
	s.masker, s.file, s.memory, s.gone = nil, nil, nil, true
}
