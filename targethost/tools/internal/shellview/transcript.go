package shellview

import (
	"bytes"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/visible"
)

const maxTranscript = 512 << 20

// A transcript starts each printed line with "| " and each typed one with "> ",
// so that a program cannot forge what was typed. It keeps its first error to
// itself, since the agent's text must still be completed.
type transcript struct {
	dst     io.Writer
	size    int64
	midLine bool
	err     error
}

// Write takes printed text.
func (t *transcript) Write(text []byte) (int, error) {
	var out []byte
	for line := range bytes.Lines(text) {
		if !t.midLine {
			out = append(out, "| "...)
		}
		out, t.midLine = appendVisible(out, line), line[len(line)-1] != '\n'
	}
	t.write(out)
	return len(text), nil
}

// appendVisible escapes what could reorder or break a line for whoever reads the
// file. Of ASCII, a terminal's text holds nothing of the kind.
func appendVisible(out, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r < utf8.RuneSelf || unicode.IsGraphic(r) {
			out = append(out, text[:size]...)
		} else {
			out = append(out, visible.Line(string(r))...)
		}
		text = text[size:]
	}
	return out
}

// describeTyping returns text in quotes, and the keys in angle brackets.
func describeTyping(text string, keys []string) string {
	var parts []string
	if text != "" {
		parts = append(parts, `"`+visible.Line(text)+`"`)
	}
	for _, key := range keys {
		parts = append(parts, "<"+key+">")
	}
	return strings.Join(parts, " ")
}

func (t *transcript) typed(what string) {
	t.endLine()
	t.write([]byte("> " + what + "\n"))
}

func (t *transcript) endLine() {
	if t.midLine {
		t.midLine = false
		t.write([]byte("\n"))
	}
}

func (t *transcript) write(text []byte) {
	if t.err != nil || len(text) == 0 {
		return
	}
	if t.size += int64(len(text)); t.size > maxTranscript {
		t.err = fault.TooLarge.Errorf("the shell printed more than %d MiB, so it was closed", maxTranscript>>20).
			Next("Open another, and send such output to a file")
		return
	}
	_, t.err = t.dst.Write(text)
}
