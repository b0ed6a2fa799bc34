package patch

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The failures of [Reverse].
var (
	ErrMalformed = errors.New("the diff is malformed")
	ErrMismatch  = errors.New("the text is not what the diff left")
	ErrMasked    = errors.New("the diff hides a value that the text no longer holds")
)

const placeholderStart = "[masked:"

var (
	placeholder = regexp.MustCompile(`\[masked:[^\]\n]*\]`)
	hunkHeader  = regexp.MustCompile(`^@@ -\d+(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@\n$`)
)

// Reverse returns what a text was before the hunks made it now. Each must fit exactly at its line.
//
// A placeholder matches any text within a line. An unchanged line is taken from now, and a removed
// one gets the value that the other lines show for its placeholder. None is ever put in.
func Reverse(hunks, now string) (string, error) {
	parsed, err := parse(hunks)
	if err != nil {
		return "", err
	}
	current, values := slices.Collect(strings.Lines(now)), values{}
	var old []line
	at := 0
	for _, hunk := range parsed {
		if hunk.at < at {
			return "", ErrMalformed
		} else if hunk.at > len(current) {
			return "", ErrMismatch
		}
		old, at = append(old, line{' ', strings.Join(current[at:hunk.at], "")}), hunk.at
		for _, l := range hunk.lines {
			if l.sign != '-' {
				if at == len(current) || !values.match(l.text, current[at]) {
					return "", ErrMismatch
				}
				l.text = current[at]
				at++
			}
			if l.sign != '+' {
				old = append(old, l)
			}
		}
	}
	var text strings.Builder
	for _, l := range append(old, line{' ', strings.Join(current[at:], "")}) {
		if l.sign == '-' {
			if l.text, err = values.fillIn(l.text); err != nil {
				return "", err
			}
		}
		text.WriteString(l.text)
	}
	return text.String(), nil
}

type hunk struct {
	at    int // the index of its first line in the new text
	lines []line
}

type line struct {
	sign byte
	text string
}

func parse(text string) (hunks []hunk, _ error) {
	oldLeft, newLeft := 0, 0
	for row := range strings.Lines(text) {
		switch last := len(hunks) - 1; {
		case row[0] == '\\' && last >= 0 && len(hunks[last].lines) > 0: // no newline at the end of the file
			l := &hunks[last].lines[len(hunks[last].lines)-1]
			l.text = strings.TrimSuffix(l.text, "\n")
		case oldLeft == 0 && newLeft == 0:
			numbers := hunkHeader.FindStringSubmatch(row)
			if numbers == nil {
				return nil, ErrMalformed
			}
			oldLeft, newLeft = count(numbers[1]), count(numbers[3])
			hunks = append(hunks, hunk{at: count(numbers[2]) - min(1, newLeft)}) // an empty range names the line before
		case row[0] == ' ' || row[0] == '-' || row[0] == '+':
			if row[0] != '+' {
				oldLeft--
			}
			if row[0] != '-' {
				newLeft--
			}
			hunks[last].lines = append(hunks[last].lines, line{row[0], row[1:]})
		default:
			return nil, ErrMalformed
		}
	}
	if oldLeft != 0 || newLeft != 0 {
		return nil, ErrMalformed
	}
	return hunks, nil
}

// count reads a number of a hunk's header, which leaves out a 1.
func count(digits string) int {
	if n, err := strconv.Atoi(digits); err == nil {
		return n
	}
	return 1
}

// values holds what each placeholder has matched, or nil if that was not always the same.
type values map[string]*string

func (v values) match(pattern, text string) bool {
	if !strings.Contains(pattern, placeholderStart) {
		return pattern == text
	}
	literals, placeholders := placeholder.Split(pattern, -1), placeholder.FindAllString(pattern, -1)
	rest, ok := strings.CutPrefix(text, literals[0])
	for i, name := range placeholders {
		var value string
		var found bool
		if i < len(placeholders)-1 {
			value, rest, found = strings.Cut(rest, literals[i+1])
		} else {
			value, found = strings.CutSuffix(rest, literals[i+1])
			rest = ""
		}
		if ok = ok && found && !strings.Contains(value, "\n"); !ok {
			return false
		}
		if earlier, seen := v[name]; !seen {
			v[name] = &value
		} else if earlier != nil && *earlier != value {
			v[name] = nil
		}
	}
	return ok && rest == ""
}

func (v values) fillIn(text string) (filled string, err error) {
	filled = placeholder.ReplaceAllStringFunc(text, func(name string) string {
		if v[name] == nil {
			err = ErrMasked
			return ""
		}
		return *v[name]
	})
	return filled, err
}
