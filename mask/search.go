package mask

import (
	"slices"

	"github.com/hostlink-sdk/hostlink/mask/internal/detect"
	"github.com/hostlink-sdk/hostlink/mask/internal/needle"
)

// windowSize is how much data is searched at a time.
const windowSize = 64 << 10

// A search goes through a text or a stream one window after another.
type search struct {
	masker   *Masker
	matches  []needle.Match
	findings []detect.Finding
	// done is how much of the data has been passed on or replaced.
	done int
	// absorbing says that the last thing was a given secret, whose placeholder also
	// stands for whatever overlaps it. A found one's stands for its own bytes alone.
	absorbing bool
}

// window returns, in order, the matches that start in data[from:limit]. What stands
// before from, up to [Masker.context] bytes, shows what is a secret's value.
func (s *search) window(data []byte, from, limit int) []needle.Match {
	m := s.masker
	s.matches = s.matches[:0]
	if m.readsContext() { // first, as the finder learns from it
		s.addValues(data, from, limit)
	}
	s.addNeedles(data, limit)
	s.matches = slices.DeleteFunc(s.matches, func(match needle.Match) bool {
		return match.Start < from || match.ID < 0 && m.exempt(data[match.Start:match.End])
	})
	needle.Sort(s.matches)
	return s.matches
}

func (s *search) addNeedles(data []byte, limit int) {
	m := s.masker
	needles := m.finder.hold(m.needles)
	defer m.finder.release()
	switch {
	case needles != nil && m.pieces:
		s.matches = needles.FindWithPieces(s.matches, data, limit)
	case needles != nil:
		s.matches = needles.Find(s.matches, data, limit)
	}
}

// addValues adds the weak and the found secrets.
func (s *search) addValues(data []byte, from, limit int) {
	m := s.masker
	s.findings = detect.Find(s.findings[:0], data, limit)
	for _, f := range s.findings {
		if f.Start < from || f.Start >= limit {
			continue
		}
		if end, id, ok := m.weakAt(data, f); ok {
			s.matches = append(s.matches, needle.Match{Start: f.Start, End: end, ID: id})
		} else if value := data[f.Start:f.End]; m.finder != nil && f.Likely && !m.exempt(value) {
			s.matches = append(s.matches, needle.Match{Start: f.Start, End: f.End, ID: foundID(f.Kind)})
			if _, given := m.givenIn(value); !given {
				m.finder.learn(value, f.Kind)
			}
		}
	}
}

// take moves past match, which is at offset in data. It returns the span that is to
// be replaced, unless the last placeholder stands for those bytes as well.
func (s *search) take(data []byte, offset int, match needle.Match) (_ Span, fresh bool) {
	start, end := offset+match.Start, offset+match.End
	if end <= s.done || s.absorbing && start < s.done {
		s.done = max(s.done, end)
		return Span{}, false
	}
	span, id := Span{Start: max(start, s.done), End: end}, match.ID
	if id < 0 {
		if given, ok := s.masker.givenIn(data[start:end]); ok {
			id = given
		}
	}
	if s.done, s.absorbing = end, id >= 0; s.absorbing {
		span.Placeholder = s.masker.placeholders[id]
	} else {
		span.Placeholder = s.masker.finder.placeholder(data[span.Start:end], kindOf(id), s.masker.source)
	}
	return span, true
}

// givenIn returns the ID of a given secret that a found value holds, or a piece of. To
// remember a piece would let a guess at it be confirmed, one character further each time.
func (m *Masker) givenIn(value []byte) (id int, ok bool) {
	if m.needles == nil {
		return 0, false
	}
	matches := m.needles.FindWithPieces(nil, value, len(value))
	if len(matches) == 0 {
		return 0, false
	}
	needle.Sort(matches)
	return matches[0].ID, true
}

func (m *Masker) exempt(value []byte) bool { return m.source.Exempt != nil && m.source.Exempt(value) }

func (m *Masker) readsContext() bool { return m.finder != nil || len(m.weak) > 0 }

// context returns how many bytes before a window bear on what is found in it.
func (m *Masker) context() int {
	if m.readsContext() {
		return detect.Context
	}
	return 0
}

// open returns where the text that may be the start of a secret begins, and before
// where the secrets start that are complete.
func (m *Masker) open(data []byte) (text, complete int) {
	text = len(data)
	needles := m.finder.hold(m.needles)
	defer m.finder.release()
	if needles != nil {
		text = needles.Open(data)
	}
	if m.readsContext() {
		if value := detect.Open(data); value <= text {
			return value, value
		}
	}
	return text, text + 1
}
