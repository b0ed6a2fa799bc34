package gateway

import (
	"net/http"

	"golang.org/x/sync/semaphore"

	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/mcpserver"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// One run's requests share a budget of bytes, so that no agent can take the
// memory or the connections that the others need.
const (
	requestBudget = 128 << 20
	maxRequests   = 256
)

// An agentServer serves one run's tools. Sessions belong to it, so a session's
// id is of no use with another run's token.
type agentServer struct {
	mcp    *mcpserver.Server
	budget *semaphore.Weighted
}

func newAgentServer(definitions []tools.Definition) *agentServer {
	return &agentServer{mcpserver.New(definitions, mcpserver.Options{}), semaphore.NewWeighted(requestBudget)}
}

func (a *agentServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	cost := int64(tools.MaxArguments) // more than that is never held
	if r.ContentLength >= 0 {
		cost = min(cost, max(r.ContentLength, requestBudget/maxRequests))
	}
	if !a.budget.TryAcquire(cost) {
		w.Header().Set("Retry-After", "1")
		writeFailure(w, api.ErrBusy.Errorf("this run has too many requests under way").Next("Wait for some of them to end"))
		return
	}
	defer a.budget.Release(cost)
	a.mcp.ServeHTTP(w, r)
}

func (a *agentServer) close() { _ = a.mcp.Close() } // it cannot fail

func serveAgent(w http.ResponseWriter, r *request) error {
	r.run.agent.ServeHTTP(w, r.Request)
	return nil
}
