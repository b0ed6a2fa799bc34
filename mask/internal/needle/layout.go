package needle

import (
	"bytes"
	"strings"
)

// A layout says what may stand between two symbols of a pattern.
//
// What it skips depends on the data alone, and never on the needle. If a match
// could choose what to skip, one text could hold every guess at once.
type layout uint8

const (
	unbroken layout = iota
	folded          // text that goes on in the next line, as from fold
	wrapped         // digits that go on in the next line, which may be indented
	hexRows         // bytes in hex, as from xxd, hexdump -C and od -t x1
	charRows        // bytes in cells of four columns, as from od -c
)

const (
	maxIndent = 64
	// maxRow is the longest line of a dump, and maxColumn the text at its right:
	// sixteen bytes between two bars.
	maxRow    = 96
	maxColumn = 18
	cellSize  = 4
)

// lineBreaks are the ways to end a line: in a file, through a terminal, and
// inside a JSON string.
func lineBreaks() [5]string { return [...]string{"\n", "\r\n", "\r\r\n", `\n`, `\r\n`} }

// skip returns where the next symbol must start if one ends at data[at], or noMatch.
func (l layout) skip(data []byte, at int) int {
	switch l {
	case folded:
		if at < len(data) && data[at] != '\\' { // a backslash may be the text's own
			return skipLineBreak(data, at)
		}
	case wrapped:
		return skipWrap(data, at)
	case hexRows:
		return skipHexGap(data, at)
	case charRows:
		return skipCellPadding(data, at)
	}
	return at
}

// gaps appends to all what skip may pass, for the filter: after size bytes of a
// match, and before the spelling next. It leaves out the line ends that come so
// early that ordinary text is full of them. The filter finds those matches by
// their second line.
func (l layout) gaps(all []string, size int, next string) []string {
	switch l {
	case folded:
		return append(all, "", "\n", "\r\n", "\r\r\n")
	case wrapped:
		breaks := lineBreaks()
		if all = append(all, breaks[:]...); size >= 3 {
			all = append(all, "\n ", "\n  ", "\r\n ", `\n `)
		}
		return append(all, "")
	case hexRows:
		all = append(all, "", " ", "  ", ":")
	case charRows:
		all = append(all, "   "[len(next)-1:])
	default:
		return append(all, "")
	}
	if size == prefixSize-1 {
		all = append(all, "\n", "\r")
	}
	return all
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

// skipAny passes up to most bytes that are in set.
func skipAny(set string, most int, data []byte, at int) int {
	for end := min(len(data), at+most); at < end && strings.IndexByte(set, data[at]) >= 0; {
		at++
	}
	return at
}

func skipWrap(data []byte, at int) int {
	if next := skipLineBreak(data, at); next > at {
		return skipAny(" ", maxIndent, data, next)
	}
	return at
}

func skipHexGap(data []byte, at int) int {
	at = skipAny(":", 1, data, at)
	spaces := skipAny(" ", 2, data, at)
	if end := lineEnd(data, spaces, maxColumn); end != noMatch && end < len(data) && (end == spaces || spaces == at+2) {
		indent := skipAny(" \t", maxIndent, data, skipLineBreak(data, end))
		return skipAny(" ", 2, data, skipOffset(data, indent))
	}
	return spaces
}

func skipCellPadding(data []byte, at int) int {
	if next := skipLineBreak(data, at); next > at {
		at = skipOffset(data, next)
	}
	text := skipAny(" ", cellSize-1, data, at)
	switch padding := text - at; {
	case padding == 3,
		padding == 2 && skipAny(`\`, 1, data, text) > text,
		padding == 1 && skipAny("01234567", 3, data, text) == text+3:
		return text
	}
	return noMatch
}

// skipOffset passes the number with which a row starts, if it is longer than the
// groups of bytes are.
func skipOffset(data []byte, at int) int {
	if end := skipAny("0123456789abcdefABCDEFx", 16, data, at); end-at >= 6 {
		return skipAny(":", 1, data, end)
	}
	return at
}

// lineEnd returns where the line ends if that is within most bytes, or noMatch.
func lineEnd(data []byte, at, most int) int {
	if i := bytes.IndexAny(data[at:min(len(data), at+most+1)], "\r\n"); i >= 0 {
		return at + i
	}
	if len(data)-at <= most {
		return len(data)
	}
	return noMatch
}

// finish returns the end of a match whose symbols take data[start:end], or noMatch.
func (l layout) finish(data []byte, start, end int) int {
	if l != hexRows {
		return end
	}
	if !bytes.ContainsAny(data[start:end], " :") {
		return noMatch // plain hex, which has a pattern of its own
	}
	// The column at the right of the last row repeats its bytes as text.
	if rowEnd := lineEnd(data, end, maxRow); rowEnd != noMatch && bytes.Contains(data[end:rowEnd], []byte("  ")) {
		return rowEnd
	}
	return end
}

// ended reports whether rest, which follows p's head, has a shape that no match
// of p could. It does not compare rest with p: whoever sees the answer could then
// find the needle a character at a time.
func (p *pattern) ended(rest []byte) bool {
	for at := 0; at < len(rest); at++ {
		switch p.layout {
		case hexRows, charRows: // at a line that is no row
			if at > 0 && rest[at-1] == '\n' && skipAny(" \t0123456789", 1, rest, at) == at {
				return true
			}
			continue
		case wrapped:
			if next := skipWrap(rest, at); next > at {
				at = next - 1
				continue
			}
		}
		if strings.IndexByte(" \t\r\n", rest[at]) >= 0 && strings.IndexByte(p.blanks, rest[at]) < 0 {
			return true
		}
	}
	return false
}
