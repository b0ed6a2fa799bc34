// Package patch writes unified diffs that hold no secret, and takes them back.
//
// The real texts are compared, and the masked lines are printed. So a changed secret always shows
// as a changed line, and a line's number is that in the file.
package patch

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/hostlink-sdk/hostlink/mask"
)

const (
	contextLines = udiff.DefaultContextLines
	// These bound the stretch from the first change to the last, since each of its lines takes memory.
	maxCompared = 2 << 20
	maxLines    = 300_000
)

// Diff returns the hunks from old to now, with each masker applied in turn. It is not ok if the
// changes lie too far apart.
func Diff(old, now string, maskers ...*mask.Masker) (hunks string, ok bool) {
	start, tail := unchangedEnds(old, now)
	from, to := old[start:len(old)-tail], now[start:len(now)-tail]
	if max(len(from), len(to)) > maxCompared || max(strings.Count(from, "\n"), strings.Count(to, "\n")) > maxLines {
		return "", false
	}
	diff, err := udiff.ToUnifiedDiff("", "", from, udiff.Lines(from, to), contextLines)
	if err != nil || len(diff.Hunks) == 0 {
		return "", err == nil
	}
	skipped := strings.Count(old[:start], "\n")
	before, after := maskSides(old, now, maskers)
	before.keepLines(skipped, from)
	after.keepLines(skipped, to)

	eachLine(diff, func(line *udiff.Line, oldAt, newAt int) {
		if line.Kind != udiff.Equal || before.lines[oldAt] != after.lines[newAt] {
			before.differs(oldAt, line.Kind != udiff.Insert)
			after.differs(newAt, line.Kind != udiff.Delete)
		}
	})
	before.hideValuesOf(after)
	after.hideValuesOf(before)
	eachLine(diff, func(line *udiff.Line, oldAt, newAt int) {
		switch line.Kind {
		case udiff.Delete:
			line.Content = before.lines[oldAt]
		case udiff.Insert:
			line.Content = after.lines[newAt]
		default:
			line.Content = moreMasked(before.lines[oldAt], after.lines[newAt])
		}
	})
	for _, hunk := range diff.Hunks {
		hunk.FromLine, hunk.ToLine = hunk.FromLine+skipped, hunk.ToLine+skipped
	}
	return strings.TrimPrefix(diff.String(), "--- \n+++ \n"), true
}

// unchangedEnds returns how many bytes, in whole lines, no hunk will show of the start and of the end.
func unchangedEnds(old, now string) (start, tail int) {
	shorter := min(len(old), len(now))
	for start < shorter && old[start] == now[start] {
		start++
	}
	start = strings.LastIndexByte(old[:start], '\n') + 1
	for tail < shorter-start && old[len(old)-1-tail] == now[len(now)-1-tail] {
		tail++
	}
	for range contextLines {
		start = strings.LastIndexByte(old[:max(0, start-1)], '\n') + 1
	}
	for range contextLines + 1 {
		_, rest, _ := strings.Cut(old[len(old)-tail:], "\n")
		tail = len(rest)
	}
	return start, tail
}

// eachLine gives visit the lines of a diff, with their indexes in the old text and in the new.
func eachLine(diff udiff.UnifiedDiff, visit func(line *udiff.Line, oldAt, newAt int)) {
	for _, hunk := range diff.Hunks {
		oldAt, newAt := hunk.FromLine-1, hunk.ToLine-1
		for i := range hunk.Lines {
			line := &hunk.Lines[i]
			visit(line, oldAt, newAt)
			if line.Kind != udiff.Insert {
				oldAt++
			}
			if line.Kind != udiff.Delete {
				newAt++
			}
		}
	}
}

func moreMasked(a, b string) string {
	if strings.Count(b, placeholderStart) > strings.Count(a, placeholderStart) {
		return b
	}
	return a
}
