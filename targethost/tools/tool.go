package tools

import (
	"context"
	"encoding/json"

	"github.com/hostlink-sdk/hostlink/internal/files/staging"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/toolargs"
)

// A Tool is what a run can be given: a built-in one, one from [New], or a
// [Definition]. It holds no state, so many runs may share it.
type Tool interface {
	describe() Definition
	bind(*Set) Definition
}

// A Spec describes a tool whose arguments are the struct A. Only Name is required.
type Spec[A any] struct {
	Name        string
	Description string // for the model
	Effect      Effect

	// Request says what the log is told of a call, and what else decides its
	// class. It also sees arguments that will be refused. With nil, the log gets
	// all the arguments.
	Request func(args A) Request
	// Check, unless nil, refuses a call before a person is asked about it. It cannot
	// reach the host.
	Check func(call *Call, args A) error
	// HostOf, unless nil, returns the host that the arguments imply, such as that
	// of a job, or "". It is asked if the agent named none.
	HostOf func(call *Call, args A) string
	// Digest, unless nil, identifies local content that the call will send. It runs
	// only if a person is asked, who approves that digest. The tool then finds it
	// in [Call.ApprovedDigest], and must send nothing else.
	Digest func(ctx context.Context, call *Call, args A) (string, error)

	// ManyHosts gives the tool the argument hosts. A call that sets it runs on
	// each of them at once, under one approval, and equal results are folded.
	ManyHosts bool
	// WritesFiles has the journal name the hidden files in which content waits on
	// its way, so that a person can find those of a run that was killed.
	WritesFiles bool

	// hostless marks a tool that sends nothing, and so meets no gate and no approval.
	hostless bool
	// writesScratch marks a tool that is no read once scratch is a person's folder.
	writesScratch bool
	// hostsOf is HostOf for arguments that can imply several hosts.
	hostsOf func(call *Call, args A) []string
}

// An Effect is what a tool can do to a server. It sets a call's class for
// approval, and the hints for a client.
type Effect int

// The effects.
const (
	Destroys Effect = iota // the zero value asks the most
	Writes
	Reads // counts as a write under sudo
	Runs  // the commands in its [Request] decide
	Types // cannot be classed, like input to a shell, so it waits if any class does
)

// A Request is what one call asks for. The path masks it.
type Request struct {
	// Command, Path, Detail and Sudo go into the log.
	Command, Path, Detail string
	Sudo                  bool

	// Commands are the agent's own lines that the call will run, and AtLeast is a
	// class that its other arguments call for. The highest of their classes and
	// the tool's effect is the class of the call.
	Commands []approval.Command
	AtLeast  approval.Class

	// OwnWait says that the tool keeps to [Call.Deadline] by itself, or was asked to
	// wait longer. Any other call that is still at work by then goes on as a job.
	OwnWait bool
	// outlivesRun says that a later run will read what the call leaves behind.
	outlivesRun bool
	// input is a command's, for the log.
	input string
}

// New returns a tool that works on a host. Each call of it takes the path of the
// built-in tools, which are made the same way: run sees only calls that have been
// checked, approved and journalled, and whatever it returns is masked, cut to
// size and logged. A panic in it fails that call alone.
//
// The tool takes host and intent beside the fields of A. A field is required
// unless its json tag has omitempty, and its jsonschema tag describes it. Stand-ins
// and found secrets work in a field with the tag tool:"payload", which must then never
// reach a command line; any other placeholder in any field is refused.
// New panics if A is not a struct that JSON can hold.
//
// R is any type that JSON can hold. If it is a [Renderer], that gives its text form.
func New[A, R any](spec Spec[A], run func(ctx context.Context, call *Call, args A) (R, error)) Tool {
	return newTool(spec, run)
}

type tool[A, R any] struct {
	Spec[A]
	run  func(context.Context, *Call, A) (R, error)
	form *toolargs.Form[arguments[A]]
}

// arguments is all that an agent sends to a tool.
type arguments[A any] struct {
	Host   string   `json:"host,omitempty" tool:"unsent,short"`
	Hosts  []string `json:"hosts,omitempty" tool:"unsent,short" jsonschema:"run on all of these at once; [\"*\"] is every host"`
	Intent string   `json:"intent,omitempty" tool:"unsent"`
	Own    A        `tool:"inline"`
}

