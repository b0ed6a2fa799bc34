package mask

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/mask/internal/keylines"
	"github.com/hostlink-sdk/hostlink/mask/internal/needle"
)

// A Masker replaces a fixed set of secrets. It is immutable and safe for
// concurrent use. The zero Masker replaces nothing.
type Masker struct {
	needles      *needle.Set // nil if there is nothing to find
	placeholders []string    // by needle ID
}

// A Span is a run of bytes that a [Masker] replaces.
type Span struct {
	// Start and End are offsets, as in data[Start:End].
	Start, End int
	// Placeholder stands in for those bytes. Secrets that overlap make one span,
	// named after the one that starts first.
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
		id := slices.Index(m.placeholders, secret.String())
		if id < 0 {
			id = len(m.placeholders)
			m.placeholders = append(m.placeholders, secret.String())
		}
		for _, n := range needlesOf(secret.Reveal()) {
			if maskable(n.Text) && !seen[n.Text] {
				n.ID, seen[n.Text] = id, true
				needles = append(needles, n)
			}
		}
	}
	if len(needles) > 0 {
		m.needles = needle.NewSet(needles)
	}
	return m
}

// needlesOf returns the texts that give value away.
func needlesOf(value string) []needle.Needle {
	var needles []needle.Needle
	keys := keylines.Parse(value)
	for _, key := range keys {
		for _, line := range slices.Concat(key.Secret, key.Converted) {
			needles = append(needles, needle.Needle{Text: line, Base64: true})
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
	return needles
}

// Find returns the spans that [Masker.Bytes] replaces in data, in order. No two
// overlap.
func (m *Masker) Find(data []byte) []Span {
	if m.needles == nil {
		return nil
	}
	var spans []Span
	var matches []needle.Match
	// A piece at a time, since overlapping matches can far outnumber the spans.
	for from := 0; from < len(data); from += pieceSize {
		matches = m.needles.Find(matches, data[from:], pieceSize)
		for _, match := range matches {
			start, end := from+match.Start, from+match.End
			if last := len(spans) - 1; last >= 0 && start < spans[last].End {
				spans[last].End = max(spans[last].End, end)
			} else {
				spans = append(spans, Span{start, end, m.placeholders[match.ID]})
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
	if m.needles == nil {
		return 0
	}
	return m.needles.Reach()
}

// Placeholders returns every placeholder that m can write.
func (m *Masker) Placeholders() []string { return slices.Clone(m.placeholders) }

// Placeholder returns the earliest of m's placeholders in data, if there is one.
// Data that holds one has probably been masked, and is no fit copy of its source.
func (m *Masker) Placeholder(data []byte) (string, bool) {
	first, firstAt := "", len(data)
	for _, placeholder := range m.placeholders {
		if at := bytes.Index(data, []byte(placeholder)); 0 <= at && at < firstAt {
			first, firstAt = placeholder, at
		}
	}
	return first, first != ""
}

// Format prints m's placeholders, and nothing of its secrets, for every verb.
func (m *Masker) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, "mask.Masker", m.placeholders) }
