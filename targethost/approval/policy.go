package approval

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// DefaultTimeout is how long a call waits for a person unless a [Policy] says.
const DefaultTimeout = 5 * time.Minute

// A Policy says which calls wait, for whom, and how long. The zero value lets
// every call through.
type Policy struct {
	// Ask holds the classes that wait. Zero means none.
	Ask Classes
	// Approver decides. If it is nil, the calls that would wait are denied.
	Approver Approver
	// Timeout is how long a call waits before it is denied. Zero means
	// [DefaultTimeout].
	Timeout time.Duration
}

// For returns the policy for one host, whose own classes, if byHost has any, take the place of Ask.
func (p Policy) For(host string, byHost map[string]Classes) Policy {
	if ask, special := byHost[host]; special {
		p.Ask = ask
	}
	return p
}

// Decide asks about the request if its class is one that waits. The error is nil
// exactly when the call may go ahead, and is otherwise an [ErrDenied]. Either way
// the decision is fit for the record.
func (p Policy) Decide(ctx context.Context, request Request) (Decision, error) {
	if !p.Ask.Asks(request.Class) {
		return Decision{Allowed: true}, nil
	}
	decision := p.ask(ctx, request)
	if decision.Allowed {
		return decision, nil
	}
	return decision, ErrDenied.
		Errorf("this %s call needs approval and did not run: %s",
			cmp.Or(request.Class, Unclassed), cmp.Or(decision.Reason, "a person denied it")).
		Next("Ask the person in charge of the run how to go on, and do not work around the denial")
}

func (p Policy) ask(parent context.Context, request Request) Decision {
	if p.Approver == nil {
		return Decision{Reason: "there is nobody to ask"}
	}
	timeout := cmp.Or(p.Timeout, DefaultTimeout)
	ctx, cancel := context.WithTimeout(parent, timeout)
	defer cancel()

	// On its own goroutine, so that the limit holds even for a stuck approver.
	answer := make(chan Decision, 1)
	go func() {
		defer func() {
			if recover() != nil { // its value may hold anything
				answer <- Decision{Reason: "the approver broke down"}
			}
		}()
		decision, err := p.Approver.Approve(ctx, request)
		if err != nil {
			decision = Decision{Reason: "the question could not be asked (" + err.Error() + ")"}
		}
		answer <- decision
	}()
	select {
	case decision := <-answer:
		if ctx.Err() == nil {
			return decision
		}
	case <-ctx.Done():
	}
	if parent.Err() != nil {
		return Decision{Reason: "the call or its run ended before an answer came"}
	}
	return Decision{Reason: fmt.Sprintf("no answer came within %v", timeout)}
}

// The codes of this package's errors, for [errors.Is].
const (
	// ErrDenied is a call that had to be allowed and was not.
	ErrDenied = fault.ApprovalDenied
	// ErrNotFound is an answer to a request that is not waiting.
	ErrNotFound = fault.NotFound
	// ErrBadArguments is a list of classes that cannot be read, or an answer that does not fit.
	ErrBadArguments = fault.BadArguments
)
