package tools

import (
	"cmp"
	"fmt"
	"strings"
)

// textOutput is how much output a result has in the text form, unless the agent asks for more.
const textOutput = 8 << 10

type runResult struct {
	ExitStatus *int   `json:"exit_status,omitempty"`
	Stdout     masked `json:"stdout"`
	Stderr     masked `json:"stderr"`
	TimedOut   bool   `json:"timed_out,omitempty"`
	Stopped    masked `json:"stopped,omitempty"`
	Truncated  bool   `json:"truncated,omitempty"`
	Running    bool   `json:"running,omitempty"`
	ID         masked `json:"output_id,omitempty"`
	NextOffset int64  `json:"next_offset,omitempty"` // of stdout, while it runs

	stdout, stderr excerpt
}

// result returns how a job stands, with the start and the end of its output, and logs it.
func (j *job) result(c *Call, maxBytes int) (runResult, error) {
	result := runResult{Running: j.running(), ID: masked(j.id)} // first, so that false means that the output is whole
	var err error
	result.stdout, result.stderr, err = j.excerpts(c, maxBytes)
	result.Stdout, result.Stderr = result.stdout.joined(), result.stderr.joined()
	result.Truncated = result.stdout.gap > 0 || result.stderr.gap > 0
	j.stderrShown.Store(result.stderr.end)
	c.entry.BytesOut = j.size()
	if result.Running {
		result.NextOffset = result.stdout.end
		return result, err
	}
	j.reportEnd(c)
	result.ExitStatus, result.TimedOut, result.Stopped = &j.status, j.stopped == timedOut, masked(j.stopped)
	return result, cmp.Or(j.err, err)
}

// excerpts shares the result between the streams. Each may have half, and what the other leaves.
func (j *job) excerpts(c *Call, maxBytes int) (stdout, stderr excerpt, err error) {
	total, each := int64(min(maxBytes, c.room())), int64(maxBytes)
	if maxBytes == 0 && c.text {
		total, each = textOutput, textOutput
	} else if maxBytes == 0 {
		total, each = 2*maxText, maxText
	}
	err = c.shrinkToFit(total, func(total int64) (int, error) {
		var outErr, errErr error
		outSize, errSize := j.stdout.len(), j.stderr.len()
		stdout, outErr = ends(j.stdout, 0, min(each, max(total/2, total-errSize)), c.text)
		stderr, errErr = ends(j.stderr, 0, min(each, max(total/2, total-outSize)), c.text)
		return c.size(stdout.joined()) + c.size(stderr.joined()), cmp.Or(outErr, errErr)
	})
	return stdout, stderr, err
}

// shrinkToFit calls cut with fewer and fewer bytes, until what it makes of them fits the result as it is sent.
func (c *Call) shrinkToFit(bytes int64, cut func(bytes int64) (size int, err error)) error {
	room := c.room()
	if c.text { // binary output would grow fivefold by its escapes
		room = min(room, 2*int(bytes)+2*stderrEnd)
	}
	for {
		size, err := cut(bytes)
		if err != nil || size <= room || bytes <= 1 {
			return err
		}
		bytes = max(1, min(bytes*int64(room)/int64(size), bytes*15/16))
	}
}

func (r runResult) Render(page *Page) {
	r.stdout.render(page, r.ID, "")
	if r.Stderr != "" {
		page.Status("stderr")
		r.stderr.render(page, r.ID, ", stream stderr")
	}
	if r.Running {
		page.Status("running: host_output %s, offset %d", r.ID, r.NextOffset)
	} else {
		page.Status("%s", endText(*r.ExitStatus, r.Stopped))
	}
}

func endText(status int, stopped masked) string {
	if stopped != "" {
		return fmt.Sprintf("stopped: %s", stopped)
	}
	return fmt.Sprintf("exit %d", status)
}

// An excerpt is a stretch of a stream, perhaps with its middle left out.
type excerpt struct {
	head, tail masked
	gapAt, gap int64 // the offset and the size of what is left out
	end        int64 // the offset after it
}

// ends returns a stream from an offset on, cut to its start and its end if it is longer than limit.
func ends(stream *spool, from, limit int64, atLineEnds bool) (excerpt, error) {
	const gapLine = 128
	size := stream.len()
	if size-from <= limit {
		text, next, err := stream.page(from, size-from)
		return excerpt{head: text, end: next}, err
	}
	half := max(limit-gapLine, limit/2, 2) / 2
	head, gapAt, headErr := stream.page(from, half)
	tail, end, tailErr := stream.page(size-half, half)
	if atLineEnds {
		whole := toLastLineEnd(head)
		head, gapAt, tail = whole, gapAt-int64(len(head)-len(whole)), fromFirstLineStart(tail)
	}
	gap := end - int64(len(tail)) - gapAt
	if gap < 0 { // the limit was less than a character
		tail, gap = "", end-gapAt
	}
	return excerpt{head: head, tail: tail, gapAt: gapAt, gap: gap, end: end}, cmp.Or(headErr, tailErr)
}

// toLastLineEnd drops a line that was cut at its end, unless that is most of the text.
func toLastLineEnd(text masked) masked {
	if end := strings.LastIndexByte(string(text), '\n') + 1; end > len(text)/2 {
		return text[:end]
	}
	return text
}

// fromFirstLineStart drops a line that was cut at its start, unless that is most of the text.
func fromFirstLineStart(text masked) masked {
	if start := strings.IndexByte(string(text), '\n') + 1; start <= len(text)/2 {
		return text[start:]
	}
	return text
}

func (e excerpt) joined() masked {
	if e.gap == 0 {
		return e.head + e.tail
	}
	gap := fmt.Sprintf("\n[%d bytes left out: host_output has them from offset %d]\n", e.gap, e.gapAt)
	return e.head + masked(gap) + e.tail
}

func (e excerpt) render(page *Page, id masked, stream string) {
	page.output(e.head)
	if e.gap > 0 {
		page.Status("%d bytes left out: host_output %s%s, offset %d", e.gap, id, stream, e.gapAt)
	}
	page.output(e.tail)
}
