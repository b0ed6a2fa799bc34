package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/detach"
)

// ErrLockedOut means that no fresh sign-in has disarmed a command's revert, so the server runs it.
const ErrLockedOut = fault.LockedOut

// revertTimes are the waits that follow a command with a revert.
type revertTimes struct {
	settle time.Duration // before the first sign-in, since a reload returns before it is done
	retry  time.Duration // between sign-ins that find no server
	signIn time.Duration // for all of them
	fire   time.Duration // until the server runs the revert
}

// A silent link is given up after 25 seconds, which leaves time to sign in before the revert fires.
var defaultRevertTimes = revertTimes{
	settle: time.Second, retry: 5 * time.Second, signIn: 18 * time.Second, fire: 50 * time.Second,
}

// stopAllowance is how long past a command's timeout the server leaves it to the runner to stop it.
const stopAllowance = 3 * time.Second

// A freshLink can sign in once more.
type freshLink interface {
	PrepareFreshSignIn(ctx context.Context) error
	WithFreshSignIn(ctx context.Context, work func(targethost.Machine) error) error
}

func checkRevert(c *Call, args runArgs) error {
	switch {
	case args.Revert == "":
		return nil
	case strings.TrimSpace(args.Revert) == "":
		return ErrBadArguments.Errorf("revert is blank").Next("Give the line that takes the command back")
	case args.Background || args.Detach || c.group != nil:
		return ErrBadArguments.Errorf("revert does not go with background, detach or hosts").
			Next("Change one host at a time, and wait for the answer")
	}
	_, err := linkAs[freshLink](c)
	return err
}

// A revertible runs a command under a guard on the server, which only a fresh sign-in disarms.
type revertible struct {
	link    Link
	fresh   freshLink
	id      detach.ID
	revert  detach.Revert
	timeout time.Duration
	times   revertTimes
	life    context.Context // the run's: a command that was cancelled is confirmed like any other
}

func newRevertible(c *Call, args runArgs, timeout time.Duration) revertible {
	fresh, _ := linkAs[freshLink](c) // checked before
	times := cmp.Or(c.set.revertTimes, defaultRevertTimes)
	return revertible{
		link: c.host.Link, fresh: fresh, id: detach.NewID(args.account()), times: times, life: c.set.life,
		timeout: timeout,
		revert: detach.Revert{
			Line: args.Revert, Dir: args.Cwd, Env: args.Env, Timeout: timeout + stopAllowance, Delay: times.fire,
		},
	}
}

// run is [job.runOn] between arming the guard and disarming it.
func (r revertible) run(j *job, command targethost.Command) (status int, err error) {
	defer contain(&err)
	if err := r.fresh.PrepareFreshSignIn(j.ctx); err != nil {
		return killedStatus, err
	}
	guard, err := detach.Arm(j.ctx, r.link, r.id, r.revert)
	if errors.Is(err, fault.LinkLost) {
		return killedStatus, fault.LinkLost.
			Errorf("the link was lost while the revert was being armed, so nothing has run").Next("Call again")
	} else if err != nil {
		return killedStatus, err
	}
	status, err = j.runOn(r.link, guard.Watch(command), r.timeout)
	switch unconfirmed := r.confirm(guard); {
	case unconfirmed != nil:
		return killedStatus, r.lockedOut(unconfirmed, status, err)
	case err != nil && !confirmsStop(err):
		return status, withAdvice(err, "A fresh sign-in has worked since, so the revert is disarmed")
	}
	j.note("A fresh sign-in worked, so the revert is disarmed.")
	return status, err
}

// confirm signs in after the command's end, and disarms the guard over that connection.
func (r revertible) confirm(guard detach.Guard) error {
	for {
		if err := r.tryToDisarm(guard); !errors.Is(err, detach.ErrTooEarly) {
			return err
		}
	}
}

func (r revertible) tryToDisarm(guard detach.Guard) error {
	ctx, cancel := context.WithCancel(r.life)
	defer cancel()
	limit := time.AfterFunc(r.times.settle+r.times.signIn, cancel)
	defer limit.Stop()
	// Only after a lost link can the command still be running. The guard bounds that.
	waiting := func() { limit.Reset(r.revert.Timeout + r.times.signIn) }

	var failure error = fault.Unreachable.Errorf("the server did not answer in %s", r.times.signIn)
	for try, pause := 0, r.times.settle; ; try, pause = try+1, r.times.retry {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return failure
		}
		// A second try is still under a firewall's limit, and a third may not be.
		if try >= 2 && r.fresh.PrepareFreshSignIn(ctx) != nil {
			return failure
		}
		err := r.fresh.WithFreshSignIn(ctx, func(on targethost.Machine) error { return guard.Disarm(ctx, on, waiting) })
		if err != nil && ctx.Err() != nil {
			return failure
		} else if !errors.Is(err, fault.Unreachable) && !errors.Is(err, fault.LinkLost) {
			return err
		}
		failure = err
	}
}

// lockedOut tells the agent why the guard was not disarmed, after a command that gave status and err.
func (r revertible) lockedOut(why error, status int, err error) error {
	ended := fmt.Sprintf("the command ended with status %d", status)
	if err != nil && confirmsStop(err) {
		ended = "the command was stopped"
	} else if err != nil {
		ended = "the command's outcome is unknown"
	}
	// Its next step is not this one.
	cause, _, _ := strings.Cut(strings.TrimSuffix(fault.From(why).Message(), "."), ". ")
	switch {
	case errors.Is(why, detach.ErrTooLate):
		return ErrLockedOut.Errorf("%s, but the server was out of reach until it had started the revert", ended).
			Next("Read the revert's outcome with host_output %s, and do not repeat the command as it is", r.id)
	case r.life.Err() != nil:
		cause = "the run ended first"
	}
	return ErrLockedOut.Errorf("%s, and a fresh sign-in failed: %s", ended, cause).
		Next("The server runs the revert within a minute of the command's end; change nothing until then. "+
			"host_output %s gives its outcome", r.id)
}
