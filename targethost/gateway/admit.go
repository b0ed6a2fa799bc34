package gateway

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

// A request has passed the check of its token. Its context also ends when that
// token is revoked, and when the gateway closes.
type request struct {
	*http.Request
	caller api.Token // zero on a route for anyone
	run    *run      // for an agent alone
}

func (g *Gateway) newHandler() http.Handler {
	mux := http.NewServeMux()
	for _, route := range g.routes() {
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Cache-Control", "no-store")
			if err := g.admit(route, w, r); err != nil {
				writeFailure(w, err)
			}
		})
	}
	mux.Handle(api.ConsolePath+"/", g.console)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		writeFailure(w, fault.NotFound.Errorf("the gateway has no route with this method and path").
			Next("See openapi.json"))
	})
	return mux
}

// admit is the one way to a route.
func (g *Gateway) admit(route route, w http.ResponseWriter, r *http.Request) error {
	if g.life.Err() != nil {
		return errClosed()
	}
	holder := &holder{life: g.life}
	if route.role != anyone {
		if holder = g.keyring.find(r); holder == nil {
			w.Header().Set("WWW-Authenticate", "Bearer")
			return api.ErrUnauthorized.Errorf("the token is missing, unknown or revoked").
				Next("Send a bearer token that this gateway issued")
		}
		if holder.token.Role != route.role {
			return api.ErrForbidden.Errorf("this route is for the role %s, and the token has the role %s", route.role,
				holder.token.Role).
				Next("Use a token of that role, which comes from hostlink %s", tokenSources[route.role])
		}
	}
	if err := route.checkQuery(r.URL.RawQuery); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(holder.life, cancel)()
	err := route.serve(w, &request{Request: r.WithContext(ctx), caller: holder.token, run: holder.run})
	if err == nil && route.role == api.Operator && r.Method != http.MethodGet {
		g.config.Log.Info("request", "by", holder.token.Name, "method", r.Method, "path", r.URL.EscapedPath())
	}
	return err
}

// checkQuery refuses a parameter that would go unheeded: a host that was meant
// for ?environment=live must not be saved, or removed, in test.
func (r route) checkQuery(raw string) error {
	query, err := url.ParseQuery(raw)
	sound := err == nil
	for name, values := range query {
		sound = sound && len(values) == 1 && slices.Contains(r.query, name)
	}
	if !sound {
		return fault.BadArguments.Errorf("the query of %s may hold only [%s], each once", r.pattern,
			strings.Join(r.query, ", ")).
			Next("Compare it with openapi.json")
	}
	space := spaceOf(query)
	return settle(&space)
}

func errClosed() error {
	return fault.Cancelled.Errorf("the gateway is shutting down").Next("Try again once it is back")
}

// tokenSources names the command that issues a token of each role.
var tokenSources = map[api.Role]string{
	api.Operator: "tokens add --operator", api.Member: "tokens add --scope", agentRole: "runs start",
}
