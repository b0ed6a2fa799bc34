package observe

import (
	"time"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
)

// A Scope is a set of rights in one project.
type Scope string

// The scopes. Each of the last two includes the first, and not the other.
const (
	ScopeRead    Scope = "read"    // list targets and operations, and poll one's own requests
	ScopeRequest Scope = "request" // preview, create and cancel
	ScopeManage  Scope = "manage"  // policy, connectors, targets, the audit, and everyone's requests
)

// A Policy says what a project's requesters may ask for. The zero value allows nothing.
type Policy struct {
	Revision   uint64   `json:"revision"`   // set by the broker
	Operations []string `json:"operations"` // those of the catalog that are allowed
	// those of them that need no approval; only a person adds one, by ChangePolicy
	Unattended []string     `json:"unattended"`
	Limits     grant.Limits `json:"limits"`
	KeepDays   int          `json:"keep_days"` // until a request and its transcript are removed; zero is never
}

// An Operation is one of the catalog, with the policy's word on it.
type Operation struct {
	grant.Operation
	Allowed       bool `json:"allowed"`
	NeedsApproval bool `json:"needs_approval"`
}

// A Target is a server as requesters know it.
type Target struct {
	Name      string `json:"name"`
	State     string `json:"state"` // pending, enabled, host_key_changed or revoked
	Connector string `json:"connector"`
	Online    bool   `json:"online"`    // whether its connector is asking for work
	Probed    bool   `json:"probed"`    // the connector has met the forced gate
	Confirmed bool   `json:"confirmed"` // an owner has given the host key's fingerprint
	Authority uint64 `json:"authority"`
}

// A Placement names the connector that reaches a target.
type Placement struct {
	Connector string `json:"connector"`
}

// A Connector is a connector as its project's managers know it.
type Connector struct {
	Name   string `json:"name"`
	State  string `json:"state"` // pending, enabled or revoked
	Online bool   `json:"online"`
}

// A Project is a workspace that observation has been enabled for.
type Project struct {
	Name    string `json:"name"`
	Enabled bool   `json:"enabled"` // false once it has been turned off again
}

// An Invitation has a connector's enrolment token, which is given this once.
type Invitation struct {
	Token mask.Secret `json:"token"`
}

// An Event is one line of a project's audit. It holds aliases and codes, and no
// destination, account, key, grant, output or error text.
type Event struct {
	Sequence  uint64    `json:"sequence"` // from 1, with no gaps
	Time      time.Time `json:"time"`
	Kind      string    `json:"kind"`  // such as request.queued, grant.used or target.revoked
	Actor     string    `json:"actor"` // a caller's name, connector:NAME, or broker
	Request   string    `json:"request,omitempty"`
	Operation string    `json:"operation,omitempty"`
	Target    string    `json:"target,omitempty"`
	Connector string    `json:"connector,omitempty"`
	Code      string    `json:"code,omitempty"` // of a failure
	Policy    uint64    `json:"policy"`         // the revision in force
	Authority uint64    `json:"authority,omitempty"`
}

// An Action is something that only a person may do, with the manage scope and a
// one-use code, and never for a request of their own.
type Action struct {
	Kind    ActionKind `json:"kind"`
	Subject string     `json:"subject,omitempty"`  // a request's ID or a target's name
	HostKey string     `json:"host_key,omitempty"` // for Confirm: the fingerprint, as read on the server itself
	Policy  Policy     `json:"policy,omitzero"`    // for ChangePolicy: the whole new policy
	Code    string     `json:"code,omitempty"`     // as the notifier delivered it; empty when asking for one
}

// ActionKind tells actions apart.
type ActionKind string

// The actions, and their subjects.
const (
	Approve         ActionKind = "approve"     // a request
	Confirm         ActionKind = "confirm"     // a target
	ShowFingerprint ActionKind = "fingerprint" // none: it is that of the project's signing key
	ShowAuthority   ActionKind = "authority"   // a target
	ShowTranscript  ActionKind = "transcript"  // a request
	ChangePolicy    ActionKind = "policy"      // none: this is the way to make an operation unattended
)

// An Outcome is what an action gives its person.
type Outcome struct {
	Text       string `json:"text"`                 // what was shown or done; safe at a terminal
	Transcript []byte `json:"transcript,omitempty"` // the exact bytes, for ShowTranscript
}
