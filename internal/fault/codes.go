package fault

// Starting a run.
const (
	BadManifest    Code = "bad_manifest"
	HostedRun      Code = "hosted_run"
	BadAddress     Code = "bad_address"
	Unresolved     Code = "unresolved"
	NoIPv4         Code = "no_ipv4"
	AddressRefused Code = "address_refused"
	Unreachable    Code = "unreachable"

	NoCommonAlgorithm Code = "no_common_algorithm"
)

// Host keys.
const (
	HostKeyUnknown Code = "host_key_unknown"
	HostKeyChanged Code = "host_key_changed"
	HostKeyRevoked Code = "host_key_revoked"
)

// Signing in.
const (
	BadKey              Code = "bad_key"
	SignInMissing       Code = "sign_in_missing"
	SignInFailed        Code = "sign_in_failed"
	KeychainUnavailable Code = "keychain_unavailable"
)

// Any call.
const (
	BadArguments    Code = "bad_arguments"
	UnknownHost     Code = "unknown_host"
	TooLarge        Code = "too_large"
	LinkLost        Code = "link_lost"
	ReceiptFailed   Code = "receipt_failed"
	ApprovalDenied  Code = "approval_denied"
	ApprovalPending Code = "approval_pending" // nothing was sent; repeat the call
	SecretLeak      Code = "secret_leak"
	LockedOut       Code = "locked_out"   // a command's revert is left to run
	Unsupported     Code = "unsupported"  // this server or account cannot do it
	NewerFormat     Code = "newer_format" // stored by a later release
	Cancelled       Code = "cancelled"    // the caller's context ended
	Failed          Code = "failed"       // no other code fits
)

// Sudo.
const (
	SudoPasswordNeeded Code = "sudo_password_needed"
	SudoPasswordWrong  Code = "sudo_password_wrong"
	SudoNotAllowed     Code = "sudo_not_allowed"
	SudoNotAsking      Code = "sudo_not_asking"
)

// Files.
const (
	NotFound         Code = "not_found"
	PermissionDenied Code = "permission_denied"
	NoSpace          Code = "no_space"
	OutsideScratch   Code = "outside_scratch"
	MaskedContent    Code = "masked_content"
	NoMatch          Code = "no_match"
	FileChanged      Code = "file_changed"
)

// The gateway and observation.
const (
	Forbidden Code = "forbidden"
	Conflict  Code = "conflict"
	Busy      Code = "busy"
)
