package gateway

import (
	"context"
	"net/http"
	"sync"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// observers has an MCP server for each member's token that has asked for one, so
// that a session is of no use with another token. Its zero value has none.
type observers struct {
	mu      sync.Mutex
	servers map[*holder]*agentServer
}

func (g *Gateway) serveObserver(w http.ResponseWriter, r *request) error {
	if _, err := g.broker.Policy(r.member()); err != nil { // where observation is off, so are its tools
		return err
	}
	server := g.observers.of(g.keyring.find(r.Request), func() []tools.Definition { return g.broker.Tools(r.member()) })
	if server == nil {
		return fault.Cancelled.Errorf("the token was revoked, or the gateway is shutting down").
			Next("Call again once the gateway is back; a revoked token needs a new one in its place")
	}
	server.ServeHTTP(w, r.Request)
	return nil
}

// of returns a holder's server, which ends with its token, or nil if that has ended.
func (o *observers) of(h *holder, definitions func() []tools.Definition) *agentServer {
	o.mu.Lock()
	defer o.mu.Unlock()
	if h == nil || h.life.Err() != nil {
		return nil
	}
	if o.servers == nil {
		o.servers = map[*holder]*agentServer{}
	}
	if o.servers[h] == nil {
		o.servers[h] = newAgentServer(definitions(), "")
		context.AfterFunc(h.life, o.closeEnded)
	}
	return o.servers[h]
}

// closeEnded closes the servers whose tokens have ended. At shutdown that is all.
func (o *observers) closeEnded() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for h, server := range o.servers {
		if h.life.Err() != nil {
			server.close()
			delete(o.servers, h)
		}
	}
}
