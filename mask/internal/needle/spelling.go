package needle

import (
	"fmt"
	"html"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A symbol is one step of a pattern. An ASCII letter or digit, which no encoder
// rewrites, is its own code, as is ASCII in UTF-16; any other symbol is an index
// into an alphabet.
type symbol uint32

const firstSpelled symbol = utf8.RuneSelf

const base64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

// An alphabet holds the ways in which each symbol may be written. Encoders
// disagree on which characters they escape, so each character of a secret may
// take any of its spellings, whatever its neighbours took.
type alphabet struct {
	spelled [][]string
	known   map[symbolKey]symbol
}

type symbolKey struct {
	kind byte
	text string
}

func (a *alphabet) spellings(s symbol) []string {
	if s < firstSpelled {
		return []string{string([]byte{byte(s)})}
	}
	return a.spelled[s-firstSpelled]
}

func (a *alphabet) intern(key symbolKey, spell func() []string) symbol {
	s, ok := a.known[key]
	if !ok {
		s = firstSpelled + symbol(len(a.spelled))
		a.spelled = append(a.spelled, slices.Compact(slices.Sorted(slices.Values(spell()))))
		a.known[key] = s
	}
	return s
}

// character is the symbol for one UTF-8 character, or one byte that is none.
func (a *alphabet) character(char string) symbol {
	if isAlphanumeric(char[0]) {
		return symbol(char[0])
	}
	return a.intern(symbolKey{'c', char}, func() []string { return spellCharacter(char) })
}

func (a *alphabet) hexDigit(digit byte) symbol {
	if digit <= '9' {
		return symbol(digit)
	}
	text := string(rune(digit))
	return a.intern(symbolKey{'x', text}, func() []string { return []string{text, strings.ToUpper(text)} })
}

func (a *alphabet) anyHexDigit() symbol {
	return a.intern(symbolKey{kind: 'X'}, func() []string { return strings.Split("0123456789abcdef", "") })
}

// rawByte is the symbol for b and nothing else.
func (a *alphabet) rawByte(b byte) symbol {
	if symbol(b) < firstSpelled {
		return symbol(b)
	}
	text := string([]byte{b})
	return a.intern(symbolKey{'r', text}, func() []string { return []string{text} })
}

func (a *alphabet) hexByte(b byte) symbol {
	return a.intern(symbolKey{'h', string([]byte{b})}, func() []string {
		return []string{fmt.Sprintf("%02x", b), fmt.Sprintf("%02X", b)}
	})
}

// cell is the symbol for b as od -c shows it.
func (a *alphabet) cell(b byte) symbol {
	text := string([]byte{b})
	return a.intern(symbolKey{'o', text}, func() []string {
		if i := strings.IndexByte("\x00\a\b\t\n\v\f\r", b); i >= 0 {
			return []string{`\` + "0abtnvfr"[i:i+1]}
		}
		if b < ' ' || b > '~' {
			return []string{fmt.Sprintf("%03o", b)}
		}
		return []string{text}
	})
}

// base64Digit is the symbol for the digits that agree with digit on the given
// bits. At either edge of a secret, the other bits belong to its neighbours.
func (a *alphabet) base64Digit(digit, bits byte) symbol {
	if bits == allBits && isAlphanumeric(digit) {
		return symbol(digit)
	}
	value := byte(strings.IndexByte(base64Digits, digit)) & bits
	return a.intern(symbolKey{'b', string([]byte{value, bits})}, func() []string {
		var all []string
		for other := range byte(len(base64Digits)) {
			if other&bits == value {
				all = append(all, spellBase64(base64Digits[other:other+1])...)
			}
		}
		return all
	})
}

func spellBase64(digit string) []string {
	switch digit {
	case "+":
		return []string{"+", "-", "%2B", "%2b", "%252B", `\u002B`, `\u002b`}
	case "/":
		return []string{"/", "_", "%2F", "%2f", "%252F", `\/`}
	}
	return []string{digit}
}

func spellCharacter(char string) []string {
	all := []string{char, html.EscapeString(char)}
	for _, format := range []string{"%%%02X", "%%%02x", "%%25%02X", `\x%02x`, `\x%02X`, `\%03o`, `$'\%03o'`} {
		var escaped []byte
		for _, b := range []byte(char) {
			escaped = fmt.Appendf(escaped, format, b)
		}
		all = append(all, string(escaped))
		if format == `\%03o` && (char[0] < ' ' || char[0] > '~') {
			// GNU's programs step out of a name's quotes for a run of such characters.
			all = append(all, `'$'`+string(escaped), string(escaped)+`''`, `'$'`+string(escaped)+`''`)
		}
	}
	r, _ := utf8.DecodeRuneInString(char)
	for _, format := range []string{`\u%04x`, `\u%04X`} {
		var escaped []byte
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, format, unit)
		}
		all = append(all, string(escaped))
	}
	for _, format := range []string{"&#%d;", "&#%03d;", "&#x%x;", "&#x%X;"} {
		all = append(all, fmt.Sprintf(format, r))
	}
	if strings.ContainsAny(char, `$%"{}`) {
		// Doubled, as Compose, systemd, CSV and format strings escape them.
		all = append(all, char+char)
	}
	if r < utf8.RuneSelf {
		// Escaped by a shell or by JSON, and by both.
		all = append(all, `\`+char, `\\`+char, `\\\`+char)
	}
	return append(all, idioms(r)...)
}

// idioms are the spellings that one character has to itself.
func idioms(r rune) []string {
	switch r {
	case ' ':
		return []string{"+"}
	case '\'':
		// Shells step out of single quotes, write the quote, and step back in.
		return []string{`'\''`, `'\'`, `\''`, `'"'"'`, `'"'`, `"'"'`, `''`, `'\\''`, `'\"'\"'`, "&apos;"}
	case '"':
		return []string{"&quot;"}
	case '!':
		return []string{`'\!'`, `"'!'"`}
	case '\n':
		return []string{"\r\n", "\r\r\n", `\n`, `\r\n`, `\\n`, `\\r\\n`, "%0D%0A", "%0d%0a", `$'\n'`, `'$'\n''`}
	case escape:
		return []string{`\e`, `\E`}
	}
	if i := strings.IndexRune("\a\b\t\v\f\r", r); i >= 0 {
		letter := `\` + "abtvfr"[i:i+1]
		return []string{letter, `$'` + letter + `'`, `'$'` + letter + `''`}
	}
	return nil
}

func isAlphanumeric(b byte) bool {
	return '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}
