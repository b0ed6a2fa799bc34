package tools

import (
	"cmp"
	"context"
	"regexp"
	"time"
)

// stderrEnd is how much of stderr comes with a page of stdout.
const stderrEnd = 2 << 10

type outputArgs struct {
	ID        string  `json:"output_id" tool:"short"`
	Stream    string  `json:"stream,omitempty" tool:"short" jsonschema:"stdout or stderr; default both"`
	Offset    int64   `json:"offset,omitempty"`
	Limit     int64   `json:"limit,omitempty" jsonschema:"bytes; at most 32768"`
	UntilExit bool    `json:"until_exit,omitempty" jsonschema:"wait for the job's end"`
	WaitFor   string  `json:"wait_for,omitempty" jsonschema:"wait until output matches this RE2"`
	Wait      float64 `json:"wait_seconds,omitempty" jsonschema:"the most to wait (default 45); alone, for new output"`
	Match     string  `json:"match,omitempty" jsonschema:"only lines that match this RE2"`
	TailLines int     `json:"tail_lines,omitempty"`
}

func (a outputArgs) request() Request {
	asked := requestAbout(a.ID)
	asked.OwnWait = true
	return asked
}

// patterns returns wait_for and match, each nil if it is not given.
func (a outputArgs) patterns() (waitFor, match *regexp.Regexp, err error) {
	if a.WaitFor != "" {
		waitFor, err = compilePattern(a.WaitFor)
	}
	if a.Match != "" && err == nil {
		match, err = compilePattern(a.Match)
	}
	return waitFor, match, err
}

// awaitsEvent reports whether the call waits for more than new output.
func (a outputArgs) awaitsEvent() bool { return a.UntilExit || a.WaitFor != "" }

// waitUntil returns when the call stops waiting.
func (a outputArgs) waitUntil(c *Call) time.Time {
	switch deadline, limited := c.Deadline(); {
	case a.Wait > 0 || !a.awaitsEvent():
		return time.Now().Add(seconds(a.Wait))
	case limited:
		return deadline
	case a.WaitFor != "":
		return time.Now().Add(defaultTimeout)
	}
	return time.Now().Add(maxTimeout)
}

func checkOutput(_ *Call, args outputArgs) error {
	if args.Stream != "" && args.Stream != "stdout" && args.Stream != "stderr" {
		return ErrBadArguments.Errorf("there is no such stream").Next("Use stdout or stderr")
	}
	if args.Offset < 0 || args.Limit < 0 || args.TailLines < 0 {
		return ErrBadArguments.Errorf("offset, limit or tail_lines is negative").Next("Count up from 0")
	}
	_, _, err := args.patterns()
	return cmp.Or(err, checkSeconds("wait_seconds", args.Wait))
}

type outputResult struct {
	Content    masked `json:"content"`
	Stderr     masked `json:"stderr,omitempty"`
	NextOffset *int64 `json:"next_offset,omitempty"`
	Running    bool   `json:"running"`
	ExitStatus *int   `json:"exit_status,omitempty"`
	TimedOut   bool   `json:"timed_out,omitempty"`
	Stopped    masked `json:"stopped,omitempty"`
	Matched    *bool  `json:"matched,omitempty"`   // with wait_for
	Truncated  bool   `json:"truncated,omitempty"` // some of the lines that were asked for did not fit

	id        masked
	stream    string // as the status line names it
	content   excerpt
	stderrCut bool
	unread    int64  // bytes after the next offset
	parts     []part // of a call that became a job
	failure   error
}

// A reading is one call of host_output.
type reading struct {
	outputArgs
	call   *Call
	job    *job
	stream *spool
	match  *regexp.Regexp
	search *search // nil without wait_for
}

func readOutput(ctx context.Context, c *Call, args outputArgs) (outputResult, error) {
	j, err := findJob(c, args.ID)
	if err != nil {
		return outputResult{}, err
	}
	r := &reading{outputArgs: args, call: c, job: j, stream: j.stdout}
	waitFor, match, err := args.patterns()
	if err != nil {
		return outputResult{}, err
	}
	result := outputResult{id: masked(args.ID)}
	if args.Stream == "stderr" {
		r.stream, result.stream = j.stderr, ", stream stderr"
	}
	r.match, r.search = match, r.newSearch(waitFor)
	if r.Limit == 0 && c.text {
		r.Limit = textOutput
	}
	r.Limit = min(cmp.Or(r.Limit, maxText), maxText)

	if err := j.watch(ctx, c, args.waitUntil(c), r.await); err != nil {
		return outputResult{}, err
	}
	if size := r.stream.len(); r.Offset > size {
		return outputResult{}, ErrBadArguments.Errorf("offset is past the %d bytes that the stream has", size).
			Next("Go on from a next_offset")
	}
	result.Running = j.running() // first, so that false means that the stream is whole
	if r.search != nil {
		last, cancel := context.WithTimeout(ctx, maxScan)
		defer cancel()
		result.Matched = new(r.search.advance(last))
	}
	return r.complete(ctx, result)
}

