package api

import (
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

// A Token says who holds a bearer token. The gateway keeps only its value's hash.
type Token struct {
	// Name stands in the records of what its holder decides.
	Name string `json:"name"`
	Role Role   `json:"role"`

	// The rest is for a Member alone.
	Workspace string          `json:"workspace,omitempty"` // empty means "default"
	Person    bool            `json:"person,omitempty"`    // false means that a program holds it
	Scopes    []observe.Scope `json:"scopes,omitempty"`    // one at least
}

// A Role says which routes a token opens. No route is open to two roles.
type Role string

// The roles that can be issued. An agent's token comes from starting its run.
const (
	Operator Role = "operator" // hosts, secrets, runs, approvals and tokens, in every workspace
	Member   Role = "member"   // observation in one workspace, as far as its scopes go
)

// An IssuedToken has the token's value, which is given this once.
type IssuedToken struct {
	Token
	Value mask.Secret `json:"value"`
}
