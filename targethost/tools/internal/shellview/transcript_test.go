package shellview

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/mask"
)

func TestTranscriptStopsAtItsLimit(t *testing.T) {
	var log strings.Builder
	view := New(Config{Columns: 80, Rows: 1, Exact: mask.New(), Transcript: &log})
	view.transcript.size = maxTranscript - int64(len("| fits\n"))
	_, err := io.WriteString(view, "fits\r\n")
	require.NoError(t, err)
	_, _ = io.WriteString(view, "too much\r\n")
	require.ErrorIs(t, view.Type("x", nil), fault.TooLarge)
	_, err = io.WriteString(view, "more")
	require.ErrorIs(t, err, fault.TooLarge)
	require.ErrorIs(t, view.Close(), fault.TooLarge)

	assert.LessOrEqual(t, log.Len(), len("| fits\n"))
	unread, _ := view.Take(false)
	text, _ := unread.Text(MaxKept)
	assert.Contains(t, text, "too much", "the agent still gets the last output")
}
