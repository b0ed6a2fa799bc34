package shellview

import (
	"bytes"
	"io"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/internal/termtext"
)

// A rendering turns terminal bytes into masked text. Its destinations never
// return an error, so neither do its parts.
type rendering struct {
	text   *termtext.Writer
	masker *mask.Masker
	masked *mask.Writer
	recent []byte // the end of what masked was given
}

func newRendering(masker *mask.Masker, terminal termtext.Terminal, dst io.Writer) *rendering {
	r := &rendering{masker: masker, masked: masker.Writer(dst)}
	r.text = termtext.NewWriter(r, terminal)
	return r
}

func hideWith(masker *mask.Masker) func(line []byte) []termtext.Span {
	return func(line []byte) (spans []termtext.Span) {
		for _, span := range masker.Find(line) {
			spans = append(spans, termtext.Span{Start: span.Start, End: span.End, Label: span.Placeholder})
		}
		return spans
	}
}

// Write takes text from r.text.
func (r *rendering) Write(text []byte) (int, error) {
	r.recent = append(r.recent, text...)
	r.recent = r.recent[max(0, len(r.recent)-2*r.masker.Reach()):]
	return r.masked.Write(text)
}

// preview returns what flush would add, and leaves those lines free to be
// redrawn. A second mask, given the same past, holds back what the first would.
func (r *rendering) preview() []byte {
	_ = r.masked.Flush()
	var text bytes.Buffer
	twin := r.masker.Writer(&text)
	for _, part := range [][]byte{r.recent, r.text.Pending()} {
		text.Reset()
		_, _ = twin.Write(part)
		_ = twin.Flush()
	}
	return text.Bytes()
}

func (r *rendering) flush() { _, _ = r.text.Flush(), r.masked.Flush() }
func (r *rendering) close() { _, _ = r.text.Close(), r.masked.Close() }
