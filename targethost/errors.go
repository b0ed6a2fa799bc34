package targethost

import "github.com/hostlink-sdk/hostlink/internal/fault"

// Failures of a link, for [errors.Is]. Each error also has a method
// Code() string. Connecting can also fail with the errors of the packages
// netpolicy and knownhosts, and work on files with those of hostfs.
const (
	ErrBadAddress    = fault.BadAddress
	ErrUnreachable   = fault.Unreachable
	ErrBadKey        = fault.BadKey
	ErrSignInMissing = fault.SignInMissing
	ErrSignInFailed  = fault.SignInFailed

	ErrNoCommonAlgorithm = fault.NoCommonAlgorithm

	ErrBadArguments     = fault.BadArguments
	ErrLinkLost         = fault.LinkLost
	ErrUnsupported      = fault.Unsupported // this server or account cannot do it
	ErrNotFound         = fault.NotFound
	ErrPermissionDenied = fault.PermissionDenied
	ErrTooLarge         = fault.TooLarge
	ErrBusy             = fault.Busy // the server had no free session, so nothing was sent

	ErrSudoPasswordNeeded = fault.SudoPasswordNeeded
	ErrSudoPasswordWrong  = fault.SudoPasswordWrong
	ErrSudoNotAllowed     = fault.SudoNotAllowed
	ErrSudoNotAsking      = fault.SudoNotAsking
)
