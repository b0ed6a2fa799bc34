package tools

import (
	"bytes"
	"cmp"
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

// The masker holds back the end of a stream until it is flushed. For a background
// job that happens after a pause, or at the end of a line if the job never pauses.
// It never happens when the agent reads, which could be in the middle of a secret.
const (
	pause    = 50 * time.Millisecond
	maxStale = 500 * time.Millisecond
)

// A spool keeps one stream of a command, masked: in memory while it fits in a
// result, and from then on in a file.
type spool struct {
	store *outputs
	live  bool // it is read while it is written
	size  atomic.Int64

	mu      sync.Mutex
	masker  *mask.Writer // nil once closed
	timer   *time.Timer
	written time.Time
	flushed time.Time
	memory  []byte
	file    *os.File      // takes the place of memory
	changed chan struct{} // closed at the next growth; nil if nobody waits
	gone    bool
}

func newSpool(store *outputs, masker *mask.Masker, live bool) *spool {
	s := &spool{store: store, live: live}
	s.masker = masker.Writer((*spoolSink)(s))
	return s
}

// Write takes the command's bytes as they are.
func (s *spool) Write(p []byte) (int, error) {
	s.store.makeRoom(int64(len(p))) // before the lock: it takes those of other spools
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.masker == nil {
		return 0, os.ErrClosed
	}
	n, err := s.masker.Write(p)
	if !s.live || err != nil {
		return n, err
	}
	s.written = time.Now()
	if s.timer == nil {
		s.timer, s.flushed = time.AfterFunc(pause, s.paused), s.written
	}
	s.timer.Reset(pause)
	if bytes.HasSuffix(p, []byte("\n")) && s.written.Sub(s.flushed) > maxStale {
		s.flushed, err = s.written, s.masker.Flush()
	}
	return n, err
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
	if s.timer != nil {
		s.timer.Stop()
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
	if err := s.keep(p); err != nil {
		return 0, err
	}
	s.size.Add(int64(len(p)))
	if s.changed != nil && len(p) > 0 {
		close(s.changed)
		s.changed = nil
	}
	return len(p), nil
}

func (s *spoolSink) keep(p []byte) (err error) {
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

// grown returns a channel that is closed once the spool holds more than size bytes.
func (s *spool) grown(size int64) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.len() > size {
		already := make(chan struct{})
		close(already)
		return already
	}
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

// ends returns a closed spool whole if it fits in a result, and otherwise its
// start and its end around a line that says how to get the rest.
func (s *spool) ends() (masked, error) {
	const half = (maxText - 128) / 2 // leaves room for that line
	size := s.len()
	if size <= maxText {
		text, _, err := s.page(0, maxText)
		return text, err
	}
	head, next, headErr := s.page(0, half)
	tail, _, tailErr := s.page(size-half, half)
	gap := fmt.Sprintf("\n[%d bytes left out: host_output has them from offset %d]\n", size-next-int64(len(tail)), next)
	return head + masked(gap) + tail, cmp.Or(headErr, tailErr)
}

// discard frees a closed spool.
func (s *spool) discard() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted
		s.store.onDisk.Add(-s.len())
	}
	s.file, s.memory, s.gone = nil, nil, true
}
