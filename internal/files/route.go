package files

import (
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files/directfs"
	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

// A Route is the way to a machine's files. It is safe for concurrent use.
type Route struct {
	settled atomic.Pointer[filesys.Driver]

	// These serve until it is settled.
	shell   filesys.Driver
	sftp    *directfs.SFTP
	proven  func() bool
	probing *semaphore.Weighted
	probed  []filesys.Driver // what the probe allows; nil before it
}

// Only returns the route that has one driver.
func Only(driver filesys.Driver) *Route {
	r := new(Route)
	r.settled.Store(&driver)
	return r
}

// ShellOrSFTP returns the route through the shell or, for an account that has none,
// SFTP. proven reports that the account is known to have no forced command.
func ShellOrSFTP(shell filesys.Driver, sftp *directfs.SFTP, proven func() bool) *Route {
	return &Route{shell: shell, sftp: sftp, proven: proven, probing: semaphore.NewWeighted(1)}
}

// try calls work with each driver that may serve, until one is supported.
func (r *Route) try(ctx context.Context, work func(filesys.Driver) error) error {
	if driver := r.settled.Load(); driver != nil {
		return work(*driver)
	}
	drivers, err := r.candidates(ctx)
	for i, driver := range drivers {
		if err = work(driver); errors.Is(err, fault.Unsupported) {
			continue
		}
		if err == nil && r.proven() || i > 0 { // a call can succeed without reaching the server
			r.settled.Store(&driver)
		}
		break
	}
	return err
}

// candidates keeps a call to one request that could start a forced command, which
// runs for any request. So SFTP is asked for first: an answer in SFTP, or a refusal
// of the request, shows that nothing else ran.
func (r *Route) candidates(ctx context.Context) ([]filesys.Driver, error) {
	both, shellAlone := []filesys.Driver{r.shell, r.sftp.For}, []filesys.Driver{r.shell}
	if r.proven() {
		return both, nil
	}
	if err := r.probing.Acquire(ctx, 1); err != nil {
		return nil, fault.From(err)
	}
	defer r.probing.Release(1)
	if r.probed != nil {
		return r.probed, nil
	}
	switch err := r.sftp.Probe(ctx); {
	case err == nil:
		r.probed = both
	case errors.Is(err, directfs.ErrRefused):
		r.probed = shellAlone
	case errors.Is(err, directfs.ErrNotSFTP):
		r.probed = shellAlone // as the one request of each later call
		return nil, fault.From(err).
			Next("If the account has a shell, call again, or say so beforehand").Suggest(hostlink.SetShell, "")
	default:
		return nil, fault.From(err)
	}
	return r.probed, nil
}
