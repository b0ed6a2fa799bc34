package console

import "github.com/hostlink-sdk/hostlink/targethost/gateway/api"

// Access is who a person is, and what they reach. A source that is nil has no pages.
type Access struct {
	// Name stands in the record of each answer that the person gives.
	Name string
	// Revoked ends the person's links and sessions when it is closed. It may be nil.
	Revoked <-chan struct{}

	Approvals Approvals
	Runs      Runs

	// Operator opens a gateway's hosts and its runs' rules, and Owner a project's observation.
	// Each is a client with the person's own token.
	Operator, Owner *api.Client
}

// An area is one entry of the navigation, and the pages behind it.
type area struct {
	// Title is empty for routes that add to the entry with the same Path.
	Title string
	// Path is that of its first page, and names its icon.
	Path string
	// open says whether a person may use the area's routes.
	open func(Access) bool
	// routes has patterns such as "POST /runs/{run}/stop". Only a POST may change anything.
	routes map[string]route
	// count, unless nil, says how many things wait there for the person.
	count func(*visit) int
}

// areas returns all of them, in the order of the navigation.
func areas() []area {
	return []area{
		approvalsArea(),
		runsArea(),
		shellsArea(),
		hostsArea(), networkArea(), requestsArea(), auditArea(),
	}
}

func (a Access) revoked() bool {
	select {
	case <-a.Revoked:
		return true
	default:
		return false
	}
}
