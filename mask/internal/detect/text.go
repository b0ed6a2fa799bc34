package detect

import (
	"bytes"
	"strings"
)

const (
	escape    = 0x1b
	maxColour = 64 // bytes of it in a row
)

// A class is a set of bytes.
type class [256]bool

func classOf(members string) *class {
	c := new(class)
	for _, b := range []byte(members) {
		c[b] = true
	}
	return c
}

// wordClass returns the printable bytes, less the space and those given.
func wordClass(except string) *class {
	c := classOf(except)
	for b := range c {
		c[b] = !c[b] && b > ' ' && b != 0x7f
	}
	return c
}

const (
	lowerCase = "abcdefghijklmnopqrstuvwxyz"
	upperCase = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	decimal   = "0123456789"
	alphanum  = lowerCase + upperCase + decimal
)

var (
	lower, upper, digit = classOf(lowerCase), classOf(upperCase), classOf(decimal)
	letter              = classOf(lowerCase + upperCase)
	alphanumeric        = classOf(alphanum)
	identifier          = classOf(alphanum + "_")
	nameByte            = classOf(alphanum + "_-.")
	blank               = classOf(" \t")
	lineBreak           = classOf("\r\n\x00") // a NUL ends each line of /proc/*/environ
	quote               = classOf("\"'`")
	wordByte            = wordClass("")
)

// at reports whether data[i] exists and is in c.
func (c *class) at(data []byte, i int) bool { return 0 <= i && i < len(data) && c[data[i]] }

// after returns the end of the run of up to most members at data[at:].
func (c *class) after(data []byte, at, most int) int {
	for end := min(len(data), at+most); at < end && c[data[at]]; {
		at++
	}
	return at
}

// before returns the start of the run of up to most members that ends data[:at].
func (c *class) before(data []byte, at, most int) int {
	for start := max(0, at-most); at > start && c[data[at-1]]; {
		at--
	}
	return at
}

func (c *class) all(text []byte) bool { return c.after(text, 0, len(text)) == len(text) }

func (c *class) some(text []byte) bool {
	for _, b := range text {
		if c[b] {
			return true
		}
	}
	return false
}

// hasPrefixFold ignores the case of letters. It is quicker than bytes.EqualFold.
func hasPrefixFold(data []byte, prefix string) bool {
	if len(data) < len(prefix) {
		return false
	}
	for i := range len(prefix) {
		if data[i] != prefix[i] && (data[i]^foldBit != prefix[i] || !letter[data[i]]) {
			return false
		}
	}
	return true
}

func hasSuffixFold(data []byte, suffix string) bool {
	return hasPrefixFold(data[max(0, len(data)-len(suffix)):], suffix)
}

func hasPrefix(data []byte, prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }
func hasSuffix(data []byte, suffix string) bool { return bytes.HasSuffix(data, []byte(suffix)) }
func contains(data []byte, text string) bool    { return bytes.Contains(data, []byte(text)) }

var colourParameter = classOf(decimal + ";:")

// skipColour passes the sequences with which grep, jq and the like colour text.
func skipColour(data []byte, at int) int {
	for end := at + maxColour; at < end && hasPrefix(data[at:], "\x1b["); {
		last := colourParameter.after(data, at+2, 24)
		if last == len(data) || data[last] != 'm' && data[last] != 'K' {
			break
		}
		at = last + 1
	}
	return at
}

// skipBlanks passes spaces, tabs and colour.
func skipBlanks(data []byte, at int) int {
	return skipColour(data, blank.after(data, skipColour(data, at), 64))
}

// endsLine reports whether only blanks or a comment follow data[:at] on its line.
func endsLine(data []byte, at int) bool {
	next := skipBlanks(data, at)
	return next == len(data) || lineBreak[data[next]] || next > at && (data[next] == '#' || data[next] == ';')
}

// lineBefore returns what stands before data[at] on its line, up to most bytes.
func lineBefore(data []byte, at, most int) []byte {
	start := at
	for start > max(0, at-most) && !lineBreak[data[start-1]] {
		start--
	}
	return data[start:at]
}

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// inSet ignores the case of letters.
func inSet(set map[string]bool, word []byte) bool {
	var room [16]byte
	if len(word) > len(room) {
		return false
	}
	for i, b := range word {
		if room[i] = b; upper[b] {
			room[i] |= foldBit
		}
	}
	return set[string(room[:len(word)])]
}
