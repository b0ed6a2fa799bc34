package mcpserver_test

import (
	"encoding/json"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/receipt"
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

func TestACallToAnUnknownNameIsLogged(t *testing.T) {
	var logged []receipt.Call
	run, err := runner.Start(t.Context(), runner.Config{Dir: t.TempDir(), Observe: func(call receipt.Call) { logged = append(logged, call) }})
	require.NoError(t, err)
	server := mcpserver.New(run.Tools().Definitions(), mcpserver.Options{})
	for _, transport := range []mcp.Transport{stdio(t, server), web(t, server)} {
		session := connect(t, transport, "", nil)
		_, err = session.CallTool(t.Context(), &mcp.CallToolParams{Name: "host_exec"})
		require.ErrorContains(t, err, "no tool named host_exec. Use one of host_list")
		_, failed := call(t, session, "host_list", nil)
		assert.False(t, failed)
	}
	require.NoError(t, run.Close())
	require.Len(t, logged, 4)
	for _, line := range []receipt.Call{logged[0], logged[2]} {
		assert.Equal(t, "unknown", line.Tool)
		assert.Contains(t, line.Message, "host_exec")
	}
}

func BenchmarkNew(b *testing.B) {
	definitions := runTools(b)
	b.ReportAllocs()
	for b.Loop() {
		require.NoError(b, mcpserver.New(definitions, mcpserver.Options{}).Close())
	}
}
