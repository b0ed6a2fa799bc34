package broker

import (
	"slices"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// Codes that only a request's Failure carries.
const (
	approvalExpired fault.Code = "approval_expired"
	grantRevoked    fault.Code = "grant_revoked"
)

// explain returns the fixed words for a way in which a request can end. Whatever
// a connector or a server says, only these reach the requester.
func explain(code fault.Code) *fault.Error {
	const again = "Make a new request"
	switch code {
	case observe.ErrConnectorOffline:
		return code.Errorf("the target's connector is offline").
			Next("Make a new request once hostlink connector run is started on its machine")
	case fault.HostKeyChanged:
		return code.Errorf("the target's host key changed, so it is disabled").
			Next("It works again once an owner has checked the server and confirmed the new key")
	case fault.Unreachable:
		return code.Errorf("the connector could not work the target").
			Next("On the connector's machine, hostlink connector doctor shows why")
	case fault.Unsupported:
		return code.Errorf("the target lacks the program for this operation").Next("Choose another operation")
	case fault.ApprovalDenied:
		return code.Errorf("the request was denied").Next("Ask the project's owner before you try again")
	case approvalExpired:
		return code.Errorf("nobody approved the request in time").Next("%s when an approver is at hand", again)
	case grant.ErrExpired:
		return code.Errorf("the grant expired before a result came").
			Next("%s; if this repeats, the clocks of the gateway and the target may differ", again)
	case grant.ErrPolicy:
		return code.Errorf("the project's policy changed").Next(again)
	case grant.ErrAuthority:
		return code.Errorf("the target's authority does not cover the request").
			Next("It does once an owner has fetched the current authority, and root has applied it on the target")
	case grantRevoked:
		return code.Errorf("the request's connector, target or requester was changed or revoked").
			Next("List the targets before you try again")
	case observe.ErrOff:
		return code.Errorf("observation is off for this project").
			Next("The gateway's operator turns it on with hostlink observe enable")
	}
	return observe.ErrControl.Errorf("a safety control failed, so the action was stopped").
		Next("The logs of the gateway and of the connector say why")
}

func failure(code fault.Code) *observe.Failure {
	return new(observe.Failure(tools.FailureOf(explain(code))))
}

// safe lets the broker's own refusals through. Any other error may name a path or
// a host, so it goes to the log and the caller learns only that a control failed.
func (b *Broker) safe(err error) error {
	if err == nil {
		return nil
	}
	own := []fault.Code{
		observe.ErrBadArguments, observe.ErrNotFound, observe.ErrRemediation, observe.ErrOff,
		observe.ErrForbidden, observe.ErrConflict, observe.ErrBadCode, observe.ErrCodeNeeded,
		observe.ErrBusy, observe.ErrTargetDisabled, grant.ErrAuthority,
		observe.ErrConnectorOffline, observe.ErrConnectorRefused, fault.HostKeyChanged,
	}
	if coded := fault.From(err); slices.Contains(own, fault.CodeOf(err)) {
		return coded
	}
	b.config.Log.Error("an observation control failed", "error", err)
	return explain(observe.ErrControl)
}