func newTool[A, R any](spec Spec[A], run func(context.Context, *Call, A) (R, error)) tool[A, R] {
	if spec.ManyHosts {
		return tool[A, R]{spec, run, toolargs.For[arguments[A]]()}
	}
	return tool[A, R]{spec, run, toolargs.For[arguments[A]]("Hosts")}
}

func (t tool[A, R]) bind(s *Set) Definition {
	if t.writesScratch && s.scratch.isPersons {
		t.Effect = Writes
	}
	return s.define(t.describe(), t.accept)
}

func (t tool[A, R]) describe() Definition {
	return Definition{
		Name: t.Name, Description: t.Description, InputSchema: t.form.Schema(), TextSchema: t.form.TextSchema(),
		ReadOnly: t.Effect == Reads, Destructive: t.Effect != Reads,
	}
}

// accept reads the arguments, finds the host, and returns the work that is left.
func (t tool[A, R]) accept(c *Call, raw json.RawMessage) (Handler, error) {
	args, err := t.form.Decode(raw)
	c.describe(t.request(c, args.Own), args.Intent)
	if args.Host == "" && len(args.Hosts) == 0 && t.hostsOf != nil {
		if args.Hosts = t.hostsOf(c, args.Own); len(args.Hosts) == 1 {
			args.Host, args.Hosts = args.Hosts[0], nil
		}
	}
	if err == nil && len(args.Hosts) > 0 {
		return t.acceptMany(c, args, len(raw))
	}
	id := args.Host
	if id == "" && t.HostOf != nil {
		id = t.HostOf(c, args.Own)
	}
	if id != "" || !t.hostless {
		if unknown := c.aim(id); err == nil {
			err = unknown
		}
	}
	return func(ctx context.Context, c *Call) (Result, error) {
		value, err := t.work(ctx, c, args)
		if err != nil {
			return Result{}, err
		}
		return c.result(value)
	}, err
}

func (t tool[A, R]) request(c *Call, args A) Request {
	if t.Request != nil {
		return t.Request(args)
	}
	return wholeRequest(c, args)
}

// wholeRequest gives the log all the arguments.
func wholeRequest[A any](c *Call, args A) Request {
	if all, err := encode(c.given, args); err == nil && string(all) != "{}" {
		return Request{Detail: string(all)}
	}
	return Request{}
}

// work takes a call through all that stands between the agent and the server, and runs it.
func (t tool[A, R]) work(ctx context.Context, c *Call, args arguments[A]) (none R, _ error) {
	var sent []string
	t.form.Inspect(args, func(text string, _ toolargs.Use) { sent = append(sent, text) })
	c.maskServerText(sent...)
	if t.Check != nil {
		if err := t.Check(c, args.Own); err != nil {
			return none, err
		}
	}
	if !t.hostless {
		if err := t.admit(ctx, c, &args); err != nil {
			return none, err
		}
	}
	return t.run(ctx, c, args.Own)
}

// admit returns nil once the call is in the journal, with its stand-ins replaced.
func (t tool[A, R]) admit(ctx context.Context, c *Call, args *arguments[A]) error {
	if err := c.askGate(ctx); err != nil {
		return err
	}
	var refusal error
	t.form.Inspect(*args, func(text string, use toolargs.Use) {
		if refusal == nil {
			refusal = c.screen(text, use)
		}
	})
	if refusal != nil {
		return refusal
	}
	if c.request.outlivesRun && len(c.entry.StandIns) > 0 {
		return ErrBadArguments.
			Errorf("a detached job or a revert's env takes no secret, since a later run could not mask it").
			Next("Use background, or have the line read it from a file")
	}
	if err := t.approve(ctx, c, *args); err != nil {
		return err
	}
	if len(c.values) > 0 {
		t.form.Rewrite(args, func(text string, use toolargs.Use) string {
			if !use.Payload {
				return text
			}
			return c.inject(text)
		})
	}
	if t.WritesFiles {
		c.entry.Staged = staging.NewPrefix()
	}
	// A job or a shell needs no new connection, unlike a change to take back.
	usesOpenWork := (t.hostsOf != nil || t.HostOf != nil) && !t.WritesFiles
	if err := c.begin(ctx); err != nil || usesOpenWork {
		return err
	}
	return c.attend(ctx)
}
