package mask

import (
	"fmt"
	"io"
	"io/fs"
)

// A Writer masks a stream. However the stream is cut into writes, the output is
// what [Masker.Bytes] gives for the whole.
//
// It keeps back the last bytes written, up to twice [Masker.Reach] and whatever
// they are, until [Writer.Flush] or [Writer.Close]. It is not safe for concurrent
// use. After an error from its destination, every call returns that error.
type Writer struct {
	search
	dst io.Writer
	// tail is the end of the stream. A secret may yet turn out to start from
	// tail[from] on, and what is before that is its context.
	tail  []byte
	from  int
	count int
	err   error
}

// Writer returns a writer that masks what it is given and passes it to dst.
func (m *Masker) Writer(dst io.Writer) *Writer { return &Writer{search: search{masker: m}, dst: dst} }

// Write takes the next bytes of the stream.
func (w *Writer) Write(data []byte) (int, error) {
	if w.masker.Reach() == 0 {
		w.pass(data)
	} else {
		w.buffer(data)
	}
	if w.err != nil {
		return 0, w.err
	}
	return len(data), nil
}

func (w *Writer) buffer(data []byte) {
	reach := w.masker.Reach()
	for len(data) > 0 && w.err == nil {
		size := min(len(data), windowSize)
		w.tail, data = append(w.tail, data[:size]...), data[size:]
		if decided := len(w.tail) - reach; decided-w.from >= reach {
			w.release(decided, decided)
			w.forget(decided)
		}
	}
}

// Flush says that the stream has paused, as at a prompt, and passes on what was
// kept back.
//
// If the stream ends in the first five characters of a secret or fewer, they go
// out like any other text, since holding them would confirm them one by one. The
// rest is replaced when it comes. From six characters on, the tail waits until the
// secret is complete or white space shows that it is not the secret. It waits
// whether or not the later characters are right, so that they too stay unconfirmed.
// With weak secrets or a [Finder], so does an unfinished value where a secret would stand.
func (w *Writer) Flush() error {
	if w.err != nil || w.done == len(w.tail) {
		return w.err
	}
	open, complete := w.masker.open(w.tail)
	w.release(open, complete)
	w.forget(max(w.from, min(open, len(w.tail)-w.masker.Reach())))
	return w.err
}

// Close ends the stream and passes on all that is left. It does not close the
// destination. Later writes fail with [fs.ErrClosed].
func (w *Writer) Close() error {
	if w.closed() {
		return nil
	}
	if w.err == nil && len(w.tail) > 0 {
		w.release(len(w.tail), len(w.tail))
	}
	clear(w.tail)
	w.tail, w.from, w.done = nil, 0, 0
	if w.err != nil {
		return w.err
	}
	w.err, w.dst = fs.ErrClosed, nil
	return nil
}

func (w *Writer) closed() bool { return w.dst == nil }

// Count returns the number of placeholders written so far.
func (w *Writer) Count() int { return w.count }

// Format prints nothing of what w holds, for every verb.
func (w *Writer) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "mask.Writer") }

// release passes on the text before tail[textEnd], and replaces the secrets that
// start before tail[startLimit].
func (w *Writer) release(textEnd, startLimit int) {
	for _, match := range w.window(w.tail, w.from, startLimit) {
		w.passText(match.Start)
		if span, fresh := w.take(w.tail, 0, match); fresh {
			w.pass([]byte(span.Placeholder))
			w.count++
		}
	}
	w.passText(textEnd)
}

func (w *Writer) passText(end int) {
	if end > w.done {
		w.pass(w.tail[w.done:end])
		w.done, w.absorbing = end, false
	}
}

func (w *Writer) pass(data []byte) {
	if w.err != nil {
		return
	}
	var written int
	if written, w.err = w.dst.Write(data); w.err == nil && written < len(data) {
		w.err = io.ErrShortWrite
	}
}

// forget drops the tail before from, which is done, but for the context.
func (w *Writer) forget(from int) {
	size := max(0, from-w.masker.context())
	w.from = from - size
	w.tail = w.tail[:copy(w.tail, w.tail[size:])]
	w.done -= size
}
