package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/detach"
)

const (
	// maxOutput is how much one command may print, on both streams together, before it is stopped.
	maxOutput = 512 << 20
	// killedStatus is the exit status of a command that hostlink ended.
	killedStatus = -1
	// maxTitle is how much of a job's line host_list shows.
	maxTitle = 120
)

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

// A job is work on one host and its output: a command, a detached one, or a call that took long. It
// starts as a part of its call, and can then leave it and go on until the run ends.
type job struct {
	host           string
	title          masked
	id             string // empty until it is kept
	stdout, stderr *spool
	stderrShown    atomic.Int64     // how far the agent has seen stderr
	follower       *detach.Follower // nil unless it is detached
	logMasker      *mask.Masker     // nil unless the log keeps the end of its output
	endLogged      atomic.Bool      // by a call, for a detached one

	ctx         context.Context // the work's life
	stop        context.CancelCauseFunc
	unbind      func() bool   // keeps the end of its call from stopping it
	started     chan struct{} // closed once it is known to have started
	markStarted func()
	leftCall    chan struct{}

	mu    sync.Mutex
	notes []string

	finished sync.Once
	done     chan struct{} // closed once the fields below are set and the spools are whole
	status   int
	stopped  stopReason
	err      error
	parts    []part // the result of a call that took long, in the text form
}

// newJob returns a job that ends with ctx until it leaves its call.
func newJob(ctx context.Context, c *Call, masker *mask.Masker) *job {
	j := &job{
		host: c.host.ID, stdout: newSpool(c.set.outputs, masker), stderr: newSpool(c.set.outputs, masker),
		started: make(chan struct{}), leftCall: make(chan struct{}), done: make(chan struct{}),
	}
	j.markStarted = sync.OnceFunc(func() { close(j.started) })
	j.ctx, j.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	j.unbind = context.AfterFunc(ctx, func() { j.stop(cancelled) })
	return j
}

// startCommand returns a job that has run take command to its end.
func startCommand(
	ctx context.Context, c *Call, command targethost.Command, run func(*job, targethost.Command) (int, error),
) *job {
	j := newJob(ctx, c, c.masker)
	j.recordOutput(c)
	command.Stdout, command.Stderr = j.meters(progress(ctx))
	command.SuperviseOn = j.leftCall
	command.OnNote = func(note targethost.Note) { j.note(string(note)) }
	c.set.jobs.Go(func() {
		status, err := run(j, command)
		if err == nil {
			j.explain(command, status)
		}
		j.finish(status, err)
	})
	return j
}

// runOn starts command, and gives it timeout from then on.
func (j *job) runOn(link Link, command targethost.Command, timeout time.Duration) (status int, err error) {
	defer contain(&err)
	process, err := link.Start(j.ctx, command)
	if err != nil {
		return killedStatus, err
	}
	j.markStarted()
	defer time.AfterFunc(timeout, func() { j.stop(timedOut) }).Stop()
	return process.Wait()
}

// explain notes the likely cause of a status, where that is the way in which commands are run.
func (j *job) explain(command targethost.Command, status int) {
	const sudoRefused, notFound = 1, 127
	switch {
	case status == notFound:
		j.note("As with ssh CMD, no profile is read. If one puts the program on PATH, use bash -lic or a shell.")
	case status == sudoRefused && !command.Sudo && command.User == "" &&
		approval.Command{Line: command.Line}.Calls("sudo"):
		j.note("A sudo in the line cannot ask for a password. If it failed for that, drop it and set sudo or user.")
	}
}

func (j *job) note(note string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !slices.Contains(j.notes, note) {
		j.notes = append(j.notes, note)
	}
}

// keep gives the job an output_id.
func (j *job) keep(c *Call) {
	j.title = masked(shortTitle(cmp.Or(c.entry.Command, c.entry.Tool+" "+c.entry.Path)))
	j.id = c.group.outputID(c.set.outputs)
	c.entry.OutputID = c.set.outputs.keep(j).id
}

// leaveCall lets the job go on without its call. It must have taken a place, which it frees at its end.
func (j *job) leaveCall(c *Call) {
	s := c.set
	j.unbind()
	close(j.leftCall)
	j.stdout.goLive()
	j.stderr.goLive()
	j.keep(c)
	s.jobs.Go(func() {
		defer context.AfterFunc(s.life, func() { j.stop(cancelled) })()
		<-j.done
		s.outputs.freePlace(j.host)
		j.logEnd(s, j.loggedOutput())
	})
}

// logEnd logs the event to which the id in a job's line leads.
func (j *job) logEnd(s *Set, output receipt.Output) {
	end := receipt.Event{Host: j.host, OutputID: j.id, ExitStatus: j.exitStatus(), Output: output}
	end.Detail = fmt.Sprintf("%s: %s, %d B out", j.id, j.outcome(), j.size())
	_ = s.config.Receipt.JobEnded(end) // the next call will meet a failure too
}

// exitStatus is nil unless the work ended by itself.
func (j *job) exitStatus() *int {
	if j.stopped != "" || j.err != nil {
		return nil
	}
	return &j.status
}

// A meter holds a stream to its job's limit, and tells how much both have had.
type meter struct {
	job     *job
	spool   *spool
	printed *atomic.Int64
	report  func(Progress)
}

func (j *job) meters(report func(Progress)) (stdout, stderr meter) {
	var printed atomic.Int64
	return meter{j, j.stdout, &printed, report}, meter{j, j.stderr, &printed, report}
}

// Write cuts nothing, since a cut could fall inside a secret.
func (m meter) Write(p []byte) (int, error) {
	n, err := m.spool.Write(p)
	if err == nil && m.job.size() > maxOutput {
		err = outputLimit
	}
	if err != nil {
		m.job.stop(err)
	}
	m.report(Progress{Done: m.printed.Add(int64(n))})
	return n, err
}

// finish records how the work ended. Only the first time counts.
func (j *job) finish(status int, err error) {
	j.finished.Do(func() {
		defer close(j.done)
		j.unbind()
		cause := context.Cause(j.ctx)
		j.stop(nil)
		unsaved := errors.Join(j.stdout.end(err == nil), j.stderr.end(err == nil))
		j.status = killedStatus
		reason, ours := errors.AsType[stopReason](cmp.Or(cause, err))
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
		case ours:
			j.stopped = reason
		default: // a limit of the link's own ran out
			j.err = err
		}
	})
}

// confirmsStop reports whether the link ended a command for the reason that it
// was given. A command that it could not end gives an error of another kind.
func confirmsStop(err error) bool {
	_, ours := errors.AsType[stopReason](err)
	return ours || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

func (j *job) running() bool    { return !isClosed(j.done) }
func (j *job) hasStarted() bool { return isClosed(j.started) }
func (j *job) size() int64      { return j.stdout.len() + j.stderr.len() }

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

// reportEnd gives the log how a finished job ended, and the result its notes.
func (j *job) reportEnd(c *Call) {
	c.entry.Stopped, c.entry.ExitStatus = string(j.stopped), j.exitStatus()
	if hasEvent := isClosed(j.leftCall) && j.follower == nil; !hasEvent && !j.endLogged.Swap(true) {
		if c.entry.Output = j.loggedOutput(); j.follower != nil {
			j.logEnd(c.set, receipt.Output{})
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, note := range j.notes {
		c.Note("%s", note)
	}
}
