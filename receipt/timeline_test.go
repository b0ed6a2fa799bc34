package receipt_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/receipt"
)

func TestATimelineHasEachCallOnceNewestFirst(t *testing.T) {
	dir := t.TempDir()
	recorder, err := receipt.Create(dir, []receipt.Host{{ID: "web"}, {ID: "db"}}, nil)
	require.NoError(t, err)
	defer recorder.Close()
	calls := []receipt.Call{
		{Host: "web", Command: `echo "<Größe>" \ 1`}, {Host: "db", Path: "/etc/app"}, {Intent: "a\tb"},
		{Host: "db", Command: "sleep 9"}, {Host: "web", Command: "sleep 1"},
	}
	for i := range calls {
		require.NoError(t, recorder.Begin(&calls[i]))
	}
	for _, i := range []int{2, 1, 0} {
		require.NoError(t, recorder.End(&calls[i]))
	}
	timeline, err := receipt.ReadTimeline(dir)
	require.NoError(t, err)
	require.NoError(t, recorder.End(&calls[4])) // it was pending when the receipt was read

	for filter, want := range map[receipt.Filter][]int64{
		{}:                    {5, 4, 3, 2, 1},
		{Before: 4}:           {3, 2, 1},
		{Host: "db"}:          {4, 2},
		{Text: "SLEEP"}:       {5, 4},
		{Text: `"<GRÖße>" \`}: {1},
		{Text: "a\tb"}:        {3},
		{Text: "seq"}:         nil,
	} {
		var got []int64
		for call, err := range timeline.Newest(filter) {
			require.NoError(t, err)
			assert.Equal(t, call.Seq == 4, call.Error == receipt.Unfinished)
			got = append(got, call.Seq)
		}
		assert.Equal(t, want, got, filter)
	}
}
