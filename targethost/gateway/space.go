package gateway

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/service/names"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

const defaultWorkspace = "default"

// settle fills in a space's defaults, and checks it.
func settle(space *api.Space) error {
	space.Workspace, space.Environment = cmp.Or(space.Workspace, defaultWorkspace), cmp.Or(space.Environment, api.Test)
	if space.Environment != api.Live && space.Environment != api.Test {
		return fault.BadArguments.Errorf("there is no environment %s", space.Environment).Next("Use live or test")
	}
	return names.Check("workspace", space.Workspace)
}

// keyIn returns the store's key for a name in a settled space. With an empty
// name, that is the prefix of them all.
func keyIn(space api.Space, name string) string {
	return space.Workspace + "/" + string(space.Environment) + "/" + name
}

// spaceQuery names the parameters that [spaceOf] reads.
func spaceQuery() []string { return []string{"workspace", "environment"} }

func spaceOf(query url.Values) api.Space {
	return api.Space{Workspace: query.Get("workspace"), Environment: api.Environment(query.Get("environment"))}
}

// key returns the store's key for what the request's path and query name.
func (r *request) key() (string, error) {
	space := spaceOf(r.URL.Query())
	err := settle(&space)
	return keyIn(space, r.PathValue("name")), err
}

// lists reports whether a listing includes space. What the query leaves out,
// it does not narrow.
func (r *request) lists(space api.Space) bool {
	asked := spaceOf(r.URL.Query())
	return cmp.Or(asked.Workspace, space.Workspace) == space.Workspace &&
		cmp.Or(asked.Environment, space.Environment) == space.Environment
}

func namesOf(hosts []hostRecord) []string {
	list := []string{}
	for _, host := range hosts {
		list = append(list, host.Name)
	}
	return list
}

// checkKnown refuses a misspelt host, which could leave the real one unguarded.
func checkKnown(known []string, named ...[]string) error {
	if unknown := names.Without(slices.Concat(named...), known...); len(unknown) > 0 {
		return fault.UnknownHost.Errorf("%s is not among the hosts of this workspace and environment", unknown[0]).
			Next("Use one of [%s]", strings.Join(known, ", "))
	}
	return nil
}
