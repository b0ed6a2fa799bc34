package tools

import (
	"context"
	"regexp"
	"strings"
	"time"
)

// linger is how long a waiting reader stays for more once it has something.
const linger = 200 * time.Millisecond

func (j *job) awaitEnd(ctx context.Context) {
	select {
	case <-j.done:
	case <-ctx.Done():
	}
}

// await returns when the job or ctx has ended, or what the reader waits for has come.
func (r *reading) await(ctx context.Context) {
	switch {
	case r.search != nil:
		r.awaitOutput(ctx, func() bool { return r.search.advance(ctx) })
	case r.UntilExit:
		r.job.awaitEnd(ctx)
	case r.awaitOutput(ctx, r.hasNews):
		ctx, cancel := context.WithTimeout(ctx, linger)
		defer cancel()
		r.awaitOutput(ctx, func() bool { return r.stream.len()-r.Offset >= r.Limit })
	}
}

func (r *reading) hasNews() bool {
	return r.stream.len() != r.Offset || r.Stream == "" && r.job.stderr.len() > r.job.stderrShown.Load()
}

// awaitOutput asks enough each time that there is more output, and reports whether it said yes in time.
func (r *reading) awaitOutput(ctx context.Context, enough func() bool) bool {
	for j := r.job; ; {
		stdout, stderr := j.stdout.grown(), j.stderr.grown()
		if enough() {
			return true
		}
		select {
		case <-stdout:
		case <-stderr:
		case <-j.done:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// A search looks for wait_for in streams that grow, without reading them again from the start.
type search struct {
	pattern *regexp.Regexp
	from    map[*spool]int64
	found   bool
}

func (r *reading) newSearch(pattern *regexp.Regexp) *search {
	if pattern == nil {
		return nil
	}
	s := &search{pattern: pattern, from: map[*spool]int64{r.stream: r.Offset}}
	if r.Stream == "" {
		s.from[r.job.stderr] = r.stderrFrom(true)
	}
	return s
}

// advance searches what has come, and reports whether the pattern is there.
func (s *search) advance(ctx context.Context) bool {
	const window, overlap = 64 << 10, 4 << 10 // a match may be as long as the overlap
	for stream, from := range s.from {
		for more := from < stream.len(); more && !s.found && ctx.Err() == nil; {
			more = stream.len()-from > window
			text, next, err := stream.page(from, window)
			if err != nil { // the read that follows will meet it too
				return false
			}
			if more {
				whole := toLastLineEnd(text)
				text, next = whole, next-int64(len(text)-len(whole))
			}
			s.found = s.pattern.MatchString(string(text))
			if kept := len(text) - overlap; kept > 0 { // from the start of a line, where ^ is true
				if start := strings.LastIndexByte(string(text[:kept]), '\n') + 1; start > kept-overlap {
					kept = start
				}
				from = next - int64(len(text)-kept)
			}
		}
		s.from[stream] = from
	}
	return s.found
}
