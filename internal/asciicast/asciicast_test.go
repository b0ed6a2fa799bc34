package asciicast_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/asciicast"
)

const sample = `{"version":2,"width":200,"height":50,"timestamp":1798880400}
[0.25,"o","a && b\r\n\u202e"]
[61.001,"i","ls"]
`

func readAll(text string) (events []asciicast.Event, err error) {
	_, all, err := asciicast.Read(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	for event, err := range all {
		if err != nil {
			return events, err
		}
		events = append(events, event)
	}
	return events, nil
}

func TestARecordingReadsBackUpToItsLastWholeLine(t *testing.T) {
	want := []asciicast.Event{
		{Time: 250 * time.Millisecond, Kind: asciicast.Output, Data: "a && b\r\n\u202e"},
		{Time: 61001 * time.Millisecond, Kind: asciicast.Input, Data: "ls"},
	}
	header := asciicast.NewHeader(200, 50, time.Unix(1798880400, 0))
	assert.Equal(t, sample, string(bytes.Join([][]byte{header.Line(), want[0].Line(), want[1].Line()}, nil)))

	got, err := readAll(sample + `[62,"o","half`)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestADamagedRecordingIsAnError(t *testing.T) {
	for _, text := range []string{"", "{}\n", sample + "[1]\n", sample + "[-1,\"o\",\"\"]\n", sample + "[1,\"o\",2]\n"} {
		_, err := readAll(text)
		assert.Error(t, err, text)
	}
}

func TestOnlyAScreenHasRows(t *testing.T) {
	picture := asciicast.Screen([]string{"a", "", "b"})
	rows, ok := asciicast.Event{Kind: asciicast.Output, Data: picture}.Rows()
	assert.True(t, ok)
	assert.Equal(t, []string{"a", "", "b"}, rows)

	for _, event := range []asciicast.Event{{Kind: asciicast.Input, Data: picture}, {Kind: asciicast.Output, Data: "a"}} {
		_, ok := event.Rows()
		assert.False(t, ok)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		events, _ := readAll(text)
		for _, event := range events {
			var again asciicast.Event
			require.NoError(t, again.UnmarshalJSON(event.Line()))
			assert.Equal(t, event, again)
		}
	})
}
