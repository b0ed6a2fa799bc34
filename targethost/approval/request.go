package approval

import (
	"cmp"
	"context"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/visible"
)

// A Request is one call, as the person who decides on it sees it.
type Request struct {
	// Run tells runs apart where several share an approver. It may be empty.
	Run string `json:"run,omitempty"`
	// Host names the target host or, separated by commas, all those of a call to many.
	Host string `json:"host"`
	// Tool names what is called.
	Tool string `json:"tool"`
	// Class is the call's class. Empty means [Unclassed].
	Class Class `json:"class"`
	// Intent is the agent's own account of why, if it gave one. Nothing checks it.
	Intent string `json:"intent,omitempty"`
	// Call is the exact arguments that will be used, whole, as JSON.
	Call string `json:"call"`
	// Digest identifies the content of an upload, as "sha256:HEX". It is empty for
	// a call that holds all of its own content.
	Digest string `json:"digest,omitempty"`
	// Found says, for each placeholder that will be sent as its secret, where that
	// secret was found.
	Found string `json:"found,omitempty"`
	// Diff is what a write or an edit will do to its file: a unified diff, masked. Where
	// there is none to show, a line that starts with a backslash says why. The call is
	// applied only to the file as it was then.
	Diff string `json:"diff,omitempty"`
}

// String returns the request for a person, a field to a line and then the diff. Nothing
// is left out, and characters that could drive a terminal or reorder text are escaped.
func (r Request) String() string {
	var out strings.Builder
	for _, field := range [][2]string{
		{"run:    ", r.Run},
		{"host:   ", r.Host},
		{"tool:   ", r.Tool},
		{"class:  ", string(cmp.Or(r.Class, Unclassed))},
		{"intent: ", r.Intent},
		{"upload: ", r.Digest},
		{"secret: ", r.Found},
		{"call:   ", r.Call},
	} {
		if field[1] != "" {
			out.WriteString(field[0] + visible.Line(field[1]) + "\n")
		}
	}
	label := "diff:   "
	for line := range strings.Lines(r.Diff) { // indented, so that no line of a file passes for a field
		out.WriteString(label + visible.Line(strings.TrimSuffix(line, "\n")) + "\n")
		label = "        "
	}
	return out.String()
}

// A Decision is the answer to one request. The zero value is a denial.
type Decision struct {
	// Allowed lets the call go ahead, once.
	Allowed bool `json:"allowed"`
	// By says who answered. It is empty if nobody did.
	By string `json:"by,omitempty"`
	// Reason says why, if that is known. The agent is told the reason for a denial.
	Reason string `json:"reason,omitempty"`
}

// An Approver gets a person's decision. Approve is called concurrently, and must
// return when ctx ends. An error counts as a denial.
type Approver interface {
	Approve(ctx context.Context, request Request) (Decision, error)
}

// ApproverFunc makes a function an [Approver].
type ApproverFunc func(ctx context.Context, request Request) (Decision, error)

// Approve calls f.
func (f ApproverFunc) Approve(ctx context.Context, request Request) (Decision, error) {
	return f(ctx, request)
}
