package needle

import (
	"slices"
)

const (
	escape = 0x1b
	// maxEscape is the length of the longest escape sequence that is skipped.
	maxEscape = 64
	// maxColour is how many bytes of them may stand between two bytes of a match.
	maxColour = 128
	// maxLead is how far before its body a match may start.
	maxLead = 64 + maxIndent
	noMatch = -1
)

// match returns the end of a match of symbols at data[start:].
func (a *alphabet) match(symbols []symbol, l layout, data []byte, start int) int {
	end := a.walk(symbols, l, data, start)
	if end == noMatch {
		return noMatch
	}
	return l.finish(data, start, end)
}

// walk returns the end of the longest spelling of symbols at data[start:].
//
// One spelling may begin another, as \ does \\, so it follows every place that
// the symbols so far can have reached. Nearly always there is just one.
func (a *alphabet) walk(symbols []symbol, l layout, data []byte, start int) int {
	var hereRoom, nextRoom [8]int
	here, next := append(hereRoom[:0], start), nextRoom[:0]
	for i, s := range symbols {
		if at := here[0]; len(here) == 1 && s < firstSpelled && at < len(data) {
			if data[at] == byte(s) {
				here[0]++
				continue
			}
			if data[at] != escape && (l == unbroken || isAlphanumeric(data[at]) || l == folded && data[at] >= ' ') {
				return noMatch
			}
		}
		next = next[:0]
		for _, at := range here {
			if i > 0 {
				at = l.skip(data, at)
			}
			if at != noMatch {
				next = a.step(next, s, data, at)
			}
		}
		if len(next) == 0 {
			return noMatch
		}
		here, next = next, here
	}
	return slices.Max(here)
}

// step adds to ends the end of each spelling of s at data[at:].
func (a *alphabet) step(ends []int, s symbol, data []byte, at int) []int {
	spellings := []string{string([]byte{byte(s)})}
	if s >= firstSpelled {
		spellings = a.spelled[s-firstSpelled]
	}
	for _, spelling := range spellings {
		if at < len(data) && data[at] != spelling[0] && data[at] != escape {
			continue
		}
		if end := follow(spelling, data, at); end != noMatch && !slices.Contains(ends, end) {
			ends = append(ends, end)
		}
	}
	return ends
}

// follow returns the end of text at data[at:], whatever colours it has there.
func follow(text string, data []byte, at int) int {
	for i := range len(text) {
		if text[i] != escape && at < len(data) && data[at] == escape {
			at = skipEscapes(data[:min(len(data), at+maxColour)], at)
		}
		if at == len(data) || data[at] != text[i] {
			return noMatch
		}
		at++
	}
	return at
}

func skipEscapes(data []byte, at int) int {
	for at < len(data) && data[at] == escape {
		size := escapeSize(data[at:])
		if size == 0 {
			break
		}
		at += size
	}
	return at
}

// escapeSize measures the control sequence that data starts with, or the choice
// of character set that terminfo puts before a reset. It is zero for neither.
func escapeSize(data []byte) int {
	if len(data) < 3 {
		return 0
	}
	if data[1] == '(' && data[2] == 'B' {
		return 3
	}
	if data[1] != '[' {
		return 0
	}
	for i, b := range data[2:min(len(data), maxEscape)] {
		if '@' <= b && b <= '~' {
			return i + 3
		}
		if b < '0' || b > '?' {
			break
		}
	}
	return 0
}

// start returns where a match of p begins, given where its body does.
func (a *alphabet) start(p *pattern, data []byte, body int) int {
	if p.lead == nil {
		return body
	}
	// Farthest first: a line break or an escape may itself end in a fitting digit.
	for start := max(0, body-maxLead); start < body; start++ {
		if data[start] == escape {
			continue
		}
		end := a.walk(p.lead, p.layout, data[:body], start)
		if end != noMatch && (end == body || skipEscapes(data[:body], p.layout.skip(data, end)) == body) {
			return start
		}
	}
	return noMatch
}
