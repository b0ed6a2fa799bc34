package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/semaphore"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// connectLimit leaves a handoff time to reach its hosts, which it does before it answers.
const connectLimit = 30 * time.Second

// A Remote is the tools that a [Server] offers elsewhere over HTTP, such as a
// gateway's. Given to [New], its definitions bridge a client to them.
//
// Only calls and their results cross. The other server can put no question to
// the client, which is on the agent's side and could answer for itself.
type Remote struct {
	transport mcp.StreamableClientTransport
	turn      *semaphore.Weighted // guards session; a lock that a context can give up on
	session   *mcp.ClientSession  // nil until a call needs one
	closing   sync.WaitGroup
}

// NewRemote returns the tools at url, reached through transport. It connects
// when it is first used, and again after a failure. It must be closed.
func NewRemote(url string, transport http.RoundTripper) *Remote {
	return &Remote{turn: semaphore.NewWeighted(1), transport: mcp.StreamableClientTransport{
		Endpoint: url, MaxRetries: -1, DisableStandaloneSSE: true,
		HTTPClient: &http.Client{Transport: tokenCheck{cmp.Or(transport, http.DefaultTransport)}},
	}}
}

var errTokenRefused = errors.New("the token was refused (401 Unauthorized)")

// tokenCheck turns a 401 into an error that a call can tell from a lost link, since that call did not run.
type tokenCheck struct{ next http.RoundTripper }

func (t tokenCheck) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		_ = response.Body.Close() // nothing in it is needed
		return nil, errTokenRefused
	}
	return response, err
}

// Definitions returns the other server's tools. If they cannot be listed before
// ctx ends, it returns why, and planned as tools that call those of their names.
func (r *Remote) Definitions(ctx context.Context, planned []tools.Definition) ([]tools.Definition, error) {
	definitions, err := r.list(ctx)
	if err != nil {
		definitions = slices.Clone(planned)
	}
	for i := range definitions {
		d := &definitions[i]
		d.Text, d.TextSchema, d.Unknown = nil, nil, nil
		d.Call = func(ctx context.Context, arguments json.RawMessage) (json.RawMessage, error) {
			return r.call(ctx, d.Name, arguments)
		}
	}
	return definitions, err
}

func (r *Remote) list(ctx context.Context) (definitions []tools.Definition, _ error) {
	session, err := r.connect(ctx)
	if err != nil {
		return nil, err
	}
	// New adds the notice again.
	purpose := strings.TrimSpace(strings.Replace(session.InitializeResult().Instructions, untrustedNotice, "", 1))
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			r.drop(session)
			return nil, errNotConnected(err)
		}
		schema, _ := json.Marshal(tool.InputSchema) // it came from JSON
		d := tools.Definition{
			Name: tool.Name, Description: tool.Description, InputSchema: schema, Instructions: purpose,
		}
		if hints := tool.Annotations; hints != nil {
			d.ReadOnly, d.Destructive = hints.ReadOnlyHint, hints.DestructiveHint != nil && *hints.DestructiveHint
		}
		definitions = append(definitions, d)
	}
	return definitions, nil
}

func (r *Remote) connect(ctx context.Context) (_ *mcp.ClientSession, err error) {
	ctx, cancel := context.WithTimeout(ctx, connectLimit)
	defer cancel()
	if err := r.turn.Acquire(ctx, 1); err != nil {
		return nil, errNotConnected(err)
	}
	defer r.turn.Release(1)
	if r.session == nil {
		client := mcp.NewClient(&mcp.Implementation{Name: "hostlink"},
			&mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
		if r.session, err = client.Connect(ctx, new(r.transport), nil); err != nil {
			return nil, errNotConnected(err)
		}
	}
	return r.session, nil
}

func errNotConnected(cause error) error {
	if errors.Is(cause, errTokenRefused) {
		cause = errTokenRefused // without the layers that wrap it
	}
	return fault.Unreachable.Errorf("nothing was sent, since the run's tools cannot be reached: %v", cause).
		Next("Ask the person to check the address and the token, and that the run has not ended")
}

// call never sends a call twice.
func (r *Remote) call(ctx context.Context, name string, arguments json.RawMessage) (json.RawMessage, error) {
	session, err := r.connect(ctx)
	if err != nil {
		return nil, err
	}
	params := &mcp.CallToolParams{Name: name}
	if len(arguments) > 0 {
		params.Arguments = arguments
	}
	result, err := session.CallTool(ctx, params)
	refusal, refused := errors.AsType[*jsonrpc.Error](err)
	switch {
	case err == nil:
		return outcomeOf(result)
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, errTokenRefused):
		return nil, errNotConnected(err)
	case refused && refusal.Code == jsonrpc.CodeInvalidParams:
		return nil, fault.BadArguments.Errorf("%s", refusal.Message)
	}
	r.drop(session)
	return nil, fault.LinkLost.Errorf("the run's tools gave no result: %v", err).
		Next("The run may have ended. Check the call's effect before you repeat it")
}

// outcomeOf reads a result's text, which unlike its decoded content keeps the order and the numbers.
func outcomeOf(result *mcp.CallToolResult) (json.RawMessage, error) {
	var text json.RawMessage
	if len(result.Content) == 1 {
		if content, ok := result.Content[0].(*mcp.TextContent); ok {
			text = json.RawMessage(content.Text)
		}
	}
	var failure tools.Failure
	switch {
	case !result.IsError && json.Valid(text):
		return text, nil
	case result.IsError && json.Unmarshal(text, &failure) == nil:
		return nil, fault.Code(failure.Code).Errorf("%s", failure.Message)
	}
	return nil, fault.Failed.Errorf("the other server's result is not JSON").Next("Connect to a gateway or a handoff")
}

// drop has the next call connect anew. The session's other calls go on to their ends.
func (r *Remote) drop(session *mcp.ClientSession) {
	_ = r.turn.Acquire(context.Background(), 1) // connectLimit bounds the wait
	defer r.turn.Release(1)
	if r.session != nil && (session == nil || session == r.session) {
		dropped := r.session
		r.session = nil
		r.closing.Go(func() { _ = dropped.Close() }) // it fails only if the server has gone
	}
}

// Close waits for the calls under way, and disconnects. The other server's run goes on.
func (r *Remote) Close() {
	r.drop(nil)
	r.closing.Wait()
}
