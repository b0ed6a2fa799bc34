//go:build linux

package proof_test

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// A form is one of the ways, listed in docs/masking.md, in which a server prints text.
type form struct {
	name   string
	encode func(text string) string
}

const base64Twice, folded = "base64 twice", "folded"

func forms() []form {
	return []form{
		{"plain", func(s string) string { return s }},
		{"CRLF", func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }},
		{"base64", inBase64},
		{"base64url", func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) }},
		{"base64 in a URL", func(s string) string { return url.QueryEscape(inBase64(s)) }},
		{"wrapped base64", func(s string) string { return wrap(inBase64(s), 76, "\n") }},
		{"narrow base64", func(s string) string { return wrap(inBase64(s), 5, "\r\n") }},
		{"base64 in YAML", func(s string) string { return wrap(inBase64(s), 20, "\n    ") }},
		{"base64 in JSON", func(s string) string { return inJSON(wrap(inBase64(s), 64, "\n")) }},
		{base64Twice, func(s string) string { return inBase64(`{"auth":"`[len(s)%3:] + inBase64(s) + `"}`) }},
		{"hex", func(s string) string { return fmt.Sprintf("%x", s) }},
		{"wrapped hex", func(s string) string { return wrap(fmt.Sprintf("%X", s), 60, "\n") }},
		{"hex with colons", func(s string) string { return wrap(fmt.Sprintf("%x", s), 2, ":") }},
		{"hexdump -C", func(s string) string { return hex.Dump([]byte(s)) }},
		{"hexdump", hexdump},
		{"xxd", xxd},
		{"od -t x1", func(s string) string { return od(s, func(b byte) string { return fmt.Sprintf(" %02x", b) }) }},
		{"od -c", func(s string) string { return od(s, odCharacter) }},
		{"UTF-16LE", func(s string) string { return inUTF16(s, binary.LittleEndian) }},
		{"UTF-16BE", func(s string) string { return inUTF16(s, binary.BigEndian) }},
		{"URL", url.QueryEscape},
		{"URL twice", func(s string) string { return url.QueryEscape(url.PathEscape(s)) }},
		{"JSON", inJSON},
		{"XML", strings.NewReplacer("&", "&amp;", "<", "&lt;", `"`, "&quot;", "'", "&apos;").Replace},
		{"HTML", strings.NewReplacer("&", "&amp;", "<", "&#x3C;", `"`, "&#34;", "'", "&#039;").Replace},
		{"doubled", strings.NewReplacer("$", "$$", "%", "%%", `"`, `""`).Replace},
		{folded, func(s string) string { return wrap(s, 13, "\n") }},
		{"single quotes", func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }},
		{"double quotes", func(s string) string { return `"` + escape(s, "\"$`\\") + `"` }},
		{"dollar quotes", func(s string) string { return "$'" + strings.ReplaceAll(escape(s, `'\`), "\n", `\n`) + "'" }},
		{"printf %q", func(s string) string { return escape(s, " '\"$&<\\") }},
		{"coloured", func(s string) string { return wrap(s, 7, "\x1b[01;31m\x1b[K") }},
		{"coloured base64", func(s string) string { return wrap(inBase64(s), 9, "\x1b[m") }},
	}
}

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func inJSON(text string) string {
	quoted, _ := json.Marshal(text) // every string can be
	return string(quoted)
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func wrap(text string, width int, between string) string {
	var lines []string
	for line := range slices.Chunk([]byte(text), width) {
		lines = append(lines, string(line))
	}
	return strings.Join(lines, between)
}

func escape(text, special string) string {
	return regexp.MustCompile("["+regexp.QuoteMeta(special)+"]").ReplaceAllString(text, `\$0`)
}

func xxd(text string) string {
	var dump strings.Builder
	for at := 0; at < len(text); at += 16 {
		row := text[at:min(at+16, len(text))]
		fmt.Fprintf(&dump, "%08x: %-39s  %s\n", at, wrap(fmt.Sprintf("%x", row), 4, " "), strings.ReplaceAll(row, "\n", "."))
	}
	return dump.String()
}

func hexdump(text string) string {
	var dump strings.Builder
	for at := 0; at < len(text); at += 16 {
		fmt.Fprintf(&dump, "%07x %-39s\n", at, wrap(inWords(text[at:min(at+16, len(text))]), 4, " "))
	}
	return dump.String()
}

// inWords returns text in hex, as little-endian words of two bytes.
func inWords(text string) (words string) {
	for word := range slices.Chunk([]byte(text+"\x00"[:len(text)%2]), 2) {
		words += fmt.Sprintf("%04x", binary.LittleEndian.Uint16(word))
	}
	return words
}

func od(text string, cell func(byte) string) string {
	var dump strings.Builder
	for at, b := range []byte(text) {
		if at%16 == 0 {
			fmt.Fprintf(&dump, "\n%07o", at)
		}
		dump.WriteString(cell(b))
	}
	return dump.String()[1:] + "\n"
}

func odCharacter(b byte) string {
	if b < ' ' {
		return fmt.Sprintf("%4s", strings.Trim(strconv.QuoteRune(rune(b)), "'"))
	}
	return fmt.Sprintf("%4c", b)
}
