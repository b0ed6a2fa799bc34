package tools

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/detach"
)

// A detached job lives on the server. This run has a copy of its output, masked from the start, which is
// brought up to date only while a call asks for it.

func runDetached(ctx context.Context, c *Call, command targethost.Command, args runArgs) (runResult, error) {
	id := c.group.detachedID(args.account())
	c.entry.OutputID = id.String()
	until, _ := args.handOverAt(c)
	err := detach.Start(ctx, c.host.Link, id, command, cmp.Or(seconds(args.Timeout), maxTimeout))
	if errors.Is(err, fault.LinkLost) || errors.Is(err, fault.Cancelled) {
		return runResult{}, withAdvice(err, "If it has started, host_output finds it as %s", id)
	} else if err != nil {
		return runResult{}, err
	}
	j := attach(c, id)
	j.title = masked(shortTitle(c.entry.Command))
	j = c.set.outputs.keep(j)
	j.markStarted()
	if time.Now().Before(until) {
		if err := j.watch(ctx, c, until, j.awaitEnd); err != nil { // as an error, it would invite a second start
			c.Note("The job has started, but waiting for it failed with %s. host_output follows it.", FailureOf(err).Code)
			return runResult{Running: true, ID: masked(j.id)}, nil
		}
	}
	return j.handedOver(c, args)
}

// requestAbout returns the request of a call about a job. One of another account's is reached through sudo.
func requestAbout(outputID string) Request {
	id, _ := detach.ParseID(outputID)
	return Request{Detail: outputID, Sudo: id.User() != ""}
}

// findJob returns the job that has this id on the call's host, as that is the host that it was admitted to.
func findJob(c *Call, outputID string) (*job, error) {
	if j := c.set.outputs.use(c.host.ID, outputID); j != nil {
		return j, nil
	}
	if id, ok := detach.ParseID(outputID); ok {
		return c.set.outputs.keep(attach(c, id)), nil
	}
	return nil, errOutputDropped()
}

func attach(c *Call, id detach.ID) *job {
	j := newJob(context.Background(), c, c.masker)
	j.id, j.title = id.String(), "(a revert, or detached by an earlier run)"
	j.recordOutput(c)
	close(j.leftCall)
	stdout, stderr := j.meters(func(Progress) {})
	j.follower = detach.NewFollower(c.host.Link, id, copySink{stdout}, copySink{stderr})
	return j
}

// A copySink takes a detached job's stream for as long as this run keeps its copy open.
type copySink struct{ meter }

func (s copySink) Write(p []byte) (int, error) {
	if n, err := s.meter.Write(p); !errors.Is(err, os.ErrClosed) {
		return n, err
	}
	return len(p), nil
}

func (s copySink) Skip(size int64) error { return s.spool.skip(size) }

// watch runs wait with a context that ends at until. A detached job's output is up to date before wait
// starts, and is kept so meanwhile.
func (j *job) watch(ctx context.Context, c *Call, until time.Time, wait func(context.Context)) error {
	waiting, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	if j.follower == nil || !j.running() {
		wait(waiting)
		return nil
	}
	mode := detach.Once
	if waiting.Err() == nil {
		mode = detach.Wait
	}
	// Ending a follower takes a round trip, or long on a dead link, so the call does not wait for that.
	following, endFollowing := context.WithCancel(ctx)
	defer endFollowing()
	caughtUp, ended := make(chan struct{}, 1), make(chan error, 1)
	s := c.set
	s.jobs.Go(func() {
		defer cancel()
		ended <- j.follow(following, s, mode, caughtUp)
	})
	var overdue <-chan time.Time
	if deadline, limited := c.Deadline(); limited {
		overdue = time.After(max(time.Until(deadline), time.Until(until)))
	}
	select {
	case <-caughtUp:
	case err := <-ended:
		return err
	case <-overdue:
		c.Note("The server has not answered in time, so this is what was known before.")
		return nil
	}
	wait(waiting)
	select {
	case err := <-ended:
		return err
	default:
		return nil
	}
}

// follow copies a detached job's output, and finishes the job here if it has ended there. While it goes on
// waiting for more, it signals caughtUp.
func (j *job) follow(ctx context.Context, s *Set, mode detach.Mode, caughtUp chan<- struct{}) (err error) {
	defer contain(&err)
	state := detach.State{Phase: detach.Running}
	err = j.follower.Follow(ctx, mode, func(now detach.State) {
		j.markStarted()
		if state = now; state.Phase != detach.Running {
			return
		}
		j.stdout.flush()
		j.stderr.flush()
		if mode == detach.Wait {
			select {
			case caughtUp <- struct{}{}:
			default:
			}
		}
	})
	if !j.hasStarted() || errors.Is(err, ErrNotFound) || errors.Is(err, outputLimit) {
		s.outputs.forget(j)
	}
	switch {
	case errors.Is(err, fault.LinkLost):
		return fault.LinkLost.Errorf("the link was lost, which does not end a detached job").Next("Call again")
	case errors.Is(err, outputLimit):
		return ErrTooLarge.Errorf("this run's copy of the job's output is full, and was dropped; the job goes on").
			Next("Call again from offset 0")
	case err != nil:
		return err
	}
	j.settle(state)
	if mode == detach.Stop && (state.Survivors || state.Phase == detach.Running) {
		return ErrFailed.Errorf("the job was to be stopped, but some of its processes are still running").
			Next("Find them with ps, and end them with sudo")
	}
	return nil
}

// settle takes the state of a detached job.
func (j *job) settle(state detach.State) {
	if state.DiskFull {
		j.note("The server's disk was full, so the end of the output is missing.")
	}
	if state.ChildLeft {
		j.note("A child of the command is still running; host_stop ends it.")
	}
	switch state.Phase {
	case detach.Running:
	case detach.Exited:
		j.finish(state.Status, nil)
	case detach.Stopped:
		j.finish(killedStatus, toldToStop)
	case detach.TimedOut:
		j.finish(killedStatus, timedOut)
	case detach.Lost:
		j.finish(killedStatus, ErrFailed.
			Errorf("the job left no exit status: the server restarted, or the job was killed").
			Next("Check on the server whether it took effect before running it again"))
	}
}

func (j *job) stopDetached(ctx context.Context, c *Call) error {
	return j.follow(ctx, c.set, detach.Stop, nil)
}
