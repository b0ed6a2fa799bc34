package tools

import (
	"cmp"
	"context"
	"time"
)

// linger is how long a waiting reader stays for more once it has something.
const linger = 200 * time.Millisecond

type outputArgs struct {
	ID     string  `json:"output_id" tool:"short"`
	Stream string  `json:"stream,omitempty" tool:"short" jsonschema:"stdout (default) or stderr"`
	Offset int64   `json:"offset,omitempty"`
	Limit  int64   `json:"limit,omitempty" jsonschema:"bytes; default and most 32768"`
	Wait   float64 `json:"wait_seconds,omitempty" jsonschema:"wait this long for new output or the job's end"`
}

type outputResult struct {
	Content    masked `json:"content"`
	NextOffset *int64 `json:"next_offset,omitempty"`
	Running    bool   `json:"running"`
	ExitStatus *int   `json:"exit_status,omitempty"`
	TimedOut   bool   `json:"timed_out,omitempty"`
	Stopped    masked `json:"stopped,omitempty"`
}

func checkOutput(_ *Call, args outputArgs) error {
	if args.Stream != "" && args.Stream != "stdout" && args.Stream != "stderr" {
		return ErrBadArguments.Errorf("there is no such stream").Next("Use stdout or stderr")
	}
	if args.Offset < 0 || args.Limit < 0 {
		return ErrBadArguments.Errorf("offset or limit is negative").Next("Count bytes from the start of the stream")
	}
	return checkSeconds("wait_seconds", args.Wait)
}

func readOutput(ctx context.Context, c *Call, args outputArgs) (outputResult, error) {
	j, err := c.set.outputs.find(c.host.ID, args.ID)
	if err != nil {
		return outputResult{}, err
	}
	stream, limit := j.stdout, min(cmp.Or(args.Limit, maxText), maxText)
	if args.Stream == "stderr" {
		stream = j.stderr
	}
	if args.Offset > stream.len() {
		return outputResult{}, ErrBadArguments.Errorf("offset is past the %d bytes that the stream has", stream.len()).Next("Go on from a next_offset")
	}
	if args.Wait > 0 {
		j.await(ctx, stream, args.Offset, limit, seconds(args.Wait))
	}
	result := outputResult{Running: j.running()} // first, so that false means that the stream is whole
	var next int64
	if result.Content, next, err = stream.page(args.Offset, limit); err != nil {
		return outputResult{}, err
	}
	c.entry.BytesOut = int64(len(result.Content))
	if result.Running || next < stream.len() || j.err != nil {
		result.NextOffset = &next
	}
	if result.Running {
		return result, nil
	}
	j.logEnd(c)
	if j.err == nil {
		result.ExitStatus, result.TimedOut, result.Stopped = &j.status, j.stopped == timedOut, masked(j.stopped)
	} else if result.Content == "" { // a lost job gives what it printed, and then its failure
		return outputResult{}, j.err
	}
	return result, nil
}

// await returns when the job has ended, a page is full, or the time is up. It
// also returns soon after there is anything to read.
func (j *job) await(ctx context.Context, stream *spool, offset, limit int64, wait time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	var lingered <-chan time.Time
	for size := stream.len(); size < offset+limit; size = stream.len() {
		if size > offset && lingered == nil {
			lingered = time.After(linger)
		}
		select {
		case <-stream.grown(size):
			continue
		case <-lingered:
		case <-j.done:
		case <-ctx.Done():
		}
		return
	}
}
