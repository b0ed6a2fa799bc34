package patch

import (
	"cmp"
	"index/suffixarray"
	"slices"
	"strings"
	"unicode"

	"github.com/hostlink-sdk/hostlink/mask"
)

// A side is one of the two texts of a diff, masked line for line.
type side struct {
	text   string
	hidden map[int][]hiddenValue // by the line's index in text

	first   int // the index in text of lines[0]
	lines   []string
	changed []int // the indexes in lines of those that the other side lacks, or masks otherwise
}

type hiddenValue struct{ value, placeholder string }

func maskSides(old, now string, maskers []*mask.Masker) (before, after *side) {
	before, after = &side{text: old, hidden: map[int][]hiddenValue{}}, &side{text: now, hidden: map[int][]hiddenValue{}}
	for _, masker := range maskers {
		// A secret that either side gives away by its name is then known wherever it stands bare.
		masker.Find([]byte(before.text))
		masker.Find([]byte(after.text))
		for _, s := range []*side{before, after} {
			s.text = replace(s.text, masker.Find([]byte(s.text)), func(line int, value hiddenValue) {
				s.hidden[line] = append(s.hidden[line], value)
			})
		}
	}
	return before, after
}

// replace puts a span's placeholder on each of its lines. It skips a span that overlaps the last.
func replace(text string, spans []mask.Span, note func(line int, value hiddenValue)) string {
	var masked strings.Builder
	at, line := 0, 0
	for _, span := range spans {
		if span.Start < at {
			continue
		}
		masked.WriteString(text[at:span.Start])
		line += strings.Count(text[at:span.Start], "\n")
		for piece := range strings.Lines(text[span.Start:span.End]) {
			value, ended := strings.CutSuffix(piece, "\n")
			if value != "" {
				masked.WriteString(span.Placeholder)
				note(line, hiddenValue{value, span.Placeholder})
			}
			if ended {
				masked.WriteByte('\n')
				line++
			}
		}
		at = span.End
	}
	return masked.String() + text[at:]
}

// keepLines takes as many lines as stretch has, from the index first on.
func (s *side) keepLines(first int, stretch string) {
	count, index := strings.Count(strings.TrimSuffix(stretch, "\n"), "\n")+1, 0
	s.first = first
	for line := range strings.Lines(s.text) {
		if index++; index > first+count {
			return
		} else if index > first {
			s.lines = append(s.lines, line)
		}
	}
}

func (s *side) differs(at int, hasLine bool) {
	if hasLine {
		s.changed = append(s.changed, at)
	}
}

// hideValuesOf masks in the changed lines what the other side's changed lines hide. A weak secret
// is known only by the name before it, so an edit of that name would lay it bare.
func (s *side) hideValuesOf(other *side) {
	placeholders := map[string]string{}
	for _, at := range other.changed {
		for _, hidden := range other.hidden[other.first+at] {
			placeholders[hidden.value] = hidden.placeholder
		}
	}
	if len(placeholders) == 0 {
		return
	}
	var joined strings.Builder
	for _, at := range s.changed {
		joined.WriteString(s.lines[at])
	}
	text := joined.String()
	index := suffixarray.New([]byte(text))
	var spans []mask.Span
	for value, placeholder := range placeholders {
		for _, start := range index.Lookup([]byte(value), -1) {
			if end := start + len(value); isWholeValue(text, start, end) {
				spans = append(spans, mask.Span{Start: start, End: end, Placeholder: placeholder})
			}
		}
	}
	slices.SortFunc(spans, func(a, b mask.Span) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	for i, line := range slices.Collect(strings.Lines(replace(text, spans, func(int, hiddenValue) {}))) {
		s.lines[s.changed[i]] = line
	}
}

// isWholeValue is false for a part of a word, a path or an address, and for a name. To mask a
// common word there would give it away.
func isWholeValue(text string, start, end int) bool {
	joins := func(b byte, signs string) bool {
		return unicode.IsLetter(rune(b)) || unicode.IsDigit(rune(b)) || strings.IndexByte(signs, b) >= 0
	}
	return (start == 0 || !joins(text[start-1], "_./-")) && (end == len(text) || !joins(text[end], "_./-=:"))
}
