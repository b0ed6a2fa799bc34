package tools

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/tree"
)

// maxScan is how long one call searches a stream. The next offset then leads to the rest.
const maxScan = 3 * time.Second

// firstBytes returns a page of a stream.
func firstBytes(stream *spool, from, limit int64, atLineEnd bool) (excerpt, error) {
	text, next, err := stream.page(from, limit)
	if atLineEnd && next < stream.len() {
		whole := toLastLineEnd(text)
		text, next = whole, next-int64(len(text)-len(whole))
	}
	return excerpt{head: text, end: next}, err
}

// matchingLines returns the lines that match from an offset on, as many as fit in limit.
func matchingLines(ctx context.Context, stream *spool, from, limit int64, match *regexp.Regexp) (excerpt, error) {
	var found strings.Builder
	end, err := scan(ctx, stream, from, match, func(line string) bool {
		if found.Len() > 0 && int64(found.Len()+len(line)) > limit {
			return false
		}
		found.WriteString(tree.CutText(line, int(limit)))
		return true
	})
	return excerpt{head: masked(found.String()), end: end}, err
}

// lastLines returns the last count lines behind an offset, of those that match unless match is nil. It reports
// whether limit has cut some of them off.
func lastLines(
	ctx context.Context, stream *spool, from, limit int64, count int, match *regexp.Regexp,
) (_ excerpt, cut bool, err error) {
	var text string
	var end int64
	if match == nil { // two characters more than fit, to tell what was cut
		size := stream.len()
		var page masked
		start := max(from, size-limit-8)
		page, end, err = stream.page(start, size-start)
		text = string(page)
	} else {
		var found []byte
		end, err = scan(ctx, stream, from, match, func(line string) bool {
			if found = append(found, line...); int64(len(found)) > 4*(limit+8) {
				found = append(found[:0], found[int64(len(found))-limit-8:]...)
			}
			return true
		})
		text = string(found)
	}
	start := len(strings.TrimSuffix(text, "\n")) + 1
	for ; count > 0 && start > 0; count-- {
		start = strings.LastIndexByte(text[:start-1], '\n') + 1
	}
	lines := masked(text[start:])
	if cut = int64(len(lines)) > limit; cut {
		lines = fromFirstLineStart(lines[tree.CharStart(string(lines), len(lines)-int(limit)-1):]) // -1 for a line end
	}
	return excerpt{head: lines, end: end}, cut, err
}

// scan passes take each line that matches, until it refuses one, and returns the offset of the first line that it
// has not dealt with. A line that is still being written is left for later, and a very long one counts as several.
func scan(ctx context.Context, stream *spool, from int64, match *regexp.Regexp, take func(string) bool) (int64, error) {
	const window = 64 << 10
	ctx, cancel := context.WithTimeout(ctx, maxScan)
	defer cancel()
	whole := stream.closed()
	for size := stream.len(); from < size && ctx.Err() == nil; {
		page, next, err := stream.page(from, min(window, size-from))
		if err != nil {
			return from, err
		}
		text, last := string(page), size-from <= window
		if end := strings.LastIndexByte(text, '\n') + 1; last && !whole || !last && end > 0 {
			text, next = text[:end], next-int64(len(text)-end)
		}
		from = next - int64(len(text))
		for line := range strings.Lines(text) {
			if match.MatchString(strings.TrimRight(line, "\r\n")) && !take(line) {
				return from, nil
			}
			from += int64(len(line))
		}
		if last {
			break
		}
	}
	return from, nil
}
