// Package relay holds what a connector and a broker say to each other. The
// connector sends a signed [Message], and the broker answers with a [Reply] in JSON.
package relay

import (
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/service/signed"
)

const (
	// Messages signs and opens messages.
	Messages signed.Kind[Message] = "connector-message"
	// LongPoll is the longest that a broker waits before it replies.
	LongPoll = 25 * time.Second
)

// A Message is all that a connector ever sends. Its signature says who sends it.
type Message struct {
	Sent time.Time `json:"sent"`
	Verb Verb      `json:"verb"`

	Token   string  `json:"token,omitempty"`   // Enrol
	NewKey  string  `json:"new_key,omitempty"` // Enrol: the new identity's fingerprint
	Target  string  `json:"target,omitempty"`  // Verify
	Request string  `json:"request,omitempty"` // Grant
	Report  *Report `json:"report,omitempty"`  // Result, Probe
}

// A Verb says what a message asks for.
type Verb string

// A request takes Work, Grant and Result. A probe takes Verify and Probe.
const (
	Enrol  Verb = "enrol"
	Hello  Verb = "hello"  // is this identity good?
	Work   Verb = "work"   // wait for a job
	Grant  Verb = "grant"  // its gate is waiting: sign its grant
	Result Verb = "result" // what came of it
	Verify Verb = "verify" // give a job that only verifies a gate
	Probe  Verb = "probe"  // what came of that
)

// A Job is a gate to visit. For a request, the grant comes in a second job.
type Job struct {
	Request string `json:"request,omitempty"`
	Target  string `json:"target"`
	HostKey string `json:"host_key,omitempty"` // the confirmed fingerprint; empty for a verification
	GrantID string `json:"grant_id,omitempty"`
	Grant   string `json:"grant,omitempty"`
}

// A Report is what came of a job.
type Report struct {
	Request string     `json:"request,omitempty"`
	Target  string     `json:"target"`
	GrantID string     `json:"grant_id"`           // empty if the job failed before it had one
	Failure fault.Code `json:"failure,omitempty"`  // never its words
	HostKey string     `json:"host_key,omitempty"` // the fingerprint that was met

	Output     []byte   `json:"output,omitempty"` // with the sign-in masked
	Names      [][2]int `json:"names,omitempty"`  // where Output names the server or the account
	ExitStatus int      `json:"exit_status"`
	Truncated  bool     `json:"truncated"`
	TimedOut   bool     `json:"timed_out"`
}

// A Reply is the broker's answer to a message that it takes.
type Reply struct {
	Job       *Job     `json:"job,omitempty"`
	Enabled   bool     `json:"enabled,omitempty"`   // Probe: whether the target now is
	State     string   `json:"state,omitempty"`     // Probe: its state, in words
	Authority uint64   `json:"authority,omitempty"` // Probe: its authority's number
	Uncovered []string `json:"uncovered,omitempty"` // Probe: what the policy allows and that authority does not
}
