package remote

import (
	"bytes"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxLecture is more than sudo says before its prompt.
	maxLecture = 16 << 10
	// maxUnderWay is more than the server's pipes and a channel's window hold.
	maxUnderWay = 4 << 20
)

// An output is one command's part of a stream, whose lock guards it: all that
// follows the start mark.
type output struct {
	process *Process
	stream  *stream
	dst     io.Writer // nil discards
	muted   atomic.Bool

	open  bool // the text is the command's
	gated bool // the command is a sudo that has started and may yet ask
	// promptLineOpen says that sudo-rs has asked, which ends its prompt's line once it has the password.
	promptLineOpen bool

	reported chan struct{} // closed at the end mark, or with ended
	marked   bool          // it was the end mark; read after reported
	status   int

	ended   chan struct{} // closed once no more text can come
	writing atomic.Bool
	late    atomic.Int64 // the bytes since the end mark
}

func (o *output) write(text []byte) {
	if o.promptLineOpen && len(text) > 0 {
		text, o.promptLineOpen = bytes.TrimPrefix(text, []byte("\n")), false
	}
	if o.dst == nil || len(text) == 0 || closed(o.ended) || o.muted.Load() {
		return
	}
	if o.marked {
		o.late.Add(int64(len(text)))
	}
	o.writing.Store(true)
	defer o.writing.Store(false)
	if _, err := o.dst.Write(text); err != nil {
		o.dst = nil
		o.process.fail(err)
	}
}

// behind reports whether it may be the caller's writer that keeps the end from being read.
func (o *output) behind() bool { return o.writing.Load() && o.late.Load() < maxUnderWay }

func (o *output) mark(kind byte, value int) {
	p, begun := o.process, o.open || o.gated
	switch {
	case kind == markReturned:
		o.end()
		p.noteReturn(value)
	case kind == markStart && !begun:
		o.gated = p.sudo.asksLate() && o.stream == p.shell.stderr
		o.open = !o.gated
		o.stream.prelude = nil
		p.noteStart(value)
	case !begun:
		p.note(kind, value)
	case kind == markEnd && !closed(o.reported):
		o.ungate()
		o.marked, o.status = true, value
		if close(o.reported); p.command.isOwn() {
			o.end()
		}
	case kind == markDrained:
		o.end()
	case kind == markHolding:
		p.marks.add(kind)
	}
}

func (o *output) prompted(bySudoRS bool) {
	if !o.gated {
		o.process.note(markPrompt, 0)
		return
	}
	o.stream.prelude = nil
	o.ungate()
	o.promptLineOpen = bySudoRS
	close(o.process.latePrompt)
}

// ungate takes what was held back for the command's own.
func (o *output) ungate() {
	if o.gated {
		o.gated, o.open = false, true
		o.write(o.stream.prelude)
		o.stream.prelude = nil
	}
}

func (o *output) end() {
	o.ungate()
	for _, signal := range []chan struct{}{o.reported, o.ended} {
		if !closed(signal) {
			close(signal)
		}
	}
}

// mute ends the writes to dst. It waits for one that is under way, but only up to
// limit, since the caller may have stopped reading.
func (o *output) mute(limit time.Duration) {
	o.muted.Store(true)
	if closed(o.ended) {
		return
	}
	select {
	case o.stream.mu <- struct{}{}:
		o.stream.mu.Unlock()
	case <-time.After(limit):
	}
}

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
