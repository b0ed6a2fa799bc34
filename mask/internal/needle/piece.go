package needle

import (
	"bytes"
	"unicode/utf8"
)

// A Piece says which part of a secret a needle is.
type Piece int

// A secret is whole, or a program has cut it and left its head or its tail.
const (
	Whole Piece = iota
	Head
	Tail
)

const (
	minPiece = 8
	// MaxEdge is how far a piece's match reaches towards the edge of its line.
	MaxEdge = 2048
)

// Pieces returns the first and the last characters of n, more than half of them
// and at least eight. A needle that is no longer than that has none.
func (n Needle) Pieces() []Needle {
	length := utf8.RuneCountInString(n.Text)
	size := max(minPiece, length/2+1)
	if size >= length {
		return nil
	}
	head, tail := n, n
	head.Piece, head.Text = Head, firstCharacters(n.Text, size)
	tail.Piece, tail.Text = Tail, n.Text[len(firstCharacters(n.Text, length-size)):]
	return []Needle{head, tail}
}

// FindWithPieces is Find, and also finds pieces outside of whole needles. A head's
// match runs on to the end of its line, and a tail's back to the start, whatever
// stands there: to stop where the secret does would confirm it a character at a
// time. So a match takes up to MaxEdge bytes more than Reach.
func (s *Set) FindWithPieces(found []Match, data []byte, limit int) []Match {
	limit = min(limit, len(data))
	all := s.find(found, data, edgeAfter(data, limit), true)[len(found):]
	Sort(all)
	wholeEnd := 0
	for _, match := range all {
		switch {
		case match.piece == Whole:
			wholeEnd = max(wholeEnd, match.End)
		case match.End <= wholeEnd:
			continue
		case match.piece == Head:
			match.End = edgeAfter(data, match.End)
		default:
			match.Start = edgeBefore(data, match.Start)
		}
		if match.Start < limit {
			found = append(found, match)
		}
	}
	return found
}

// edgeAfter returns the end of the line that holds data[at], within MaxEdge bytes.
func edgeAfter(data []byte, at int) int {
	line, _, _ := bytes.Cut(data[at:min(len(data), at+MaxEdge)], []byte("\n"))
	line, _, _ = bytes.Cut(line, []byte("\r"))
	end := at + len(line)
	for end > at && end < len(data) && !utf8.RuneStart(data[end]) {
		end--
	}
	return end
}

// edgeBefore returns the start of that line, within MaxEdge bytes.
func edgeBefore(data []byte, at int) int {
	start := max(0, at-MaxEdge+1)
	if before := data[start:at]; bytes.IndexByte(before, '\n') >= 0 || bytes.IndexByte(before, '\r') >= 0 {
		return start + bytes.LastIndexAny(before, "\r\n") + 1
	}
	for start < at && !utf8.RuneStart(data[start]) {
		start++
	}
	return start
}
