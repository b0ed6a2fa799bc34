// Package asciicast writes and reads a terminal's recording in asciinema's format,
// version 2: a line of JSON for the header, and then one for each event.
package asciicast

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/visible"
)

const (
	version = 2
	// maxSeconds keeps an event's time within a [time.Duration].
	maxSeconds = 1e9
)

// A Header is the first line of a recording.
type Header struct {
	Version int `json:"version"`
	Width   int `json:"width"`
	Height  int `json:"height"`
	// Timestamp is when the recording began, in Unix seconds.
	Timestamp int64 `json:"timestamp"`
}

// NewHeader returns the header of a recording that began at start.
func NewHeader(columns, rows int, start time.Time) Header {
	return Header{Version: version, Width: columns, Height: rows, Timestamp: start.Unix()}
}

// Line returns the header as it stands in a file.
func (h Header) Line() []byte {
	line, _ := visible.JSON(h, "") // numbers always encode
	return line
}

// A Kind says what an event holds.
type Kind string

// The kinds of event.
const (
	Output Kind = "o" // bytes for the terminal
	Input  Kind = "i" // what was typed
	Marker Kind = "m" // a remark
)

// An Event is something that happened at a time since the recording began.
type Event struct {
	Time time.Duration
	Kind Kind
	Data string
}

// Line returns the event as it stands in a file.
func (e Event) Line() []byte {
	line, _ := visible.JSON([]any{float64(e.Time.Milliseconds()) / 1000, e.Kind, e.Data}, "") // these always encode
	return line
}

// UnmarshalJSON reads what [Event.Line] wrote.
func (e *Event) UnmarshalJSON(line []byte) error {
	var seconds float64
	fields := []any{&seconds, &e.Kind, &e.Data}
	if err := json.Unmarshal(line, &fields); err != nil {
		return err
	}
	if len(fields) != 3 || seconds < 0 || seconds > maxSeconds {
		return errors.New("an event is a time, a kind and a text")
	}
	e.Time = time.Duration(seconds * float64(time.Second)).Round(time.Millisecond)
	return nil
}

// Read returns a recording's header, and streams its events up to the first error.
// A last line that is not whole has not been written yet, and is left out.
func Read(r io.Reader) (Header, iter.Seq2[Event, error], error) {
	lines := bufio.NewReader(r)
	var header Header
	if err := next(lines, &header); err != nil {
		return Header{}, nil, fmt.Errorf("the recording has no header: %w", err)
	}
	if header.Version != version {
		return Header{}, nil, fmt.Errorf("the recording has version %d, not %d", header.Version, version)
	}
	return header, func(yield func(Event, error) bool) {
		for {
			var event Event
			if err := next(lines, &event); errors.Is(err, io.EOF) || !yield(event, err) || err != nil {
				return
			}
		}
	}, nil
}

func next[T Header | Event](lines *bufio.Reader, into *T) error {
	line, err := lines.ReadBytes('\n')
	if err != nil {
		return err
	}
	return json.Unmarshal(line, into)
}
