package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost"
)

// maxOutput is how much one command may print, on both streams together.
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
	printed        atomic.Int64 // bytes before masking

	done    chan struct{} // closed once the fields below are set and the spools are whole
	status  int
	stopped stopReason
	err     error
}

// newJob returns a job that takes command's output and ends with ctx or after timeout.
func newJob(ctx context.Context, c *call, command *targethost.Command, timeout time.Duration) *job {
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

func (m meter) Write(p []byte) (int, error) {
	over := max(0, m.job.printed.Add(int64(len(p)))-maxOutput)
	n, err := m.spool.Write(p[:max(0, int64(len(p))-over)])
	if err == nil && over > 0 {
		err = outputLimit
	}
	if err != nil {
		m.job.stop(err)
	}
	// The masked size, since the true one would tell a secret's length.
	m.report(Progress{Done: m.job.size()})
	return n, err
}

// finish records how the command ended.
func (j *job) finish(status int, err error) {
	j.deadline.Stop()
	cause := context.Cause(j.ctx)
	j.stop(nil)
	unsaved := errors.Join(j.stdout.Close(), j.stderr.Close())
	switch reason, ours := errors.AsType[stopReason](errors.Join(unsaved, cause)); {
	case unsaved != nil && !errors.Is(unsaved, outputLimit):
		j.status, j.err = killedStatus, ErrFailed.Errorf("the command was started, but its output cannot be kept: %w", unsaved).
			Next("Free some space in the run's folder, or send the output to a file on the server")
	case err == nil && unsaved == nil && reason != outputLimit:
		j.status = status
	case errors.Is(err, targethost.ErrLinkLost), cause == nil && !ours: // nobody can say that it was stopped
		j.status, j.err = killedStatus, err
	case ours:
		j.status, j.stopped = killedStatus, reason
	default:
		j.status, j.stopped = killedStatus, cancelled
	}
	close(j.done)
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
func (j *job) result(c *call) (runResult, error) {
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

func (j *job) logEnd(c *call) {
	c.entry.Stopped = string(j.stopped)
	if j.stopped == "" && j.err == nil {
		c.entry.ExitStatus = &j.status
	}
}

// startJob starts a command that outlives its call, though not the run.
func startJob(ctx context.Context, c *call, command targethost.Command, timeout time.Duration) (runResult, error) {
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
	common
	ID string `json:"output_id"`
}

func stopJob(ctx context.Context, c *call, args stopArgs) (runResult, error) {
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
