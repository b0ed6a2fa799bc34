// Package needle finds texts in data, however a program has encoded, escaped,
// wrapped or coloured them.
//
// A needle becomes a few patterns: as text, as UTF-16, as hex, as the rows of a
// dump, and as base64, once and twice, at each alignment. A filter reads four
// bytes at every third place, and the patterns are compared only where it cannot
// rule them out.
package needle

import (
	"bytes"
	"cmp"
	"slices"
)

// MinLength is the fewest characters that a needle may have, and the fewest
// that make an unfinished match open.
const MinLength = 6

// A Needle is a text to look for.
type Needle struct {
	// ID is handed back in each match.
	ID int
	// Text has at least MinLength characters.
	Text string
	// Base64 says that Text is all standard base64 digits, and so may be wrapped
	// anew. Otherwise it is any text.
	Base64 bool
	// Binary says that Text is bytes that no program escapes or quotes.
	Binary bool
	// Outline says that other needles cover the parts of Text that matter. It is
	// then never open, and is not looked for in its most wasteful spellings.
	Outline bool
	// Piece says which part of a secret Text is.
	Piece Piece
}

// A Match is a needle at data[Start:End].
type Match struct {
	Start, End, ID int
	piece          Piece
}

// A Set is needles made ready for search. Searches may run at the same time, but
// not during an Add.
type Set struct {
	alphabet alphabet
	filter   *filter
	byFirst  [256][]*pattern
	reach    int
	needles  []*Needle // fmt prints no text through these pointers
}

// NewSet returns an empty set that is quick with up to capacity needles.
func NewSet(capacity int) *Set {
	return &Set{alphabet: alphabet{known: map[symbolKey]symbol{}}, filter: newFilter(capacity)}
}

// Grown returns a new set with the needles of s, which may be nil, and room for more.
func (s *Set) Grown(more int) *Set {
	if s == nil {
		return NewSet(more)
	}
	grown := NewSet(len(s.needles) + more)
	for _, n := range s.needles {
		grown.Add(*n)
	}
	return grown
}

// Add puts n into the set.
func (s *Set) Add(n Needle) {
	s.needles = append(s.needles, &n)
	patterns := n.patterns(&s.alphabet)
	for i := range patterns {
		s.add(&patterns[i])
	}
}

func (s *Set) add(p *pattern) {
	s.reach = max(s.reach, maxLead+p.span)
	s.filter.add(&s.alphabet, p)
	for _, spelling := range s.alphabet.spellings(p.body[0]) {
		if list := &s.byFirst[spelling[0]]; len(*list) == 0 || (*list)[len(*list)-1] != p {
			*list = append(*list, p)
		}
	}
}

// Reach returns the most bytes that one match can take.
func (s *Set) Reach() int { return s.reach }

// Find appends to found the whole needles that start before data[limit], in no
// order. They may overlap.
func (s *Set) Find(found []Match, data []byte, limit int) []Match {
	return s.find(found, data, limit, false)
}

func (s *Set) find(found []Match, data []byte, limit int, pieces bool) []Match {
	s.candidates(data, min(len(data), limit+maxLead), pieces, func(p *pattern, body int) {
		end := s.alphabet.match(p.body, p.layout, data[:min(len(data), body+p.span)], body)
		if end == noMatch {
			return
		}
		if start := s.alphabet.start(p, data, body); start != noMatch && start < limit {
			found = append(found, Match{Start: start, End: end, ID: p.id, piece: p.piece})
		}
	})
	return found
}

// Sort orders matches by their start, then the longest first, and then by ID with
// those below zero last.
func Sort(matches []Match) {
	slices.SortFunc(matches, func(a, b Match) int {
		return cmp.Or(a.Start-b.Start, b.End-a.End, int(a.piece-b.piece), cmp.Compare(uint(a.ID), uint(b.ID)))
	})
}

// Open returns the start of the first match that more data might complete and
// that has MinLength characters already, or len(data) if there is none. What
// follows those characters is judged by its white space alone.
func (s *Set) Open(data []byte) int {
	first := len(data)
	s.candidates(data, len(data), false, func(p *pattern, body int) {
		if p.head == nil || body+p.span <= len(data) {
			return
		}
		end := s.alphabet.match(p.head, p.layout, data, body)
		if end == noMatch || p.ended(data[end:]) || s.alphabet.match(p.body, p.layout, data, body) != noMatch {
			return
		}
		if start := s.alphabet.start(p, data, body); start != noMatch {
			first = min(first, start)
		}
	})
	return first
}

// candidates visits each pattern whose body may start before data[limit], with
// that place. It may visit one twice, and some that start a little later.
func (s *Set) candidates(data []byte, limit int, pieces bool, visit func(p *pattern, body int)) {
	grams := &s.filter.wholeGrams
	if pieces {
		grams = &s.filter.allGrams
	}
	try := func(body int) {
		for _, p := range s.byFirst[data[body]] {
			if pieces || p.piece == Whole {
				visit(p, body)
			}
		}
	}
	// maxLead also bounds the way from a match's first symbols to its second line.
	prefixes, tried := data[:min(len(data), limit+maxLead+prefixSize)], 0
	for at := grams.next(prefixes, stride-1); at < len(prefixes); at = grams.next(prefixes, at+stride) {
		for body := at - stride + 1; body <= at && body+prefixSize <= len(prefixes); body++ {
			prefix := prefixAt(prefixes, body)
			if s.filter.starts.has(prefix) {
				try(body)
			}
			if s.filter.sequels.has(prefix) && body > 0 && data[body-1] == ' ' {
				for tried = max(tried, body-maxLead); tried < body; tried++ {
					try(tried)
				}
			}
		}
	}
	s.coloured(data[:min(len(data), limit+s.reach)], len(prefixes), try)
}

// coloured tries the places from which a prefix runs into an escape sequence that
// starts before data[limit]. The sequence hides such a prefix from the grams.
func (s *Set) coloured(data []byte, limit int, try func(body int)) {
	var (
		runEnd int    // of the sequences that follow each other here
		after  uint64 // the bytes that show after them
	)
	for at := 0; at < limit; at++ {
		text := bytes.IndexByte(data[at:limit], escape)
		if text < 0 {
			return
		}
		if at += text; escapeSize(data[at:]) == 0 {
			continue
		}
		if at >= runEnd {
			runEnd = skipEscapes(data, at)
			after = visiblePrefix(data, runEnd)
		}
		prefix := after
		for body := at - 1; body >= 0 && body > at-prefixSize && data[body] != escape; body-- {
			if prefix = prefix<<8 | uint64(data[body]); s.filter.starts.has(hashPrefix(prefix)) {
				try(body)
			}
		}
	}
}
