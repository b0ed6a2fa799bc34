package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/broker"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

// openBroker opens the broker, whose projects are the gateway's workspaces.
func (g *Gateway) openBroker(ctx context.Context) (err error) {
	g.broker, err = broker.Open(ctx,
		broker.Config{Dir: g.config.Dir, Notifier: g.config.Notifier, Secrets: g.secretsOf, Log: g.config.Log})
	return err
}

func (g *Gateway) closeBroker() error {
	if g.broker == nil { // Open failed before it
		return nil
	}
	g.observers.closeEnded()
	return g.broker.Close()
}

// secretsOf returns every sign-in and stand-in secret of a workspace.
func (g *Gateway) secretsOf(_ context.Context, workspace string) (all []mask.Secret, err error) {
	hosts, hostsErr := list(g.db, hostRecords, workspace+"/")
	secrets, secretsErr := list(g.db, secretRecords, workspace+"/")
	err = cmp.Or(hostsErr, secretsErr)
	for _, record := range hosts {
		saved, unsealErr := g.unsealSignIn(record)
		all, err = append(all, saved.signIn().Secrets("host")...), cmp.Or(err, unsealErr)
	}
	for _, record := range secrets {
		standIn, unsealErr := g.standIn(record)
		all, err = append(all, standIn.Secret), cmp.Or(err, unsealErr)
	}
	return all, err
}

func (r *request) member() broker.Caller {
	return broker.Caller{
		Project: r.caller.Workspace, Name: r.caller.Name, Person: r.caller.Person, Scopes: r.caller.Scopes,
	}
}

func (g *Gateway) observeRoutes() []route {
	b := g.broker
	return []route{
		endpoint("GET /v1/observe/projects", api.Operator, "List the workspaces that observation was enabled for",
			func(*request, nothing) ([]observe.Project, error) { return b.Projects() }),
		switchRoute("PUT /v1/observe/projects/{name}", "Enable observation for a workspace", b.Enable),
		switchRoute("DELETE /v1/observe/projects/{name}", "Disable observation for a workspace", b.Disable),

		shows("GET /v1/observe/project", "Name the token's workspace", func(c broker.Caller) (observe.Project, error) {
			_, err := b.Policy(c) // which is refused unless observation is on
			return observe.Project{Name: c.Project, Enabled: true}, err
		}),
		shows("GET /v1/observe/operations", "List the operations and their schemas", b.Operations),
		shows("GET /v1/observe/policy", "Show the policy", b.Policy),
		takes("PUT /v1/observe/policy", "Replace the policy", b.SetPolicy),
		endpoint("GET /v1/observe/audit", api.Member, "List 500 events after a sequence number", g.listAudit, "after"),
		endpoint("GET /v1/observe/audit/latest", api.Member,
			"List the last 100 events, or those before a sequence number",
			g.listLatestAudit, "before"),

		shows("GET /v1/observe/connectors", "List the connectors", b.Connectors),
		endpoint("POST /v1/observe/connectors/{name}/invitation", api.Member,
			"Issue a token to enrol or rotate a connector", g.inviteConnector),
		removes("DELETE /v1/observe/connectors/{name}", "Revoke a connector and its targets", b.RevokeConnector),
		shows("GET /v1/observe/targets", "List the targets", b.Targets),
		endpoint("PUT /v1/observe/targets/{name}", api.Member, "Start a target's enrolment", g.addTarget),
		removes("DELETE /v1/observe/targets/{name}", "Revoke a target", b.RevokeTarget),

		takes("POST /v1/observe/previews", "Check a request, and store nothing", b.Preview),
		takes("POST /v1/observe/requests", "Make a request", b.Create),
		shows("GET /v1/observe/requests", "List the unfinished requests", b.Unfinished),
		endpoint("GET /v1/observe/requests/{id}", api.Member,
			"Show a request, after waiting up to 25 seconds for its end", g.pollRequest, "wait"),
		ends("POST /v1/observe/requests/{id}/cancel", "Cancel a request of one's own", b.Cancel),
		ends("POST /v1/observe/requests/{id}/deny", "Deny a request that awaits approval", b.Deny),
		removes("DELETE /v1/observe/transcripts/{name}", "Delete the transcript of the request with this ID",
			b.DeleteTranscript),

		endpoint("POST /v1/observe/codes", api.Member, "Send a person the code for an action",
			func(r *request, action observe.Action) (nothing, error) {
				return nothing{}, b.SendCode(r.Context(), r.member(), action)
			}),
		takes("POST /v1/observe/actions", "Perform an action with its code", b.Perform),

		{pattern: "POST " + observe.MCPPath, role: api.Member, summary: "Call the observation tools over MCP",
			serve: g.serveObserver},
		{pattern: "GET " + observe.MCPPath, role: api.Member, summary: "Open an MCP session's stream",
			serve: g.serveObserver},
		{pattern: "DELETE " + observe.MCPPath, role: api.Member, summary: "End an MCP session", serve: g.serveObserver},
		g.connectorRoute(),
	}
}

