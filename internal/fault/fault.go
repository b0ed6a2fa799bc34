// Package fault lists the codes of [hostlink.Error] that several packages share.
//
//	return fault.NotFound.Errorf("%s does not exist", path).Next("Check the path with host_ls")
//
// Public packages export the codes that they return, for [errors.Is].
package fault

import (
	"context"
	"errors"

	"github.com/hostlink-sdk/hostlink"
)

type (
	// A Code names one kind of failure.
	Code = hostlink.Code
	// An Error is a failure with a code.
	Error = hostlink.Error
)

// From returns the coded failure in err, or gives err a general code.
// It must not be called with nil.
func From(err error) *Error {
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded
	}
	if code, ok := errors.AsType[Code](err); ok { // a caller's own use of an exported code
		return code.Errorf("%w", err)
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return Cancelled.Errorf("%w", err)
	}
	return Failed.Errorf("%w", err)
}

// CodeOf returns the code that [From] finds or gives.
func CodeOf(err error) Code { return Code(From(err).Code()) }

// AtJumpHost returns err as the failure of a jump host. Its remedy would otherwise be applied to the
// server behind that, and mend nothing.
func AtJumpHost(address string, err error) *Error {
	failure := From(err).About("jump host " + address)
	switch remedy, subject := failure.Suggestion(); {
	case remedy == hostlink.SetFingerprint && errors.Is(err, HostKeyUnknown):
		return failure.Next("Check that fingerprint with the jump host's owner, then accept it at a terminal").
			Suggest(hostlink.AcceptHostKey, "")
	case remedy == hostlink.ForgetHostKey && subject == "":
		return failure.Suggest(remedy, address)
	}
	return failure
}

// CheckVersion refuses, by name and version, what a later release has written.
func CheckVersion(what string, found, newestKnown int) error {
	if found <= newestKnown {
		return nil
	}
	return NewerFormat.Errorf("%s has version %d, and this release reads up to version %d", what, found, newestKnown).
		Next("Upgrade hostlink")
}
