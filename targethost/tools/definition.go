package tools

import (
	"context"
	"encoding/json"
	"strings"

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
	// Text, unless nil, is Call with the result as plain text for a model, and
	// TextSchema is the schema to go with it. The tools of a [Set] have both.
	Text       func(ctx context.Context, arguments json.RawMessage) (string, error)
	TextSchema json.RawMessage
	// Instructions are what a model should be told first of the set that the tool
	// is in. A transport gives those of the first definition that has any.
	Instructions string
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
// Given to a run as a [Tool], it is masked and logged. For a tool that works on a
// host, use [New].
func Define[A, R any](d Definition, run func(context.Context, A) (R, error)) Definition {
	form := toolargs.For[A]()
	d.InputSchema, d.TextSchema = form.Schema(), form.TextSchema()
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

func (d Definition) describe() Definition { return d }

// bind puts a plain tool on the path. It names no host, so it meets no gate and no approval.
func (d Definition) bind(s *Set) Definition {
	return s.define(d, func(c *Call, raw json.RawMessage) (Handler, error) {
		c.entry.Host = ""
		if err := toolargs.CheckSize(raw); err != nil {
			return nil, err
		}
		c.describe(wholeRequest(c, raw), "")
		return func(ctx context.Context, c *Call) (Result, error) {
			c.maskServerText(string(raw))
			if err := c.begin(ctx); err != nil {
				return Result{}, err
			}
			result, err := d.Call(ctx, raw)
			if err != nil {
				return Result{}, err
			}
			return c.result(result)
		}, nil
	})
}

// A Failure is a failed call as an agent sees it.
type Failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// FailureOf returns the code and the message of err, which must not be nil.
func FailureOf(err error) Failure {
	coded := withWrapping(err)
	return Failure{Code: coded.Code(), Message: coded.Message()}
}

// withWrapping returns the coded failure in err, with what was said around it, such
// as the step at which a tool met it.
func withWrapping(err error) *fault.Error {
	coded := fault.From(err)
	before, after, wrapped := strings.Cut(err.Error(), coded.Error())
	if !wrapped {
		return coded
	}
	const joints = " :;,.\n"
	if before = strings.Trim(before, joints); before != "" {
		coded = coded.About(before)
	}
	if after = strings.Trim(after, joints); after != "" {
		coded = coded.Next("%s", strings.TrimPrefix(coded.NextStep()+". Also: "+after, ". "))
	}
	return coded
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
	// ErrApprovalPending means that nothing was sent, as the call waits for a person
	// longer than its [Limits] allow. The same call, repeated, gets the decision.
	ErrApprovalPending = fault.ApprovalPending
	// ErrBusy means that too many calls were under way, so this one was not sent.
	ErrBusy = fault.Busy
)
