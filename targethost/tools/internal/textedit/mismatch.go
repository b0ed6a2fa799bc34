package textedit

import (
	"bytes"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

const (
	maxShownLines = 8
	maxShownWidth = 160
	// maxCounted bounds the places that are counted, or weighed as the nearest.
	maxCounted = 1000
)

// lineAt returns the number in the file of the line at a position in the text.
func (f *File) lineAt(at int) int {
	at, _ = f.locate(at)
	return bytes.Count(f.content[:at], []byte("\n")) + 1
}

func (f *File) errAmbiguous(matches iter.Seq[int]) error {
	var lines []string
	count := 0
	for at := range matches {
		if count++; count <= maxShownLines {
			lines = append(lines, strconv.Itoa(f.lineAt(at)))
		} else if count == maxShownLines+1 {
			lines = append(lines, "...")
		} else if count == maxCounted/10 {
			break
		}
	}
	times := strconv.Itoa(count)
	if count == maxCounted/10 {
		times += " or more"
	}
	return fault.NoMatch.Errorf("old occurs %s times in %s, at lines %s", times, f.name, strings.Join(lines, ", ")).
		Next("Add the text around it, or set all")
}

func (f *File) errAbsent(old string) error {
	wanted := strings.SplitN(strings.TrimSuffix(old, "\n"), "\n", maxCounted)
	first, found := f.alignLines(wanted)
	if !found {
		first, found = f.mostAlike(wanted)
	}
	if !found {
		return fault.NoMatch.Errorf("old does not occur in %s, and nothing there is like it", f.name).
			Next("Copy it exactly from host_read, with any [masked:...] whole")
	}
	var shown strings.Builder
	var difference string
	index, at := -first, 0
	for line := range strings.Lines(f.text) {
		if text := strings.TrimSuffix(line, "\n"); index >= 0 {
			if difference == "" && !fitsAt(text, wanted, index) {
				difference = fmt.Sprintf(" Line %d %s", f.lineAt(at), describe(text, wanted[index]))
			}
			if index < maxShownLines {
				fmt.Fprintf(&shown, "%d\t%s\n", f.lineAt(at), clip(strings.TrimSuffix(text, "\r"), 0))
			}
		}
		if index, at = index+1, at+len(line); index == len(wanted) {
			break
		}
	}
	if difference == "" {
		difference = " Old goes past the file's start or end, or cuts a [masked:...]"
	}
	return fault.NoMatch.Errorf("old does not occur in %s. The nearest text is:\n%s%s", f.name, &shown, difference[1:]).
		Next("Copy it exactly")
}

// fitsAt reports whether line is as the wanted line at index needs it. The first and the
// last may be parts of a line.
func fitsAt(line string, wanted []string, index int) bool {
	line, want := strings.TrimSuffix(line, "\r"), strings.TrimSuffix(wanted[index], "\r")
	switch {
	case len(wanted) == 1:
		return strings.Contains(line, want)
	case index == 0:
		return strings.HasSuffix(line, want)
	case index == len(wanted)-1:
		return strings.HasPrefix(line, want)
	}
	return line == want
}

func describe(line, want string) string {
	line, want = strings.TrimSuffix(line, "\r"), strings.TrimSuffix(want, "\r")
	kind := "differs"
	switch has, wants := withoutSpace(line), withoutSpace(want); {
	case strings.Contains(has, wants):
		kind = "differs only in spaces or tabs"
	case strings.Contains(strings.ToLower(has), strings.ToLower(wants)):
		kind = "differs in letter case"
	}
	from := max(0, commonPrefix(line, want)-maxShownWidth/2)
	return fmt.Sprintf("%s: it has %q where old has %q", kind, clip(line, from), clip(want, from))
}

func withoutSpace(text string) string { return strings.Join(strings.Fields(text), "") }

// clip returns a stretch of a long line.
func clip(line string, from int) string {
	if from == 0 && len(line) <= maxShownWidth {
		return line
	}
	stretch := strings.ToValidUTF8(line[from:min(len(line), from+maxShownWidth)], "")
	if from > 0 {
		stretch = "..." + stretch
	}
	if from+maxShownWidth < len(line) {
		stretch += "..."
	}
	return stretch
}

// alignLines returns the index of the line at which the most text of wanted stands in
// whole lines, but for spaces and letter case. It is negative if that starts too early.
func (f *File) alignLines(wanted []string) (first int, found bool) {
	key := func(line string) string { return strings.ToLower(withoutSpace(line[:min(len(line), maxCounted)])) }
	indexes := map[string]int{}
	for i, line := range wanted {
		if _, seen := indexes[key(line)]; !seen {
			indexes[key(line)] = i
		}
	}
	weights, number := map[int]int{}, 0
	for line := range strings.Lines(f.text) {
		text := key(line)
		if index, ok := indexes[text]; ok && len(text) > 1 { // a lone brace says nothing
			if len(weights) > maxCounted {
				weights = map[int]int{first: weights[first]}
			}
			if weights[number-index] += len(text); weights[number-index] > weights[first] || !found {
				first, found = number-index, true
			}
		}
		number++
	}
	return first, found
}

// mostAlike aligns the longest of wanted with the line that shares the most of its runs
// of three characters, if that is half of them.
func (f *File) mostAlike(wanted []string) (first int, found bool) {
	const run = 3
	longest := 0
	for i, line := range wanted {
		if len(line) > len(wanted[longest]) {
			longest = i
		}
	}
	want := strings.ToLower(withoutSpace(wanted[longest][:min(len(wanted[longest]), maxCounted)]))
	lastSeen := map[string]int{} // the number of the line that last had the run
	for i := range len(want) - run + 1 {
		lastSeen[want[i:i+run]] = -1
	}
	best, number := (len(lastSeen)-1)/2, 0
	for line := range strings.Lines(f.text) {
		text, shared := strings.ToLower(withoutSpace(line[:min(len(line), maxCompared)])), 0
		for i := range len(text) - run + 1 {
			if seen, ok := lastSeen[text[i:i+run]]; ok && seen != number {
				lastSeen[text[i:i+run]], shared = number, shared+1
			}
		}
		if shared > best {
			best, first, found = shared, number-longest, true
		}
		number++
	}
	return first, found
}
