package mcpserver_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/mcpserver"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// bridgeTo returns a client that would say yes to any question, and the count of those that it got.
func bridgeTo(t *testing.T, far http.Handler, planned ...tools.Definition) (*mcp.ClientSession, *atomic.Int32) {
	t.Helper()
	server := httptest.NewServer(far)
	t.Cleanup(server.Close)
	remote := mcpserver.NewRemote(server.URL, server.Client().Transport)
	t.Cleanup(remote.Close)
	definitions, _ := remote.Definitions(t.Context(), planned)
	near := httptest.NewServer(mcpserver.New(definitions, mcpserver.Options{}))
	t.Cleanup(near.Close)
	asked := new(atomic.Int32)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			asked.Add(1)
			return &mcp.ElicitResult{Action: "accept"}, nil
		},
	}).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: near.URL}, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return session, asked
}

func TestNoQuestionCrossesTheBridge(t *testing.T) {
	t.Parallel()
	var answered atomic.Bool
	far := mcp.NewServer(&mcp.Implementation{Name: "asks"}, nil)
	far.AddTool(&mcp.Tool{Name: "ask", InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			answered.Store(len(request.Params.InputResponses) > 0)
			return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"allow": &mcp.ElicitParams{Message: "Allow?"}}}, nil
		})
	session, asked := bridgeTo(t, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return far },
		&mcp.StreamableHTTPOptions{Stateless: true}))
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "ask"})
	require.NoError(t, err)
	assert.True(t, result.IsError)
	assert.Zero(t, asked.Load())
	assert.False(t, answered.Load())
}

func TestBridgeWaitsForItsServerAndPassesCancellationOn(t *testing.T) {
	t.Parallel()
	began, ended := make(chan struct{}), make(chan struct{})
	hang := tools.Define(tools.Definition{Name: "hang"}, func(ctx context.Context, _ struct{}) (struct{}, error) {
		close(began)
		<-ctx.Done()
		close(ended)
		return struct{}{}, ctx.Err()
	})
	var up atomic.Bool
	far := mcpserver.New([]tools.Definition{hang}, mcpserver.Options{})
	session, _ := bridgeTo(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if up.Load() {
			far.ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}), hang)
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "hang"})
	require.NoError(t, err)
	assert.Contains(t, result.Content[0].(*mcp.TextContent).Text, "nothing was sent")

	up.Store(true)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-began
		cancel()
	}()
	_, err = session.CallTool(ctx, &mcp.CallToolParams{Name: "hang"})
	require.ErrorIs(t, err, context.Canceled)
	<-ended
}
