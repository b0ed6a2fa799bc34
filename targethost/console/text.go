package console

import (
	"html/template"
	"iter"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hostlink-sdk/hostlink/internal/visible"
)

// pieces splits text into stretches that show as they are, and the escapes for single
// characters that would hide or reorder text. Newline and tab show as they are.
func pieces(text string) iter.Seq2[string, bool] {
	return func(yield func(piece string, escaped bool) bool) {
		for text != "" {
			at := strings.IndexFunc(text, func(r rune) bool {
				return r == utf8.RuneError || !strconv.IsPrint(r) && r != '\n' && r != '\t'
			})
			if at < 0 {
				yield(text, false)
				return
			}
			_, size := utf8.DecodeRuneInString(text[at:])
			if !yield(text[:at], false) || !yield(visible.Line(text[at:at+size]), true) {
				return
			}
			text = text[at+size:]
		}
	}
}

// plain returns text with those escapes.
func plain(text string) string {
	var out strings.Builder
	for piece := range pieces(text) {
		out.WriteString(piece)
	}
	return out.String()
}

// exact is plain as HTML, in which an escape looks different from the same letters typed out.
func exact(text string) template.HTML {
	var html strings.Builder
	for piece, escaped := range pieces(text) {
		if piece = template.HTMLEscapeString(piece); escaped {
			piece = `<span class="escape">` + piece + `</span>`
		}
		html.WriteString(piece)
	}
	return template.HTML(html.String())
}

// A diffLine is one line of a unified diff. Kind is its class in the style sheet.
type diffLine struct{ Kind, Text string }

func diffLines(diff string) (lines []diffLine) {
	kinds := map[byte]string{'+': "added", '-': "removed", '@': "hunk", '\\': "hunk"}
	for line := range strings.Lines(diff) {
		lines = append(lines, diffLine{kinds[line[0]], strings.TrimSuffix(line, "\n")})
	}
	if len(lines) > 1 && strings.HasPrefix(lines[0].Text, "--- ") && strings.HasPrefix(lines[1].Text, "+++ ") {
		lines[0].Kind, lines[1].Kind = "hunk", "hunk" // the files' names
	}
	return lines
}

// firstWord matches a plain word, and not the name of a file or a server.
var firstWord = regexp.MustCompile(`^[a-z]+( |$)`)

func capital(text string) string {
	if firstWord.MatchString(text) {
		return strings.ToUpper(text[:1]) + text[1:]
	}
	return text
}

// number returns a count with its thousands set apart.
func number(count int) string {
	digits := strconv.Itoa(count)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

func counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return number(count) + " " + noun
}

func size(bytes int64) string {
	amount, units := float64(bytes), []string{"B", "KiB", "MiB", "GiB"}
	for amount >= 1024 && len(units) > 1 {
		amount, units = amount/1024, units[1:]
	}
	return strings.TrimSuffix(strconv.FormatFloat(amount, 'f', 1, 64), ".0") + " " + units[0]
}

func duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return strconv.FormatInt(d.Milliseconds(), 10) + " ms"
	case d < time.Minute:
		return strconv.FormatFloat(d.Seconds(), 'f', 1, 64) + " s"
	case d < time.Hour:
		return strconv.Itoa(int(d.Minutes())) + " min"
	}
	return strconv.FormatFloat(d.Hours(), 'f', 1, 64) + " h"
}
