package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost"
)

// maxOutput is how much one command may print, on both streams together,
// before it is stopped.
const maxOutput = 512 << 20

// A stopReason says why hostlink ended a command. It is the cause with which the
// command's context ends.
type stopReason string

const (
	timedOut    stopReason = "timeout"
	cancelled   stopReason = "cancelled" // the call was, or the run ended
	toldToStop  stopReason = "host_stop"
	outputLimit stopReason = "output_limit"
)

func (r stopReason) Error() string { return string(r) }

// A job is one command and its output, in the foreground or the background.
type job struct {
	host           string
	stdout, stderr *spool
	ctx            context.Context // the command's life
	stop           context.CancelCauseFunc
	deadline       *time.Timer

	done    chan struct{} // closed once the fields below are set and the spools are whole
	status  int
	stopped stopReason
	err     error
}

// newJob returns a job that takes command's output and ends with ctx or after timeout.
func newJob(ctx context.Context, c *Call, command *targethost.Command, timeout time.Duration) *job {
	j := &job{
		host: c.host.ID, done: make(chan struct{}),
		stdout: newSpool(c.set.outputs, c.masker, command.Supervised),
		stderr: newSpool(c.set.outputs, c.masker, command.Supervised),
	}
	j.ctx, j.stop = context.WithCancelCause(ctx)
	j.deadline = time.AfterFunc(timeout, func() { j.stop(timedOut) })
	report := progress(ctx)
	command.Stdout, command.Stderr = meter{j, j.stdout, report}, meter{j, j.stderr, report}
	return j
}

// A meter holds a stream to its job's limit.
type meter struct {
	job    *job
	spool  *spool
	report func(Progress)
}

// Write counts masked bytes, since the true size would tell a secret's length. It
// cuts nothing, since a cut could fall inside a secret.
func (m meter) Write(p []byte) (int, error) {
	n, err := m.spool.Write(p)
	size := m.job.size()
	if err == nil && size > maxOutput {
		err = outputLimit
	}
	if err != nil {
		m.job.stop(err)
	}
	m.report(Progress{Done: size})
	return n, err
}

// finish records how the command ended.
func (j *job) finish(status int, err error) {
	defer close(j.done)
	j.deadline.Stop()
	cause := context.Cause(j.ctx)
	j.stop(nil)
	unsaved := errors.Join(j.stdout.end(err == nil), j.stderr.end(err == nil))
	j.status = killedStatus
	switch {
	case err != nil && !confirmsStop(err) && !errors.Is(unsaved, err):
		j.err = err
	case errors.Is(unsaved, outputLimit):
		j.stopped = outputLimit
	case unsaved != nil:
		j.err = ErrFailed.Errorf("the command was started, but its output cannot be kept: %w", unsaved).
			Next("Free some space in the run's folder, or send the output to a file on the server")
	case err == nil:
		j.status = status
	case cause == nil: // a limit of the link's own ran out
		j.err = err
	default:
		reason, _ := errors.AsType[stopReason](cause)
		j.stopped = cmp.Or(reason, cancelled)
	}
}

// confirmsStop reports whether the link ended a command for the reason that it
// was given. A command that it could not end gives an error of another kind.
func confirmsStop(err error) bool {
	_, ours := errors.AsType[stopReason](err)
	return ours || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

func (j *job) running() bool {
	select {
	case <-j.done:
		return false
	default:
		return true
	}
}

func (j *job) size() int64 { return j.stdout.len() + j.stderr.len() }

// discard frees the output of a job that has finished.
func (j *job) discard() {
	j.stdout.discard()
	j.stderr.discard()
}

func (j *job) outcome() string {
	switch {
	case j.err != nil:
		return FailureOf(j.err).Code
	case j.stopped != "":
		return fmt.Sprintf("stopped (%s)", string(j.stopped))
	}
	return fmt.Sprintf("exit %d", j.status)
}

// result returns what a finished job did, and logs it.
func (j *job) result(c *Call) (runResult, error) {
	c.entry.BytesOut = j.size()
	j.logEnd(c)
	stdout, outErr := j.stdout.ends()
	stderr, errErr := j.stderr.ends()
	return runResult{
		ExitStatus: &j.status, Stdout: stdout, Stderr: stderr,
		TimedOut: j.stopped == timedOut, Stopped: masked(j.stopped),
		Truncated: max(j.stdout.len(), j.stderr.len()) > maxText,
	}, cmp.Or(j.err, outErr, errErr)
}

func (j *job) logEnd(c *Call) {
	c.entry.Stopped = string(j.stopped)
	if j.stopped == "" && j.err == nil {
		c.entry.ExitStatus = &j.status
	}
}

// startJob starts a command that outlives its call, though not the run.
func startJob(ctx context.Context, c *Call, command targethost.Command, timeout time.Duration) (runResult, error) {
	s := c.set
	if s.outputs.running.Add(1) > maxJobs {
		s.outputs.running.Add(-1)
		return runResult{}, ErrTooLarge.Errorf("%d background jobs are running already", maxJobs).Next("End one with host_stop")
	}
	j := newJob(s.life, c, &command, timeout)
	detach := context.AfterFunc(ctx, func() { j.stop(cancelled) })
	process, err := c.host.Link.Start(j.ctx, command)
	detach()
	if err != nil {
		j.finish(0, err)
		j.discard()
		s.outputs.running.Add(-1)
		return runResult{}, err
	}
	id := s.outputs.keep(j)
	c.entry.OutputID = id
	s.jobs.Go(func() {
		status, err := process.Wait()
		s.outputs.running.Add(-1)
		j.finish(status, err)
		// No caller is left to tell of a failure, and the next call will meet it too.
		_ = s.config.Receipt.Event(j.host, receipt.JobEnded, fmt.Sprintf("%s: %s, %d B out", id, j.outcome(), j.size()))
	})
	return runResult{Running: true, ID: masked(id)}, nil
}

type stopArgs struct {
	ID string `json:"output_id" tool:"short"`
}

func stopJob(ctx context.Context, c *Call, args stopArgs) (runResult, error) {
	j, err := c.set.outputs.find(c.host.ID, args.ID)
	if err != nil {
		return runResult{}, err
	}
	j.stop(toldToStop)
	select {
	case <-j.done:
		return j.result(c)
	case <-ctx.Done():
		return runResult{}, ctx.Err()
	}
}
