package asciicast

import (
	"bytes"
	"io"
)

// End is the text of the [Marker] that is a finished recording's last event.
const End = "the shell has ended"

// IsEnd reports whether e is that marker.
func (e Event) IsEnd() bool { return e.Kind == Marker && e.Data == End }

// HasEnded reports whether a recording's last event is [End]. It reads only the last bytes.
// No other event can end as that one does, since quotes in its text are escaped.
func HasEnded(recording io.ReadSeeker) bool {
	_, want, _ := bytes.Cut(Event{Kind: Marker, Data: End}.Line(), []byte(",")) // without the time
	if _, err := recording.Seek(-int64(len(want)), io.SeekEnd); err != nil {
		return false
	}
	last := make([]byte, len(want))
	_, err := io.ReadFull(recording, last)
	return err == nil && bytes.Equal(last, want)
}