func (r *reading) complete(ctx context.Context, result outputResult) (outputResult, error) {
	j, c := r.job, r.call
	stderrIsNew := r.Stream == "" && j.stderr.len() > j.stderrShown.Load()
	if err := r.read(ctx, &result); err != nil {
		return outputResult{}, err
	}
	c.entry.BytesOut = int64(len(result.Content) + len(result.Stderr))
	result.unread = r.stream.len() - result.content.end
	if result.Running || result.unread > 0 || j.err != nil {
		result.NextOffset = new(result.content.end)
	}
	if result.Running {
		return result, nil
	}
	j.reportEnd(c)
	switch {
	case j.err == nil:
		result.ExitStatus, result.TimedOut, result.Stopped = &j.status, j.stopped == timedOut, masked(j.stopped)
		result.parts = j.parts
	case result.Content == "" && !stderrIsNew: // a job that failed gives what it printed, and then its failure
		return outputResult{}, j.err
	case c.text || r.awaitsEvent() || r.match != nil || r.TailLines > 0: // a reader who may not ask again
		result.failure = j.err
		c.noteQuoting("The job failed with "+FailureOf(j.err).Code, FailureOf(j.err).Message)
	}
	return result, nil
}

// read fills in the texts.
func (r *reading) read(ctx context.Context, result *outputResult) error {
	c, j := r.call, r.job
	if r.Stream == "" {
		limit := min(stderrEnd, c.room()/16) // however it is escaped, most of the room is left
		count := cmp.Or(r.TailLines, limit)
		stderr, cut, err := lastLines(ctx, j.stderr, r.stderrFrom(c.text), int64(limit), count, r.match)
		if err != nil {
			return err
		}
		result.Stderr, result.stderrCut = stderr.head, cut
		j.stderrShown.Store(stderr.end)
	}
	return c.shrinkToFit(r.Limit, func(limit int64) (_ int, err error) {
		switch {
		case r.TailLines > 0:
			result.content, result.Truncated, err = lastLines(ctx, r.stream, r.Offset, limit, r.TailLines, r.match)
		case r.match != nil:
			result.content, err = matchingLines(ctx, r.stream, r.Offset, limit, r.match)
		case c.text && r.awaitsEvent(): // the end is what was waited for
			result.content, err = ends(r.stream, r.Offset, limit, true)
		default:
			result.content, err = firstBytes(r.stream, r.Offset, limit, c.text)
		}
		result.Content = result.content.joined()
		return c.size(result.Content) + c.size(result.Stderr), err
	})
}

// stderrFrom returns where stderr starts to count. With onlyNews, that is behind what a reader who goes on has seen.
func (r *reading) stderrFrom(onlyNews bool) int64 {
	if onlyNews && r.Offset > 0 {
		return r.job.stderrShown.Load()
	}
	return 0
}

func (r outputResult) Render(page *Page) {
	if r.parts != nil {
		page.parts = append(page.parts, r.parts...)
		return
	}
	if r.Truncated {
		page.Status("earlier lines did not fit")
	}
	r.content.render(page, r.id, r.stream)
	if r.stderrCut {
		page.Status("the end of stderr")
	} else if r.Stderr != "" {
		page.Status("stderr")
	}
	page.output(r.Stderr)

	status := "running"
	if r.failure != nil {
		status = "failed"
	} else if !r.Running {
		status = endText(*r.ExitStatus, r.Stopped)
	}
	if r.Matched != nil && *r.Matched {
		status += ", matched"
	} else if r.Matched != nil {
		status += ", no match"
	}
	switch {
	case r.unread > 0:
		page.Status("%s, %d bytes more: host_output %s%s, offset %d", status, r.unread, r.id, r.stream, r.content.end)
	case r.Running:
		page.Status("%s: host_output %s%s, offset %d", status, r.id, r.stream, r.content.end)
	default:
		page.Status("%s", status)
	}
}
