package shellview_test

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/asciicast"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/shellview"
)

// record returns the events of a shell that play drives, but for its end.
func record(t *testing.T, play func(*screen)) (events []asciicast.Event) {
	t.Helper()
	var file bytes.Buffer
	synctest.Test(t, func(t *testing.T) {
		config := shellview.Config{Columns: 40, Rows: 3, Exact: masker, Transcript: io.Discard, Recording: &file}
		s := &screen{View: shellview.New(config), t: t}
		play(s)
		synctest.Wait()
		assert.False(t, asciicast.HasEnded(bytes.NewReader(file.Bytes())))
		require.NoError(t, s.Close())
	})
	require.True(t, asciicast.HasEnded(bytes.NewReader(file.Bytes())))
	header, all, err := asciicast.Read(&file)
	require.NoError(t, err)
	assert.Equal(t, [2]int{40, 3}, [2]int{header.Width, header.Height})
	for event, err := range all {
		require.NoError(t, err)
		events = append(events, event)
	}
	return events[:len(events)-1]
}

func TestNoOutputPassesForARecordingsEnd(t *testing.T) {
	events := record(t, func(s *screen) {
		s.print(`","m","` + asciicast.End)
		time.Sleep(2 * time.Second)
	})
	assert.Len(t, events, 1)
}

func TestARecordingHasMaskedTextAtTheTimeItWasPrinted(t *testing.T) {
	events := record(t, func(s *screen) {
		s.print("$ ")
		time.Sleep(2 * time.Second)
		require.NoError(s.t, s.Type("echo "+secret, []string{"enter"}))
		time.Sleep(100 * time.Millisecond)
		s.print("\x1b]0;title\a" + secret[:4] + "\x1b[1m" + secret[4:] + " \u202e\r\n")
		time.Sleep(5 * time.Second)
	})
	assert.Equal(t, []asciicast.Event{
		{Time: 0, Kind: asciicast.Output, Data: "$ "},
		{Time: 2 * time.Second, Kind: asciicast.Input, Data: `"echo [masked:pw]" <enter>`},
		{Time: 2100 * time.Millisecond, Kind: asciicast.Output, Data: `[masked:pw] \u202e` + "\r\n"},
	}, events)
}

func TestARecordingHasAFullScreenProgramAsMaskedPictures(t *testing.T) {
	events := record(t, func(s *screen) {
		s.print("\x1b[?1049h\x1b[2;1H\x1b[31mkey\x1b[m \x1b[2;9H" + secret[4:] + "\x1b[2;5H\x1b[7m" + secret[:4] + "\x1b[m\x1b[H")
		time.Sleep(3 * time.Second)
		s.print("\x1b[H")
		time.Sleep(3 * time.Second)
		s.print("\x1b[?1049lbye\r\n")
	})
	assert.Equal(t, []asciicast.Event{
		{Time: 0, Kind: asciicast.Output, Data: asciicast.Screen([]string{"", "\x1b[31mkey\x1b[m [masked:pw]", ""})},
		{Time: 6 * time.Second, Kind: asciicast.Output, Data: asciicast.LeaveScreen},
		{Time: 6 * time.Second, Kind: asciicast.Output, Data: "bye\r\n"},
	}, events)
}

func TestAFullRecordingEndsWithARemark(t *testing.T) {
	events := record(t, func(s *screen) {
		for range 4 {
			require.NoError(s.t, s.Type(strings.Repeat("x", 6<<20), nil))
		}
	})
	require.Len(t, events, 3)
	assert.Equal(t, asciicast.Event{Kind: asciicast.Marker, Data: "the recording is full; the transcript has the rest"}, events[2])
}
