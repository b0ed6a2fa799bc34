package files

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files/directfs"
	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

// A Route is the way to a machine's files. It is safe for concurrent use.
type Route struct {
	settled atomic.Pointer[filesys.Driver]

	// These serve until it is settled.
	choice      Choice
	shellFailed atomic.Bool
	sftpAnswers atomic.Pointer[bool] // nil until it has been asked for
}

// A Choice is between an account's shell and, if it has none, SFTP.
type Choice struct {
	Shell filesys.Driver
	SFTP  *directfs.SFTP
	// Proven reports that the account is known to have no forced command.
	Proven func() bool
	// MayLackSFTP reports a server that accepts a request for SFTP even if it has none.
	MayLackSFTP func(context.Context) (bool, error)
}

// Only returns the route that has one driver.
func Only(driver filesys.Driver) *Route {
	r := new(Route)
	r.settled.Store(&driver)
	return r
}

// Choose returns the route that makes choice at its first calls.
func Choose(choice Choice) *Route { return &Route{choice: choice} }

// try calls work with the shell and, if that is not supported, with SFTP.
func (r *Route) try(ctx context.Context, work func(filesys.Driver) error) error {
	if driver := r.settled.Load(); driver != nil {
		return work(*driver)
	}
	sftpAnswers, err := r.probe(ctx)
	if err != nil {
		return err
	}
	if err = work(r.choice.Shell); err == nil && r.choice.Proven() { // a call can succeed without reaching the server
		r.settled.Store(&r.choice.Shell)
	}
	if !errors.Is(err, fault.Unsupported) {
		return err
	}
	if r.shellFailed.Store(true); !sftpAnswers && !r.choice.Proven() {
		return err
	}
	sftp := filesys.Driver(r.choice.SFTP.For)
	if err = work(sftp); !errors.Is(err, fault.Unsupported) {
		r.settled.Store(&sftp)
	}
	return err
}

// probe keeps a call to one request that could start a forced command, which runs for
// any request. So SFTP is asked for first: an answer in SFTP, or a refusal of the
// request, shows that nothing else ran. Where a missing SFTP could not be told from a
// forced command, that waits until a call has failed on the shell.
func (r *Route) probe(ctx context.Context) (sftpAnswers bool, _ error) {
	if r.choice.Proven() {
		return false, nil
	}
	if mayLack, err := r.choice.MayLackSFTP(ctx); err != nil || mayLack && !r.shellFailed.Load() {
		return false, err
	}
	if known := r.sftpAnswers.Load(); known != nil {
		return *known, nil
	}
	switch err := r.choice.SFTP.Probe(ctx); {
	case err == nil, errors.Is(err, directfs.ErrRefused):
		r.sftpAnswers.Store(new(err == nil))
		return err == nil, nil
	case errors.Is(err, directfs.ErrNotSFTP):
		r.sftpAnswers.Store(new(false)) // the shell is the one request of each later call
		return false, fault.From(err).
			Next("If the account has a shell, call again, or say so beforehand").Suggest(hostlink.SetShell, "")
	default:
		return false, fault.From(err)
	}
}
