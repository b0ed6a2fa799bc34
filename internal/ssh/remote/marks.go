package remote

import (
	"bytes"
	"strconv"
)

// A mark is the lead byte, the try's tag, a kind, a number if the kind has one,
// and a newline. The lead byte is in no UTF-8 text. The wrapper's steps spell
// out the same bytes.
const (
	markLead     = 0xf8
	tagLength    = 16
	maxMarkValue = 12

	markPrompt   = 'P' // sudo asks for the password; noted like a mark, but never printed as one
	markFlood    = 'X' // likewise: the greeting has passed MaxGreeting
	markStart    = 'S' // with the wrapper's process id
	markNoFolder = 'F' // with 0 if the folder exists but cannot be entered
	markLoaded   = 'L' // a long preamble has been read
	markBeat     = 'B' // the watchdog is alive
	markEnd      = 'E' // with the exit status
)

// A splitter takes the marks out of a stream, however it is chunked.
type splitter struct {
	prefix []byte // nil on a stream that has no marks
	held   []byte // what may be the start of a mark
	onText func([]byte)
	onMark func(kind byte, value int)
}

func markPrefix(tag string) []byte { return append([]byte{markLead}, tag...) }

func (s *splitter) write(chunk []byte) {
	if s.prefix == nil {
		s.onText(chunk)
		return
	}
	if len(s.held) > 0 {
		chunk, s.held = append(s.held, chunk...), nil
	}
	for len(chunk) > 0 {
		at := bytes.Index(chunk, s.prefix)
		if at < 0 {
			at = s.possibleStart(chunk)
		}
		if at > 0 {
			s.onText(chunk[:at])
		}
		if chunk = chunk[at:]; len(chunk) == 0 {
			return
		}
		longest := len(s.prefix) + 1 + maxMarkValue
		end := bytes.IndexByte(chunk[:min(len(chunk), longest)], '\n')
		switch {
		case end > len(s.prefix):
			value, _ := strconv.Atoi(string(chunk[len(s.prefix)+1 : end])) // zero for a kind that has none
			s.onMark(chunk[len(s.prefix)], value)
			chunk = chunk[end+1:]
		case end < 0 && len(chunk) < longest:
			s.held = bytes.Clone(chunk)
			return
		default:
			s.onText(chunk[:1])
			chunk = chunk[1:]
		}
	}
}

// possibleStart returns where chunk ends in a part of the prefix, or its length.
func (s *splitter) possibleStart(chunk []byte) int {
	from := max(0, len(chunk)-len(s.prefix))
	if at := bytes.LastIndexByte(chunk[from:], markLead); at >= 0 && bytes.HasPrefix(s.prefix, chunk[from+at:]) {
		return from + at
	}
	return len(chunk)
}

// release passes on what is held, as text.
func (s *splitter) release() {
	if len(s.held) > 0 {
		s.onText(s.held)
		s.held = nil
	}
}
