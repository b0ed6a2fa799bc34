package needle

import (
	"bytes"
	"slices"
	"strings"
)

const (
	escape = 0x1b
	// maxEscape is the length of the longest escape sequence that is skipped.
	maxEscape = 64
	// maxLead is how far before its body a match may start.
	maxLead = 64
	noMatch = -1
)

// lineBreaks are the ways in which wrapped digits go on to the next line: in a
// file, through a terminal, and inside a JSON string.
func lineBreaks() [5]string { return [...]string{"\n", "\r\n", "\r\r\n", `\n`, `\r\n`} }

// match returns the end of the longest spelling of symbols at data[start:].
//
// One spelling may begin another, as \ does \\, so it follows every place that
// the symbols so far can have reached. Nearly always there is just one.
func (a *alphabet) match(symbols []symbol, wrapped bool, data []byte, start int) int {
	var hereRoom, nextRoom [8]int
	here, next := append(hereRoom[:0], start), nextRoom[:0]
	for i, s := range symbols {
		if at := here[0]; len(here) == 1 && s < firstSpelled && at < len(data) && data[at] == byte(s) {
			here[0]++
			continue
		}
		next = next[:0]
		for _, at := range here {
			if wrapped && i > 0 {
				at = skipLineBreak(data, at)
			}
			next = a.step(next, s, data, at)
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
		if end := follow(spelling, data, at); end != noMatch && !slices.Contains(ends, end) {
			ends = append(ends, end)
		}
	}
	return ends
}

// follow returns the end of text at data[at:], whatever colours it has there.
func follow(text string, data []byte, at int) int {
	for i := range len(text) {
		if text[i] != escape {
			at = skipEscapes(data, at)
		}
		if at == len(data) || data[at] != text[i] {
			return noMatch
		}
		at++
	}
	return at
}

func skipLineBreak(data []byte, at int) int {
	if at == len(data) || isAlphanumeric(data[at]) {
		return at
	}
	for _, lineBreak := range lineBreaks() {
		if end := follow(lineBreak, data, at); end != noMatch {
			return end
		}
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
	if p.lead == 0 {
		return body
	}
	// Farthest first: a line break or an escape may itself end in a fitting digit.
	for end := max(1, body-maxLead+len(`\u002b`)); end <= body; end++ {
		if end < body && skipEscapes(data[:body], skipLineBreak(data[:body], end)) != body {
			continue
		}
		size := 0
		for _, spelling := range a.spelled[p.lead-firstSpelled] {
			if len(spelling) <= end && string(data[end-len(spelling):end]) == spelling {
				size = max(size, len(spelling))
			}
		}
		if size > 0 {
			return end - size
		}
	}
	return noMatch
}

// ended reports whether rest, which follows p's head, has white space that no
// match of p could hold. It does not compare rest with p: whoever sees the answer
// could then find the needle a character at a time.
func (p *pattern) ended(rest []byte) bool {
	return bytes.ContainsFunc(rest, func(r rune) bool {
		return strings.ContainsRune(" \t\r\n", r) && !strings.ContainsRune(p.blanks, r)
	})
}
