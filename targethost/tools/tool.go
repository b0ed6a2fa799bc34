package tools

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/hostlink-sdk/hostlink/internal/files/staging"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/toolargs"
)

// A spec is the one way to write a tool of a [Set]. Its author says what the
// tool does, and bind puts that on the path that masks and records.
//
// A is the arguments: a struct that embeds [common], tagged as package toolargs
// describes. R is the result: a struct that [encodeResult] masks.
type spec[A arguments, R any] struct {
	name, description string
	effect            effect
	// local marks a tool that needs no host and sends nothing.
	local bool
	// stages marks a tool that makes hidden files. Their prefix goes into the
	// journal before any of them exists.
	stages bool
	// owner, unless nil, returns the host that the arguments imply (that of a
	// job or a shell), or "".
	owner func(s *Set, args A) string
	// request, unless nil, says what the log and a person are told of the call.
	request func(args A) request
	// check, unless nil, refuses arguments before anyone is asked about them.
	check func(c *call, args A) error
	// upload, unless nil, returns a digest of the local content that the call
	// will send. It runs only if a person must be asked, who approves that
	// digest; run then finds it in c.approvedDigest and must send nothing else.
	upload func(ctx context.Context, c *call, args A) (string, error)
	// run does the work, with the stand-ins in payload fields replaced.
	run func(ctx context.Context, c *call, args A) (R, error)
}

// An effect is what a tool can do to a server. It sets the class for approval
// and the hints for a client.
type effect int

const (
	destroys effect = iota // the zero value asks the most
	writes
	reads // a write under sudo
	runs  // classed by the request's shape
	types // input to a shell, which cannot be classed
)

// A request is the part of a call's log line that comes from its arguments.
type request struct {
	command, path, detail string
	sudo                  bool
	// shape is all of a command that decides its class, for a tool that runs one.
	shape approval.Command
}

// common is the arguments that every tool takes.
type common struct {
	Host   string `json:"host,omitempty" tool:"unsent,short"`
	Intent string `json:"intent,omitempty" tool:"unsent"`
}

func (c common) shared() common { return c }

type arguments interface{ shared() common }

// A tool is a spec of any types.
type tool interface {
	bind(*Set) Definition
}

func (t spec[A, R]) bind(s *Set) Definition {
	form := toolargs.For[A]()
	return Definition{
		Name: t.name, Description: t.description, InputSchema: form.Schema(),
		ReadOnly: t.effect == reads, Destructive: t.effect != reads, Unknown: s.refuseUnknown,
		Call: func(ctx context.Context, raw json.RawMessage) (json.RawMessage, error) {
			return s.pass(ctx, t.name, func(ctx context.Context, c *call) (json.RawMessage, error) {
				giveBack, busy := s.takeRoom(len(raw))
				defer giveBack()
				if busy != nil && len(raw) > minCost { // to read it for the log would take room too
					return nil, busy
				}
				args, err := t.accept(c, form, raw)
				if err = cmp.Or(err, busy); err == nil && !t.local {
					err = t.admit(ctx, c, form, &args)
				}
				if err != nil {
					return nil, err
				}
				if t.stages {
					ctx = staging.With(ctx, c.entry.Staged)
				}
				result, err := t.run(ctx, c, args)
				if err != nil {
					return nil, err
				}
				return encodeResult(c.masker, result)
			})
		},
	}
}

// accept reads and checks the arguments, and finds the host.
func (t spec[A, R]) accept(c *call, form *toolargs.Form[A], raw json.RawMessage) (A, error) {
	args, err := form.Decode(raw)
	var asked request
	if t.request != nil {
		asked = t.request(args)
	}
	c.describe(asked, args.shared().Intent)
	id := args.shared().Host
	if id == "" && t.owner != nil {
		id = t.owner(c.set, args)
	}
	if id != "" || !t.local {
		if unknown := c.aim(id); err == nil {
			err = unknown
		}
	}
	if err == nil && t.check != nil {
		err = t.check(c, args)
	}
	return args, err
}

// admit takes a call through all that stands between the agent and the server.
// When it returns nil, the call is in the journal.
func (t spec[A, R]) admit(ctx context.Context, c *call, form *toolargs.Form[A], args *A) error {
	if err := c.askGate(ctx); err != nil {
		return err
	}
	if len(c.set.config.StandIns) > 0 {
		var refusal error
		form.Rewrite(args, func(text string, payload bool) string {
			if refusal == nil {
				refusal = c.screen(text, payload)
			}
			return text
		})
		if refusal != nil {
			return refusal
		}
	}
	if err := t.approve(ctx, c, *args); err != nil {
		return err
	}
	if len(c.entry.StandIns) > 0 {
		form.Rewrite(args, func(text string, _ bool) string { return c.inject(text) })
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if t.stages {
		c.entry.Staged = staging.NewPrefix()
	}
	return c.set.config.Receipt.Begin(&c.entry)
}
