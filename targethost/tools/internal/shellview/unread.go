package shellview

import (
	"fmt"
	"slices"

	"github.com/hostlink-sdk/hostlink/targethost/internal/termtext"
)

// MaxKept is how much of the text between two Takes is kept: a quarter from its start,
// and the rest from its end. With the note between them that is within 32 KiB.
const MaxKept = 32<<10 - 64

// Unread is masked text that the agent has yet to get.
type Unread struct {
	start, rest []byte // start is empty until something is dropped
	dropped     int64
	beforeDrop  func() // a last look for whoever waits; may be nil
}

// Write takes more text.
func (u *Unread) Write(text []byte) (int, error) {
	u.rest = append(u.rest, text...)
	if len(u.rest) > 3*MaxKept {
		if u.beforeDrop != nil {
			u.beforeDrop()
		}
		u.keep(MaxKept)
		u.start, u.rest = slices.Clone(u.start), slices.Clone(u.rest)
	}
	return len(text), nil
}

// keep drops the middle of a text that is longer than size.
func (u *Unread) keep(size int) {
	total := len(u.start) + len(u.rest)
	if total <= size {
		return
	}
	if u.dropped == 0 {
		cut := termtext.CharStart(u.rest, size/4)
		u.start, u.rest = u.rest[:cut], u.rest[cut:]
	}
	u.start = u.start[:termtext.CharStart(u.start, min(len(u.start), size/4))]
	u.rest = u.rest[termtext.CharStart(u.rest, max(0, len(u.rest)-(size-size/4))):]
	u.dropped += int64(total - len(u.start) - len(u.rest))
}

// Text returns about size bytes of the text at most, and how many were dropped from its middle.
func (u Unread) Text(size int) (text string, dropped int64) {
	if u.keep(min(size, MaxKept)); u.dropped == 0 {
		return string(u.rest), 0
	}
	return fmt.Sprintf("%s\n[%d bytes dropped]\n%s", u.start, u.dropped, u.rest), u.dropped
}
