package mask

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/mask/internal/detect"
	"github.com/hostlink-sdk/hostlink/mask/internal/keylines"
	"github.com/hostlink-sdk/hostlink/mask/internal/needle"
)

// A Masker replaces secrets. It is immutable, apart from what its [Finder] learns,
// and safe for concurrent use. The zero Masker replaces nothing.
type Masker struct {
	needles      *needle.Set // nil if there is nothing to find
	placeholders []string    // by needle ID
	pieces       bool
	weak         []weakForm
	finder       *Finder
	source       Source
}

// A Span is a run of bytes that a [Masker] replaces.
type Span struct {
	// Start and End are offsets, as in data[Start:End].
	Start, End int
	// Placeholder stands in for those bytes. Given secrets that overlap make one
	// span, named after the one that starts first.
	Placeholder string
}

// New returns a Masker for those of the secrets that are [Secret.Maskable].
// Of two with the same value, the first gives the name.
func New(secrets ...Secret) *Masker {
	m := new(Masker)
	var needles []needle.Needle
	seen := map[string]bool{}
	for _, secret := range secrets {
		if !secret.Maskable() {
			continue
		}
		id := m.idOf(secret)
		for _, n := range needlesOf(secret.Reveal()) {
			if key := fmt.Sprint(n.Piece, n.Text); maskable(n.Text) && !seen[key] {
				n.ID, seen[key] = id, true
				needles = append(needles, n)
			}
		}
	}
	if len(needles) > 0 {
		m.needles = needle.NewSet(len(needles))
	}
	for _, n := range needles {
		m.needles.Add(n)
	}
	return m
}

func (m *Masker) idOf(secret Secret) int {
	if !slices.Contains(m.placeholders, secret.String()) {
		m.placeholders = append(m.placeholders, secret.String())
	}
	return slices.Index(m.placeholders, secret.String())
}

// WithPieces returns a masker for what programs print, where cut, head, tail or the
// edge of a screen may leave only the start or the end of a secret. It matches more
// than half of one, eight characters at least, and replaces all from there to the
// edge of the line. That takes text which is no secret, so it is not for a file's content.
func (m *Masker) WithPieces() *Masker {
	with := *m
	with.pieces = true
	return &with
}

// needlesOf returns the texts that give value away.
func needlesOf(value string) []needle.Needle {
	var needles []needle.Needle
	keys := keylines.Parse(value)
	for _, key := range keys {
		for _, line := range slices.Concat(key.Secret, key.Converted) {
			needles = append(needles, needle.Needle{Text: line, Base64: true})
		}
		for _, private := range key.Converted { // a line as saved may be half public
			needles = append(needles, needle.Needle{Text: private, Base64: true}.Pieces()...)
		}
		for _, number := range key.Numbers {
			needles = append(needles, needle.Needle{Text: string(number), Binary: true})
		}
		needles = append(needles, needle.Needle{Text: key.Body, Base64: true, Outline: true})
	}
	// A value is no less secret once it has been saved with other line ends, or
	// without its byte order mark.
	if trimmed := strings.Trim(value, "\r\n\ufeff"); maskable(trimmed) {
		value = trimmed
	}
	unix := strings.ReplaceAll(value, "\r\n", "\n")
	for _, text := range []string{value, unix, strings.ReplaceAll(unix, "\n", "\r\n")} {
		needles = append(needles, needle.Needle{Text: text, Outline: len(keys) > 0})
	}
	if len(keys) == 0 {
		needles = append(needles, needle.Needle{Text: unix}.Pieces()...)
	}
	return needles
}

// Find returns the spans that [Masker.Bytes] replaces in data, in order. No two
// overlap.
func (m *Masker) Find(data []byte) []Span { return m.FindBefore(data, len(data)) }

// FindBefore is [Masker.Find] for the secrets that start before data[limit]. Use it on
// a part of a text, with [Masker.Reach] more bytes after the limit, so that a [Finder]
// takes no value that the part's end has cut for a whole one.
func (m *Masker) FindBefore(data []byte, limit int) []Span {
	if m.Reach() == 0 {
		return nil
	}
	var spans []Span
	s := search{masker: m}
	// A window at a time, since overlapping matches can far outnumber the spans.
	for from := 0; from < min(limit, len(data)); from += windowSize {
		offset := max(0, from-m.context())
		window := data[offset:min(len(data), from+windowSize+m.Reach())]
		for _, match := range s.window(window, from-offset, min(limit, from+windowSize)-offset) {
			if span, fresh := s.take(data, offset, match); fresh {
				spans = append(spans, span)
			} else {
				spans[len(spans)-1].End = s.done
			}
		}
	}
	return spans
}

// Bytes returns data with its secrets replaced. It never changes data, and
// returns that very slice if there is no secret in it.
func (m *Masker) Bytes(data []byte) []byte {
	spans := m.Find(data)
	if len(spans) == 0 {
		return data
	}
	return replace(data, spans)
}

// String returns text with its secrets replaced.
func (m *Masker) String(text string) string {
	spans := m.Find([]byte(text))
	if len(spans) == 0 {
		return text
	}
	return string(replace([]byte(text), spans))
}

func replace(data []byte, spans []Span) []byte {
	size := len(data)
	for _, span := range spans {
		size += len(span.Placeholder) - (span.End - span.Start)
	}
	out, from := make([]byte, 0, size), 0
	for _, span := range spans {
		out = append(append(out, data[from:span.Start]...), span.Placeholder...)
		from = span.End
	}
	return append(out, data[from:]...)
}

// Reach returns the most bytes that one secret can take, in any form that is
// found. Given that much more data on each side of a window, [Masker.Find] covers
// the same bytes of the window as it would given the whole.
func (m *Masker) Reach() int {
	reach := 0
	if m.needles != nil {
		if reach = m.needles.Reach(); m.pieces {
			reach += needle.MaxEdge
		}
	}
	if m.readsContext() {
		reach = max(reach, detect.Reach+detect.Context)
	}
	return reach
}

// Placeholders returns the placeholders of the secrets that m was given.
func (m *Masker) Placeholders() []string { return slices.Clone(m.placeholders) }

// Placeholder returns the earliest of m's placeholders in data, if there is one.
// With a [Finder], that of any Finder counts. Data that holds one has
// probably been masked, and is no fit copy of its source.
func (m *Masker) Placeholder(data []byte) (string, bool) {
	for ; ; data = data[1:] {
		at := bytes.Index(data, []byte(placeholderStart))
		if at < 0 {
			return "", false
		}
		data = data[at:]
		for _, placeholder := range m.placeholders {
			if bytes.HasPrefix(data, []byte(placeholder)) {
				return placeholder, true
			}
		}
		if m.finder != nil {
			if at := foundPlaceholder.FindIndex(data[:min(len(data), maxFoundPlaceholder)]); at != nil && at[0] == 0 {
				return string(data[:at[1]]), true
			}
		}
	}
}

// Format prints m's placeholders, and nothing of its secrets, for every verb.
func (m *Masker) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, "mask.Masker", m.placeholders) }
