package mcpserver_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/mcpserver"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

func runTools(tb testing.TB) []tools.Definition {
	tb.Helper()
	run, err := runner.Start(tb.Context(), runner.Config{Dir: tb.TempDir()})
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = run.Close() })
	return run.Tools().Definitions()
}

// A model reads the list on every turn.
func TestTheListOfARunsToolsIsShort(t *testing.T) {
	list, err := connect(t, stdio(t, mcpserver.New(runTools(t), mcpserver.Options{})), "", nil).ListTools(t.Context(), nil)
	require.NoError(t, err)
	text, err := json.Marshal(list)
	require.NoError(t, err)
	t.Logf("%d tools in %d bytes", len(list.Tools), len(text))
	assert.LessOrEqual(t, len(text), 12_000)
}

func BenchmarkNew(b *testing.B) {
	definitions := runTools(b)
	b.ReportAllocs()
	for b.Loop() {
		require.NoError(b, mcpserver.New(definitions, mcpserver.Options{}).Close())
	}
}
