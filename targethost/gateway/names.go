package gateway

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

const (
	defaultWorkspace = "default"
	maxName          = 48
)

// checkName keeps a name fit for a path, a store's key and a terminal. It does
// not repeat one that it refuses, which may be a secret in the wrong place.
func checkName(what, name string) error {
	const first = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	if name == "" || len(name) > maxName || !strings.Contains(first, name[:1]) || strings.Trim(name, first+"-_") != "" {
		return fault.BadArguments.Errorf("the %s has no usable name", what).
			Next(`Use up to %d letters, digits, "-" and "_", starting with a letter or a digit`, maxName)
	}
	return nil
}

// settle fills in a space's defaults, and checks it.
func settle(space *api.Space) error {
	space.Workspace, space.Environment = cmp.Or(space.Workspace, defaultWorkspace), cmp.Or(space.Environment, api.Test)
	if space.Environment != api.Live && space.Environment != api.Test {
		return fault.BadArguments.Errorf("there is no environment %s", space.Environment).Next("Use live or test")
	}
	return checkName("workspace", space.Workspace)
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
	return cmp.Or(asked.Workspace, space.Workspace) == space.Workspace && cmp.Or(asked.Environment, space.Environment) == space.Environment
}

func namesOf(hosts []hostRecord) []string {
	names := []string{}
	for _, host := range hosts {
		names = append(names, host.Name)
	}
	return names
}

// checkKnown refuses a misspelt host, which could leave the real one unguarded.
func checkKnown(known []string, named ...[]string) error {
	if unknown := without(slices.Concat(named...), known...); len(unknown) > 0 {
		return fault.UnknownHost.Errorf("%s is not among the hosts of this workspace and environment", unknown[0]).
			Next("Use one of [%s]", strings.Join(known, ", "))
	}
	return nil
}

// sortedSet returns a new list, never nil, with each name once.
func sortedSet(names ...[]string) []string {
	set := append([]string{}, slices.Concat(names...)...)
	slices.Sort(set)
	return slices.Compact(set)
}

// without returns a new list, never nil, of the names that are not among others.
func without(names []string, others ...string) []string {
	return slices.DeleteFunc(append([]string{}, names...), func(name string) bool { return slices.Contains(others, name) })
}
