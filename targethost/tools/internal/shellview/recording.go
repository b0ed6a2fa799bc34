package shellview

import (
	"io"
	"slices"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/asciicast"
)

// maxRecording is as much as a person would replay. The transcript goes on past it.
const maxRecording = 16 << 20

// A recording is an asciicast of masked text and masked screens. It holds none of a
// program's own escape sequences, so none can put a secret together in a player. Like
// a transcript, it keeps its first error to itself.
type recording struct {
	dst     io.Writer // nil for none
	size    int
	start   time.Time
	now     time.Duration // when what is written next happened
	picture []string      // the screen that is showing, if any
	err     error
}

func newRecording(dst io.Writer, columns, rows int) *recording {
	r := &recording{dst: dst, start: time.Now()}
	if dst != nil {
		_, r.err = dst.Write(asciicast.NewHeader(columns, rows, r.start).Line())
	}
	return r
}

func (r *recording) running() bool { return r.dst != nil && r.err == nil && r.size <= maxRecording }

// at sets the time of the next events, since masking may hold their text back.
func (r *recording) at(now time.Time) { r.now = now.Sub(r.start) }

// Write takes printed text.
func (r *recording) Write(text []byte) (int, error) {
	if r.running() && len(text) > 0 {
		r.show(nil)
		r.add(asciicast.Output, strings.ReplaceAll(string(appendVisible(nil, text)), "\n", "\r\n"))
	}
	return len(text), nil
}

// show draws a screen or, given nil, goes back to the text.
func (r *recording) show(picture []string) {
	switch {
	case slices.Equal(picture, r.picture):
	case picture == nil:
		r.add(asciicast.Output, asciicast.LeaveScreen)
	default:
		r.add(asciicast.Output, string(appendVisible(nil, []byte(asciicast.Screen(picture)))))
	}
	r.picture = picture
}

func (r *recording) add(kind asciicast.Kind, data string) {
	if !r.running() {
		return
	}
	line := asciicast.Event{Time: r.now, Kind: kind, Data: data}.Line()
	if r.size += len(line); r.size > maxRecording {
		const full = "the recording is full; the transcript has the rest"
		line = asciicast.Event{Time: r.now, Kind: asciicast.Marker, Data: full}.Line()
	}
	_, r.err = r.dst.Write(line)
}

// end tells those who watch that nothing follows, even if the recording is full.
func (r *recording) end() {
	if r.dst != nil && r.err == nil {
		_, r.err = r.dst.Write(asciicast.Event{Time: r.now, Kind: asciicast.Marker, Data: asciicast.End}.Line())
	}
}
