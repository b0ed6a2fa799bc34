// Package visible makes untrusted text safe to show to a person.
package visible

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Line returns text with each character that could end a line, drive a
// terminal, hide or reorder text written as a Go escape. So is each byte that
// is not UTF-8.
func Line(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if char := text[:size]; strconv.IsPrint(r) && utf8.ValidString(char) {
			out.WriteString(char)
		} else {
			out.WriteString(strings.Trim(strconv.Quote(char), `"`))
		}
		text = text[size:]
	}
	return out.String()
}
