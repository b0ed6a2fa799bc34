package api

import (
	"time"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
)

// RunSettings start a run. The zero value reaches every host of the default
// space, and asks nobody.
type RunSettings struct {
	Space
	// Label is for the operator. It may be empty.
	Label string `json:"label,omitempty"`
	// Allow narrows the run to these hosts. Nil means all of the space's in
	// Enforce mode, and none in LogOnly, so that each one used is reported.
	Allow []string `json:"allow,omitzero"`
	// Mode says what becomes of a call outside Allow. Empty means Enforce.
	Mode Mode `json:"mode,omitempty"`
	// Ask holds the classes of call that wait for an operator, and AskByHost
	// takes its place for the hosts in it.
	Ask       approval.Classes            `json:"ask,omitempty"`
	AskByHost map[string]approval.Classes `json:"ask_by_host,omitempty"`
	// AskSeconds is how long a call waits before it is denied. Zero means 300.
	AskSeconds int `json:"ask_seconds,omitempty"`
	// MaskFound also masks the secrets that the run finds on its hosts.
	MaskFound bool `json:"mask_found,omitempty"`
	// Record says how much its receipt keeps of each call. Empty means changes.
	Record receipt.Level `json:"record,omitempty"`
}

// A Mode says what becomes of a call to a host that is not on a run's list.
type Mode string

// The modes.
const (
	Enforce Mode = "enforce"  // it is denied
	LogOnly Mode = "log-only" // it goes through as unlisted
)

// A Run is one agent's use of the gateway.
type Run struct {
	ID       string      `json:"id"`
	Settings RunSettings `json:"settings"`
	// State is that of its receipt. Only an open run takes calls.
	State receipt.State `json:"state"`
	// Problem says why the receipt could not be completed, if so.
	Problem string `json:"problem,omitempty"`
	// Hosts and Secrets are those that its space had when it started.
	Hosts   []string `json:"hosts"`
	Secrets []string `json:"secrets,omitempty"`
	// Shells and Jobs name those that are live, by host.
	Shells   map[string][]string `json:"shells,omitempty"`
	Jobs     map[string][]string `json:"jobs,omitempty"`
	Dir      string              `json:"dir"` // holds scratch/ and receipts/
	Started  time.Time           `json:"started"`
	LastUsed time.Time           `json:"last_used"`
	// Activity has the latest calls, oldest first, when one run is shown.
	Activity []Call `json:"activity,omitzero"`
}

// A StartedRun has the agent's token, which is given this once.
type StartedRun struct {
	Run
	Token mask.Secret `json:"token"`
	// Addresses are those at which the gateway listens, the likeliest for an agent first.
	Addresses []string `json:"addresses,omitempty"`
}

// A Call is a line of a run's call logs, and where that call was bound.
type Call struct {
	receipt.Call
	// Connection is the host's user@host:port.
	Connection string `json:"connection,omitempty"`
	// HostKey is the fingerprint that the host was held to at the time.
	HostKey string `json:"host_key,omitempty"`
}

// Network is what a run may reach, and what it has tried to.
type Network struct {
	Mode  Mode     `json:"mode"`
	Allow []string `json:"allow"`
	// Missing has the hosts that the run has ever called and Allow lacks.
	Missing []string `json:"missing"`
	// Events are the latest calls that had a decision, which is in their Network
	// field, oldest first.
	Events []Call `json:"events"`
}

// A NetworkChange changes a run while it works. What is empty stays as it is.
type NetworkChange struct {
	Mode Mode `json:"mode,omitempty"`
	// Allow adds hosts to the list, and Deny then takes hosts off it.
	Allow []string `json:"allow,omitempty"`
	Deny  []string `json:"deny,omitempty"`
}

// An AskChange changes which calls of a run wait, from its next call on. What it
// leaves out stays as it is.
type AskChange struct {
	Ask *approval.Classes `json:"ask,omitempty"`
	// AskByHost gives hosts classes of their own. With nil, a host follows Ask again.
	AskByHost map[string]*approval.Classes `json:"ask_by_host,omitempty"`
}

// An Approval is a call that waits for an operator, and where it would go: two
// spaces may each have a host of the same name.
type Approval struct {
	approval.Pending
	Space
	Connection string `json:"connection"` // user@host:port
}

// A Denial refuses a call that waits for approval.
type Denial struct {
	// Reason, if any, is passed on to the agent.
	Reason string `json:"reason,omitempty"`
}