// Anyone can send a connector's message, so the long ones, which only results are,
// share a budget. A flood of them then delays results, and takes no more memory.
const (
	shortMessage    = 16 << 10
	maxLongMessages = 128
)

func (g *Gateway) connectorRoute() route {
	exchange := endpoint("POST /v1/observe/connector", anyone, "Take a connector's signed message",
		func(r *request, message string) (json.RawMessage, error) {
			return g.broker.Exchange(r.Context(), message)
		})
	serve, long := exchange.serve, newBudget(maxLongMessages)
	exchange.serve = func(w http.ResponseWriter, r *request) error {
		if r.ContentLength < 0 || r.ContentLength > shortMessage {
			giveBack, err := long.Take(r.ContentLength)
			if err != nil {
				return err
			}
			defer giveBack()
		}
		return serve(w, r)
	}
	return exchange
}

// The five functions below each make the route for one shape of the broker's methods.

func switchRoute(pattern, summary string, method func(project string) error) route {
	return endpoint(pattern, api.Operator, summary, func(r *request, _ nothing) (nothing, error) {
		return nothing{}, method(r.PathValue("name"))
	})
}

func shows[Out any](pattern, summary string, method func(broker.Caller) (Out, error)) route {
	return endpoint(pattern, api.Member, summary, func(r *request, _ nothing) (Out, error) {
		return method(r.member())
	})
}

func takes[In, Out any](pattern, summary string, method func(broker.Caller, In) (Out, error)) route {
	return endpoint(pattern, api.Member, summary, func(r *request, in In) (Out, error) {
		return method(r.member(), in)
	})
}

func removes(pattern, summary string, method func(broker.Caller, string) error) route {
	return endpoint(pattern, api.Member, summary, func(r *request, _ nothing) (nothing, error) {
		return nothing{}, method(r.member(), r.PathValue("name"))
	})
}

func ends(pattern, summary string, method func(broker.Caller, string) (observe.Request, error)) route {
	return endpoint(pattern, api.Member, summary, func(r *request, _ nothing) (observe.Request, error) {
		return method(r.member(), r.PathValue("id"))
	})
}

func (g *Gateway) inviteConnector(r *request, _ nothing) (observe.Invitation, error) {
	token, err := g.broker.InviteConnector(r.member(), r.PathValue("name"))
	return observe.Invitation{Token: token}, err
}

func (g *Gateway) addTarget(r *request, placement observe.Placement) (nothing, error) {
	return nothing{}, g.broker.AddTarget(r.member(), r.PathValue("name"), placement.Connector)
}

func (g *Gateway) listAudit(r *request, _ nothing) ([]observe.Event, error) {
	after, err := r.wholeNumber("after")
	if err != nil {
		return nil, err
	}
	return g.broker.Audit(r.member(), after)
}

func (g *Gateway) listLatestAudit(r *request, _ nothing) ([]observe.Event, error) {
	before, err := r.wholeNumber("before")
	if err != nil {
		return nil, err
	}
	return g.broker.LatestAudit(r.member(), before)
}

func (g *Gateway) pollRequest(r *request, _ nothing) (observe.Request, error) {
	seconds, err := r.wholeNumber("wait")
	if err != nil {
		return observe.Request{}, err
	}
	return g.broker.Poll(r.Context(), r.member(), r.PathValue("id"), time.Duration(min(seconds, 60))*time.Second)
}

// wholeNumber returns a parameter of the query, or zero if there is none.
func (r *request) wholeNumber(name string) (uint64, error) {
	n, err := strconv.ParseUint(cmp.Or(r.URL.Query().Get(name), "0"), 10, 64)
	if err != nil {
		return 0, fault.BadArguments.Errorf("%s is not a whole number", name).Next("Correct it, or leave it out")
	}
	return n, nil
}
