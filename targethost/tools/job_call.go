package tools

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/hostlink-sdk/hostlink/mask"
)

// passInTime is [Call.pass] for a client that waits only so long. A call that has been sent and is still at
// work by then goes on as a job. Middleware and the log see it end when its work does.
func (c *Call) passInTime(ctx context.Context, work Handler) (Result, error) {
	deadline, limited := c.jobDeadline()
	if !limited || c.host == nil || c.request.OwnWait {
		return c.pass(ctx, work)
	}
	sent := make(chan struct{})
	c.onBegin = func() { close(sent) }
	answer := *c                    // c is the work's from here on
	j := newJob(ctx, c, mask.New()) // a result is masked already
	j.markStarted()

	var latest atomic.Pointer[Progress]
	report := progress(ctx)
	working := WithProgress(j.ctx, func(p Progress) { latest.Store(&p); report(p) })
	var result Result
	var err error
	c.holders.Add(1)
	c.set.jobs.Go(func() {
		defer c.holders.Done()
		result, err = c.pass(working, work)
		j.finishCall(result, err)
	})

	// A call that waits for approval does not become a job, which would seem to be at work.
	if runsPast(j, time.After(time.Until(deadline))) && runsPast(j, sent) && answer.set.outputs.takePlace(j.host) {
		j.leaveCall(&answer)
		answer.Note("%s goes on as a job%s; host_output with until_exit gives its result.",
			answer.entry.Tool, latest.Load().text())
		return answer.result(callJob{Running: true, ID: masked(j.id)})
	}
	<-j.done
	j.discard()
	return result, err
}

// jobDeadline returns when the call becomes a job unasked. It never does in a run
// that has no tool with which to follow one.
func (c *Call) jobDeadline() (_ time.Time, ever bool) {
	deadline, limited := c.Deadline()
	return deadline, limited && c.set.find("host_output") != nil
}

// runsPast waits for event, and reports whether the job is still running then.
func runsPast[T any](j *job, event <-chan T) bool {
	select {
	case <-j.done:
	case <-event:
	}
	return j.running()
}

// finishCall makes a call's result the job's output.
func (j *job) finishCall(result Result, err error) {
	if err == nil {
		j.parts = result.parts
		_, _ = j.stdout.Write(result.json) // finish reports a failure
	}
	j.finish(0, err)
}

func (p *Progress) text() string {
	if p == nil || p.Total == 0 {
		return ""
	}
	return fmt.Sprintf(", with %d of %d bytes done", p.Done, p.Total)
}

// A callJob is the result of a call that has become a job.
type callJob struct {
	Running bool   `json:"running"`
	ID      masked `json:"output_id"`
}

func (r callJob) Render(page *Page) { page.Status("running: host_output %s", r.ID) }
