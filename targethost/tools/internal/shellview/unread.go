package shellview

import (
	"fmt"
	"slices"

	"github.com/hostlink-sdk/hostlink/targethost/internal/termtext"
)

// Of the text between two Takes, the start and the end are kept. With the note
// between them they stay within 32 KiB.
const (
	keptStart = 8 << 10
	keptEnd   = 24<<10 - 64
)

// unread is masked text that the agent has yet to take.
type unread struct {
	start, rest []byte // start is empty until something is dropped
	dropped     int64
	beforeDrop  func() // a last look for whoever waits; may be nil
}

func (u *unread) Write(text []byte) (int, error) {
	u.rest = append(u.rest, text...)
	if len(u.rest) > 4*keptEnd {
		if u.beforeDrop != nil {
			u.beforeDrop()
		}
		u.drop()
	}
	return len(text), nil
}

func (u *unread) drop() {
	if len(u.start)+len(u.rest) <= keptStart+keptEnd {
		return
	}
	if u.dropped == 0 {
		cut := termtext.CharStart(u.rest, keptStart)
		u.start, u.rest = slices.Clone(u.rest[:cut]), u.rest[cut:]
	}
	cut := termtext.CharStart(u.rest, len(u.rest)-keptEnd)
	u.rest = slices.Delete(u.rest, 0, cut)
	u.dropped += int64(cut)
}

func (u *unread) take() (text string, dropped int64) {
	u.drop()
	text, dropped = string(u.rest), u.dropped
	if dropped > 0 {
		text = fmt.Sprintf("%s\n[%d bytes dropped]\n%s", u.start, dropped, u.rest)
	}
	*u = unread{}
	return text, dropped
}
