package intake

import (
	"github.com/hostlink-sdk/hostlink/intake/internal/envelope"
	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// Failures of an intake, for errors.Is. Those of package manifest, of
// targethost.Connect and of the [Prompter] pass through.
const (
	ErrBadArguments        = fault.BadArguments
	ErrBadAddress          = fault.BadAddress
	ErrBadKey              = fault.BadKey
	ErrSignInMissing       = fault.SignInMissing
	ErrKeychainUnavailable = fault.KeychainUnavailable
	ErrNotFound            = fault.NotFound    // no such schedule or saved sign-in
	ErrUnsupported         = fault.Unsupported // a ProxyCommand, say
	ErrNewerFormat         = fault.NewerFormat
	ErrTooLarge            = fault.TooLarge

	// ErrBadSettings means that a block of host settings is wrong.
	ErrBadSettings fault.Code = "bad_settings"
	// ErrStorage means that one of hostlink's own files cannot be read or written.
	ErrStorage = envelope.ErrStorage
)
