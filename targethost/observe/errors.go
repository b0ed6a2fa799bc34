package observe

import (
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
)

// Why a call is refused.
const (
	ErrBadArguments = fault.BadArguments
	ErrNotFound     = fault.NotFound
	ErrRemediation  = grant.ErrRemediation
	// the audit, a transcript, a signature, the masking or the notifier failed
	ErrControl                     = grant.ErrControl
	ErrOff              fault.Code = "observation_off"
	ErrForbidden                   = fault.Forbidden // by scope, by policy, or for want of a person
	ErrConflict                    = fault.Conflict
	ErrCodeNeeded       fault.Code = "code_needed" // the change can be made only as an Action
	ErrBadCode          fault.Code = "bad_code"
	ErrBusy                        = fault.Busy
	ErrTargetDisabled   fault.Code = "target_disabled"
	ErrConnectorOffline fault.Code = "connector_offline"
	ErrConnectorRefused fault.Code = "connector_refused"
)
