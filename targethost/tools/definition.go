package tools

import (
	"context"
	"encoding/json"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/toolargs"
)

// MaxArguments is the most JSON, in bytes, that one call's arguments may take.
const MaxArguments = toolargs.MaxBytes

// A Definition is one tool, free of any transport.
type Definition struct {
	Name        string
	Description string
	// InputSchema is the JSON Schema of the arguments.
	InputSchema json.RawMessage
	// ReadOnly says that the tool changes nothing, and Destructive that it may
	// overwrite or remove. They are hints for a client, and enforce nothing.
	ReadOnly, Destructive bool
	// Call runs the tool and returns a JSON object. [FailureOf] gives an error
	// the form in which an agent should see it.
	Call func(ctx context.Context, arguments json.RawMessage) (json.RawMessage, error)
	// Unknown, unless nil, records a call to a name that no tool has, and returns
	// its refusal. A transport calls that of the first definition that has one.
	Unknown func(ctx context.Context, name string) error
}

// Define completes a definition with the schema of the struct A and a Call
// that runs run. Arguments that are too large, unknown, missing or of the wrong
// type never reach run, and a panic in it fails that call alone.
//
// A field of A is required unless its json tag has omitempty, and its jsonschema
// tag describes it. Define panics if A is not a struct that JSON can hold.
//
// Such a tool does its own masking and recording. Those of a [Set] have it done
// for them.
func Define[A, R any](d Definition, run func(context.Context, A) (R, error)) Definition {
	form := toolargs.For[A]()
	d.InputSchema = form.Schema()
	d.Call = func(ctx context.Context, arguments json.RawMessage) (_ json.RawMessage, err error) {
		defer contain(&err)
		args, err := form.Decode(arguments)
		if err != nil {
			return nil, err
		}
		result, err := run(ctx, args)
		if err != nil {
			return nil, err
		}
		return json.Marshal(result)
	}
	return d
}

// contain, when deferred, turns a panic into an error. The panic's value is
// left out, since it may hold anything.
func contain(err *error) {
	if recover() != nil {
		*err = ErrFailed.Errorf("the tool broke down, and the call may have had an effect").Next("Check its effect, and report this as a bug")
	}
}

// A Failure is a failed call as an agent sees it.
type Failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// FailureOf returns the code and the message of err, which must not be nil.
func FailureOf(err error) Failure {
	coded := fault.From(err)
	return Failure{Code: coded.Code(), Message: coded.Message()}
}

// The failures that any call can meet. A link's own, such as a lost link or a
// wrong sudo password, pass through with the codes of package targethost.
const (
	ErrBadArguments   = fault.BadArguments
	ErrUnknownHost    = fault.UnknownHost
	ErrTooLarge       = fault.TooLarge
	ErrReceiptFailed  = fault.ReceiptFailed
	ErrApprovalDenied = fault.ApprovalDenied
	ErrSecretLeak     = fault.SecretLeak
	ErrNotFound       = fault.NotFound
	ErrCancelled      = fault.Cancelled
	ErrFailed         = fault.Failed
	// ErrBusy means that too many calls were under way, so this one was not sent.
	ErrBusy = fault.Busy
)

// Progress is how many bytes a call has moved. Total is zero if it is not known.
type Progress struct{ Done, Total int64 }

type progressKey struct{}

// WithProgress returns a context whose calls tell report how far they are. It
// is called often and from any goroutine, and must not block.
func WithProgress(ctx context.Context, report func(Progress)) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}
