package approval

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/visible"
)

// A Request is one call, as the person who decides on it sees it.
type Request struct {
	// Run tells runs apart where several share an approver. It may be empty.
	Run string `json:"run,omitempty"`
	// RunKey is the same for all requests of one run, and for no others, whatever the
	// runs are called. It keeps a [Standing] answer to its run, and is never shown.
	RunKey string `json:"-"`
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
	// Sudo says that the call runs under sudo or as another user, or may.
	Sudo bool `json:"sudo,omitempty"`
	// Pin is the fingerprint that each of Host is pinned to, if any. A link keeps the key
	// that it first met until it is pinned anew, so an answer ends when this changes.
	Pin string `json:"pin,omitempty"`
	// OnlyOnce says that no answer to it can stand, and no [Standing] one covers it.
	OnlyOnce bool `json:"only_once,omitempty"`
}

// Identity returns a digest that two requests share if they ask for the same thing.
// The intent is left out: it changes nothing, and a model rewords it when it repeats a call.
func (r Request) Identity() string {
	r.Call, r.Intent = r.callWithoutIntent(), ""
	digest := sha256.New()
	_, _ = fmt.Fprintf(digest, "%#v", r) // a hash takes all that it is given
	return hex.EncodeToString(digest.Sum(nil))
}

// callWithoutIntent keeps the other arguments as they are written, and in their order.
func (r Request) callWithoutIntent() string {
	arguments := json.NewDecoder(strings.NewReader(r.Call))
	if first, _ := arguments.Token(); r.Intent == "" || first != json.Delim('{') || !json.Valid([]byte(r.Call)) {
		return r.Call
	}
	var kept []string
	for arguments.More() {
		var value json.RawMessage
		name, _ := arguments.Token() // the JSON is valid
		if _ = arguments.Decode(&value); name != "intent" {
			kept = append(kept, fmt.Sprintf("%q:%s", name, value))
		}
	}
	return "{" + strings.Join(kept, ",") + "}"
}

// String returns the request for a person, a field to a line and then the diff. Nothing
// is left out, and characters that could drive a terminal or reorder text are escaped.
func (r Request) String() string {
	return r.show(
		field{"run:    ", r.Run},
		field{"host:   ", r.Host},
		field{"tool:   ", r.Tool},
		field{"class:  ", r.classText()},
		field{"intent: ", r.Intent},
		field{"upload: ", r.Digest},
		field{"secret: ", r.Found},
		field{"call:   ", r.Call},
	)
}

// Compact is [Request.String] for a dialog that may show only the first lines, and only
// their start. The call comes early, and no intent can push it out of sight.
func (r Request) Compact() string {
	what := r.Tool
	if r.Class != "" || r.Sudo { // a question about a host key has neither
		what += " (" + r.classText() + ")"
	}
	return r.show(
		field{"", what + " on " + r.Host},
		field{"", r.callWithoutIntent()},
		field{"secret: ", r.Found},
		field{"intent: ", r.Intent},
		field{"upload: ", r.Digest},
	)
}

func (r Request) classText() string {
	class := string(cmp.Or(r.Class, Unclassed))
	if r.Sudo {
		return class + ", with sudo"
	}
	return class
}

type field struct{ label, text string }

// show returns the fields that have a text, and then the diff.
func (r Request) show(fields ...field) string {
	var out strings.Builder
	for _, f := range fields {
		if f.text != "" {
			out.WriteString(f.label + visible.Line(f.text) + "\n")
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
	// Standing is the id of the [Standing] answer that allowed the call, if one did.
	Standing string `json:"standing,omitempty"`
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
