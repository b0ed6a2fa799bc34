package api

import (
	"net/url"
	"time"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
)

// A Space is what a run can see: the hosts and secrets of one environment of
// one workspace.
type Space struct {
	Workspace   string      `json:"workspace,omitempty"`   // empty means "default"
	Environment Environment `json:"environment,omitempty"` // empty means Test
}

// Query returns the query string, with its "?", by which a path names the space.
// The zero Space needs none.
func (s Space) Query() string {
	if s == (Space{}) {
		return ""
	}
	return "?" + url.Values{"workspace": {s.Workspace}, "environment": {string(s.Environment)}}.Encode()
}

// An Environment keeps the hosts that matter apart from those to try things on.
type Environment string

// The environments.
const (
	Live Environment = "live"
	Test Environment = "test"
)

// A Host is a saved server. Its sign-in is never part of an answer.
type Host struct {
	Space
	Name    string               `json:"name"`
	Address string               `json:"address"` // user@host:port
	Workdir string               `json:"workdir,omitempty"`
	Shell   targethost.ShellKind `json:"shell,omitempty"`
	HostKey HostKey              `json:"host_key"`
	// KeyChanged says that the server has shown another key, which stops all
	// calls to it until one is pinned.
	KeyChanged bool      `json:"key_changed"`
	Pinned     time.Time `json:"pinned"`
}

// A HostKey is the key by which a server proves itself.
type HostKey struct {
	Type        string `json:"type"`
	Fingerprint string `json:"fingerprint"`
}

// A Scan asks which key a server shows, so that a person can confirm it.
type Scan struct {
	Address string `json:"address"` // [user@]host[:port]
}

// A NewHost is a server to save. Only Space, Workdir and Shell may be empty.
type NewHost struct {
	Space
	Name        string               `json:"name"`
	Address     string               `json:"address"` // user@host[:port]
	Workdir     string               `json:"workdir,omitempty"`
	Shell       targethost.ShellKind `json:"shell,omitempty"`
	Fingerprint string               `json:"fingerprint"`
	SignIn      SignIn               `json:"sign_in"`
}

// A HostChange changes a saved host. What is empty stays as it is. The address
// never changes, as that would send the sign-in to another server.
type HostChange struct {
	// Fingerprint pins a key, and voids the approvals given under the old one.
	Fingerprint string `json:"fingerprint,omitempty"`
	// SignIn replaces the whole sign-in. Runs that have begun lose the host.
	SignIn SignIn `json:"sign_in,omitzero"`
}

// A SignIn is every secret for one server. It needs a Key or a Password.
type SignIn struct {
	Key          mask.Secret `json:"key,omitzero"`          // the content of a private key file
	Certificate  string      `json:"certificate,omitempty"` // the content of its -cert.pub file
	Passphrase   mask.Secret `json:"passphrase,omitzero"`
	Password     mask.Secret `json:"password,omitzero"`
	SudoPassword mask.Secret `json:"sudo_password,omitzero"`
}

// A Secret is a value that an agent can use on some hosts, and cannot see.
type Secret struct {
	Space
	Name    string   `json:"name"`
	StandIn string   `json:"stand_in"` // what the agent writes in the value's place
	Hosts   []string `json:"hosts"`
}

// A NewSecret binds a value to saved hosts of its space.
type NewSecret struct {
	Space
	Name  string      `json:"name"`
	Value mask.Secret `json:"value"`
	Hosts []string    `json:"hosts"`
}
