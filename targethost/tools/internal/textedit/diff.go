package textedit

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

const (
	contextLines = 1
	// maxCompared bounds the stretch from the first change to the last, since each of
	// its lines takes memory.
	maxCompared = 2 << 20
	maxLines    = 100_000
)

// Diff returns the hunks of a unified diff from f to next, of their masked texts. It
// is not ok if the changes lie too far apart.
func (f *File) Diff(next *File) (hunks string, ok bool) {
	old, changed := f.text, next.text
	same := commonPrefix(old, changed)
	start := strings.LastIndexByte(old[:same], '\n') + 1
	tail := 0
	for tail < min(len(old), len(changed))-start && old[len(old)-1-tail] == changed[len(changed)-1-tail] {
		tail++
	}
	for range contextLines {
		start = strings.LastIndexByte(old[:max(0, start-1)], '\n') + 1
	}
	for range contextLines + 1 {
		_, rest, _ := strings.Cut(old[len(old)-tail:], "\n")
		tail = len(rest)
	}
	old, changed = old[start:len(old)-tail], changed[start:len(changed)-tail]
	for _, text := range []string{old, changed} {
		if len(text) > maxCompared || strings.Count(text, "\n") > maxLines {
			return "", false
		}
	}
	diff, err := udiff.ToUnifiedDiff("", "", old, udiff.Lines(old, changed), contextLines)
	if err != nil {
		return "", false
	}
	skipped := f.lineAt(start) - 1
	for _, hunk := range diff.Hunks {
		hunk.FromLine, hunk.ToLine = hunk.FromLine+skipped, hunk.ToLine+skipped
	}
	return strings.TrimPrefix(diff.String(), "--- \n+++ \n"), true
}

func commonPrefix(a, b string) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}
