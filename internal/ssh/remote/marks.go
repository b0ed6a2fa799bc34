package remote

import (
	"bytes"
	"strconv"
	"sync/atomic"
)

// A mark is the lead byte, the shell's tag, a kind, a number if the kind has one,
// and a newline. The lead byte is in no UTF-8 text. The wrapper's steps spell
// out the same bytes.
const (
	markLead     = 0xf8
	tagLength    = 16
	maxMarkValue = 12
)

// The kinds of mark.
const (
	markEnvironment = 'V' // what follows, up to markReady, is the shell's environment
	markReady       = 'R' // the shell has booted; with 0 if the login shell is a bash from 4.1 on
	markOldGroups   = 'G' // the account's groups have changed since it signed in
	markNoFolder    = 'F' // with 0 if the folder exists but cannot be entered
	markStart       = 'S' // with the wrapper's process id
	markBeat        = 'B' // the watchdog is alive
	markEnd         = 'E' // the line has ended, with its status
	markHolding     = 'H' // the wrapper holds the streams, and waits for a word on them
	markDrained     = 'Z' // nothing can write to this stream any more

	markAdmitted     = 'A' // sudo has started a shell, which waits for its boot steps
	markReturned     = 'K' // sudo has ended, with its status
	markPrivate      = 'T' // with 0 if sudo's timestamp serves one parent process alone
	markListed       = 'L' // sudo lists the account's rights without a password
	markShellAllowed = 'Y' // and a shell is among them
	markNoUser       = 'U' // there is no account of the name to run as
	markNoSudo       = 'N'
	markDoas         = 'D' // doas is tried, for lack of sudo

	// These are noted like marks, but never printed as such.
	markPrompt = 'P' // sudo asks for the password
	markFlood  = 'X' // the greeting has passed MaxGreeting
)

// A splitter takes the marks out of a stream, however it is chunked.
type splitter struct {
	prefix []byte // nil on a stream that has no marks
	beat   []byte // the watchdog's mark, unless there is no watchdog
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
	// A relay may pass a mark on in two writes, and a beat can fall between them.
	if s.beat != nil && bytes.Contains(chunk, s.beat) {
		chunk = bytes.ReplaceAll(chunk, s.beat, nil)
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

// A markSet holds which kinds of mark have come.
type markSet struct{ bits atomic.Uint32 }

func (m *markSet) add(kind byte)      { m.bits.Or(1 << (kind % 32)) }
func (m *markSet) has(kind byte) bool { return m.bits.Load()&(1<<(kind%32)) != 0 }
