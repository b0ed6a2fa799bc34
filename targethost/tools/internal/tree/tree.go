// Package tree holds a tool's result between masking and sending: JSON's values,
// with an object's fields in order and text of any bytes.
package tree

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/toolargs"
)

// A Node is an [Object], a [List], a [Text], [Bytes] or a [Literal].
type Node interface{ appendJSON(out []byte) []byte }

type (
	// An Object has no two fields of one name.
	Object []Field
	// A List is an array.
	List []Node
	// A Text is a string. One that is not UTF-8 is written as its field's base64
	// twin or, in a list, with escapes such as \xe9.
	Text string
	// Bytes are written as base64.
	Bytes string
	// A Literal is JSON as it stands, such as a number, true, false or null.
	Literal string
)

// A Field is a member of an [Object].
type Field struct {
	Name  string
	Value Node
}

// Names returns a list of strings that [Cut] does not shorten.
func Names(names []string) List {
	list := make(List, len(names))
	for i, name := range names {
		list[i] = Literal(JSON(Text(name)))
	}
	return list
}

// WithFirst returns a copy of o that starts with this field. One that had its name is numbered.
func (o Object) WithFirst(name string, value Node) Object {
	return numberClashes(append(Object{{name, value}}, o...))
}

// With returns a copy of o in which the field has this value.
func (o Object) With(name string, value Node) Object {
	o = slices.Clone(o)
	if i := slices.IndexFunc(o, func(f Field) bool { return f.Name == name }); i >= 0 {
		o[i].Value = value
		return o
	}
	return append(o, Field{name, value})
}

// Get returns a field's value, or nil.
func (o Object) Get(name string) Node {
	if i := slices.IndexFunc(o, func(f Field) bool { return f.Name == name }); i >= 0 {
		return o[i].Value
	}
	return nil
}

// JSON returns node on one line.
func JSON(node Node) []byte { return node.appendJSON(nil) }

func (o Object) appendJSON(out []byte) []byte {
	out = append(out, '{')
	for i, field := range o {
		if i > 0 {
			out = append(out, ',')
		}
		if text, ok := field.Value.(Text); ok && !utf8.ValidString(string(text)) {
			field = Field{field.Name + toolargs.TwinSuffix, Bytes(text)}
		}
		out = field.Value.appendJSON(append(Text(field.Name).appendJSON(out), ':'))
	}
	return append(out, '}')
}

func (l List) appendJSON(out []byte) []byte {
	out = append(out, '[')
	for i, item := range l {
		if i > 0 {
			out = append(out, ',')
		}
		out = item.appendJSON(out)
	}
	return append(out, ']')
}

func (t Text) appendJSON(out []byte) []byte {
	buffer := bytes.NewBuffer(out)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)                                            // a model reads this
	_ = encoder.Encode(Escape(string(t), func(rune) bool { return false })) // a string always encodes
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}

func (b Bytes) appendJSON(out []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(out, '"'), []byte(b)), '"')
}

func (l Literal) appendJSON(out []byte) []byte { return append(out, l...) }

// Escape writes each byte that is not UTF-8, and each character for which also is
// true, as Go would in a string.
func Escape(text string, also func(rune) bool) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, also) {
		return text
	}
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		char := text[:size]
		if r == utf8.RuneError && size == 1 || also(r) {
			char = strings.Trim(strconv.QuoteToASCII(char), `"`)
		}
		out.WriteString(char)
		text = text[size:]
	}
	return out.String()
}
