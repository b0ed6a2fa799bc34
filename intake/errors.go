package intake

import "github.com/hostlink-sdk/hostlink/internal/fault"

// Failures of an intake, for errors.Is. Trying a sign-in can also fail with the
// errors of targethost.Connect.
const (
	ErrBadArguments        = fault.BadArguments
	ErrBadAddress          = fault.BadAddress
	ErrBadKey              = fault.BadKey
	ErrSignInMissing       = fault.SignInMissing
	ErrKeychainUnavailable = fault.KeychainUnavailable
	ErrHostedRun           = fault.HostedRun
	ErrNotFound            = fault.NotFound    // no such schedule, saved sign-in or handoff
	ErrUnsupported         = fault.Unsupported // a ProxyCommand, say
	ErrNewerFormat         = fault.NewerFormat
	ErrCancelled           = fault.Cancelled
	ErrTooLarge            = fault.TooLarge

	// ErrBadSettings means that a block of host settings is wrong.
	ErrBadSettings fault.Code = "bad_settings"
	// ErrStorage means that one of hostlink's own files cannot be read or written.
	ErrStorage fault.Code = "storage_failed"
)
