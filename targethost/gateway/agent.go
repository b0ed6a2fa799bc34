package gateway

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/hostlink-sdk/hostlink/internal/budget"
	"github.com/hostlink-sdk/hostlink/targethost/mcpserver"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// maxRequests is one run's budget, so that no agent can take the memory or the
// connections that the others need. It is twice the calls that the tools take at
// once, so that a cancellation gets through.
const maxRequests = 256

// An agentServer serves one run's tools. Sessions belong to it, so a session's
// id is of no use with another run's token.
type agentServer struct {
	mcp      *mcpserver.Server
	requests budget.Budget
	posts    *semaphore.Weighted // held by the requests that an answer is owed to
}

func newAgentServer(definitions []tools.Definition, instructions string) *agentServer {
	return &agentServer{
		mcp:      mcpserver.New(definitions, mcpserver.Options{Instructions: instructions}),
		requests: newBudget(maxRequests), posts: semaphore.NewWeighted(maxRequests),
	}
}

func (a *agentServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	giveBack, err := a.requests.Take(r.ContentLength)
	if err != nil {
		writeFailure(w, err)
		return
	}
	defer giveBack()
	if r.Method == http.MethodPost {
		if !a.posts.TryAcquire(1) { // the budget leaves room, so a stop is waiting
			writeFailure(w, errClosed())
			return
		}
		defer a.posts.Release(1)
	}
	a.mcp.ServeHTTP(w, r)
}

// interruptCalls cancels the agents' calls, and gives their answers a moment to go
// out. A request that is cancelled first would end as a success with no body.
func (g *Gateway) interruptCalls() {
	g.changing.Lock()
	open := slices.DeleteFunc(slices.Collect(maps.Values(g.runs)), func(r *run) bool { return r.agent == nil })
	g.changing.Unlock()
	grace, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	var answering sync.WaitGroup
	for _, r := range open {
		answering.Go(func() {
			r.calls.Swap(newPeriod()).end()
			if r.agent.posts.Acquire(grace, maxRequests) == nil {
				r.agent.posts.Release(maxRequests)
			}
		})
	}
	answering.Wait()
}

func (a *agentServer) close() { _ = a.mcp.Close() } // it cannot fail

func serveAgent(w http.ResponseWriter, r *request) error {
	r.run.agent.ServeHTTP(w, r.Request)
	return nil
}

// minCost is the bytes that even the smallest piece of work counts for.
const minCost = 512 << 10

func newBudget(count int64) budget.Budget { return budget.New(count, minCost, tools.MaxArguments) }
