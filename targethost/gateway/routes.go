package gateway

import (
	"net/http"
	"reflect"
	"slices"

	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

// routes is all that the gateway answers. openapi.json is written from it.
func (g *Gateway) routes() []route {
	return slices.Concat(g.hostRoutes(), g.secretRoutes(), g.runRoutes(), g.approvalRoutes(), g.tokenRoutes(),
		g.observeRoutes(), scratchRoutes(), g.consoleRoutes(), g.aboutRoutes())
}

// The roles besides those that package api can issue.
const (
	agentRole api.Role = "agent"  // one run's tools
	anyone    api.Role = "anyone" // of a route that takes no token, and checks its caller itself
)

// A route is one operation of the API.
type route struct {
	pattern string   // as for [http.ServeMux]
	role    api.Role // the one kind of token that opens it
	summary string
	query   []string     // the names of its parameters, all optional
	in, out reflect.Type // of the bodies; nil for none
	lines   bool         // the answer is a stream, with one out on each line
	// serve returns an error only if it has written nothing.
	serve func(http.ResponseWriter, *request) error
}

// nothing stands for the body of a request or an answer that has none.
type nothing struct{}

// endpoint returns the route for a function from JSON to JSON.
func endpoint[In, Out any](
	pattern string, role api.Role, summary string, handle func(*request, In) (Out, error), query ...string,
) route {
	return route{
		pattern: pattern, role: role, summary: summary, query: query, in: bodyType[In](), out: bodyType[Out](),
		serve: func(w http.ResponseWriter, r *request) error {
			var in In
			if err := readJSON(w, r.Request, &in); err != nil {
				return err
			}
			out, err := handle(r, in)
			switch {
			case err != nil:
				return err
			case bodyType[Out]() == nil:
				w.WriteHeader(http.StatusNoContent)
			default:
				writeJSON(w, http.StatusOK, api.Reveal(out))
			}
			return nil
		},
	}
}

func bodyType[T any]() reflect.Type {
	if t := reflect.TypeFor[T](); t != reflect.TypeFor[nothing]() {
		return t
	}
	return nil
}
