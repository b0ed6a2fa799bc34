package shellview

import (
	"bytes"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/screen"
)

const (
	quietAfterOutput = 500 * time.Millisecond
	quietAfterTyping = 2 * time.Second // when nothing comes but a new line, as while a password is checked
	lookEvery        = 5 * time.Millisecond
)

// A Reason says why a wait ended.
type Reason string

// The reasons, of which the first that holds is given.
const (
	Matched Reason = "matched"
	Exited  Reason = "exited"
	Prompt  Reason = "prompt"
	Quiet   Reason = "quiet"
	Timeout Reason = "timeout"
)

// Until says what ends a wait.
type Until struct {
	// Pattern is sought in the masked text that has not been taken, and on a
	// full-screen program's screen once that has changed. While there is one, a
	// quiet program does not end the wait.
	Pattern *regexp.Regexp
	// Typed is what was typed just before. Pattern does not see its echo.
	Typed string
	// AtPrompt reports whether the shell is at its prompt. It must not be nil.
	AtPrompt func() bool
	// OldPrompt lets a prompt count that has been taken already.
	OldPrompt bool
	// Limit is the longest time to wait.
	Limit time.Duration
}

type waiter struct {
	Until
	began   time.Time
	seen    int       // the version of the view that Pattern last saw
	matched time.Time // when Pattern first did
}

// Wait returns when there is a reason to, or with the error of ctx.
func (v *View) Wait(ctx context.Context, until Until) (Reason, error) {
	w := &waiter{Until: until, began: time.Now(), seen: -1}
	if until.Pattern != nil {
		v.watchDrops(func() { w.match(v.unread.rest) })
		defer v.watchDrops(nil)
	}
	for {
		reason, busy := v.look(w, until.AtPrompt())
		if reason != "" {
			return reason, nil
		}
		// While output is recent, looking at a steady pace bounds the cost of a flood.
		sleep, changed := lookEvery, v.changed
		if busy {
			changed = nil
		} else {
			sleep = until.Limit - time.Since(w.began)
		}
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-changed:
		case <-time.After(sleep):
		}
	}
}

func (v *View) watchDrops(watch func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.unread.beforeDrop = watch
}

// look returns the reason to stop waiting, if there is one, and else whether
// time alone may soon bring one.
func (v *View) look(w *waiter, atPrompt bool) (_ Reason, busy bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	atPrompt = atPrompt && (v.fresh || w.OldPrompt)
	if atPrompt {
		v.release()
	}
	v.settle()
	if w.Pattern != nil && w.seen != v.version {
		w.seen = v.version
		var pending []byte
		if !v.closed {
			pending = v.agent.preview()
		}
		w.match(slices.Concat(v.unread.start, v.unread.rest, pending))
		if v.fresh && v.screen.FullScreen() {
			w.matchScreen(v.screen.Text())
		}
	}
	v.abandoned = atPrompt && v.screen.FullScreen()
	waited, silence := time.Since(w.began), time.Since(v.lastOutput)
	quiet := v.fresh && v.spoke && silence >= quietAfterOutput ||
		(v.fresh || w.Typed != "") && min(waited, silence) >= quietAfterTyping
	switch {
	case !w.matched.IsZero():
		if v.screen.FullScreen() && silence <= pauseInWord && time.Since(w.matched) < maxLineAge {
			return "", true // the rest of the screen may be on its way
		}
		return Matched, false
	case v.closed:
		return Exited, false
	case atPrompt:
		return Prompt, false
	case quiet && w.Pattern == nil:
		return Quiet, false
	case waited >= w.Limit:
		return Timeout, false
	}
	return "", min(waited, silence) <= quietAfterTyping
}

func (w *waiter) match(text []byte) {
	if w.matched.IsZero() && w.Pattern.Match(withoutEcho(text, w.Typed)) {
		w.matched = time.Now()
	}
}

func (w *waiter) matchScreen(text string) {
	if w.matched.IsZero() && (w.Pattern.MatchString(text) || w.Pattern.MatchString(screen.WithoutMarks(text))) {
		w.matched = time.Now()
	}
}

// withoutEcho leaves out of text the first echo of each line that was entered,
// or "make && echo done" would match "done" before make began. An echo stands at
// the start of the text, or after a prompt.
func withoutEcho(text []byte, typed string) []byte {
	typed = typed[:strings.LastIndexAny(typed, "\r\n")+1]
	entered := strings.FieldsFunc(typed, func(r rune) bool { return r == '\r' || r == '\n' })
	kept, first := make([]byte, 0, len(text)), true
	for line := range bytes.Lines(text) {
		if len(entered) > 0 {
			if before, ok := cutEcho(string(line), entered[0]+"\n", first); ok {
				line, entered = []byte(before), entered[1:]
			}
		}
		kept, first = append(kept, line...), false
	}
	return kept
}

var promptEnd = regexp.MustCompile(`[$#>] `)

// cutEcho takes echo, or as much of it as has come, off the end of line. After a
// prompt it leaves a NUL, since a prompt that has been answered ends no line.
func cutEcho(line, echo string, first bool) (string, bool) {
	if first && strings.HasPrefix(echo, line) {
		return "", true
	}
	for _, at := range promptEnd.FindAllStringIndex(line, 4) {
		if rest := line[at[1]:]; rest != "" && strings.HasPrefix(echo, rest) {
			return line[:at[1]] + "\x00\n", true
		}
	}
	return line, false
}
