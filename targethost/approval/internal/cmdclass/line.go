// Package cmdclass judges a shell command line without running it: whether it
// surely only reads, and whether it looks as if it destroys something.
package cmdclass

import (
	"path"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// These bound the parser's stack, which can grow with each character, and by
// kilobytes with each bracket, pipe or "&&".
const (
	maxLine    = 64 << 10
	maxNesting = 4096
)

// A Line is a parsed command line.
type Line struct {
	text string
	file *syntax.File // nil if it does not parse
}

// Parse reads text as bash would. Text past the limits counts as not parsing.
func Parse(text string) Line {
	nesting := 0
	for _, opener := range []string{"(", "[", "{", "|", "&&"} {
		nesting += strings.Count(text, opener)
	}
	if len(text) > maxLine || nesting > maxNesting {
		return Line{}
	}
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(text), "")
	if err != nil {
		return Line{}
	}
	return Line{text: text, file: file}
}

// Calls reports whether one of the line's own commands is program, by any path.
func (l Line) Calls(program string) bool {
	if l.file == nil {
		return false
	}
	for node := range syntax.Preorder(l.file) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 &&
			path.Base(wordOf(call.Args[0]).text) == program {
			return true
		}
	}
	return false
}

// plainWords returns the words of a line that is one command and nothing more.
func (l Line) plainWords() ([]string, bool) {
	// Shells and parsers disagree about carriage returns, NULs and their like.
	control := func(r rune) bool { return unicode.IsControl(r) && r != '\t' }
	if l.file == nil || len(l.file.Stmts) != 1 || len(l.file.Last) > 0 ||
		strings.ContainsFunc(strings.Trim(l.text, " \t\n"), control) {
		return nil, false
	}
	stmt := l.file.Stmts[0]
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || stmt.Negated || stmt.Semicolon.IsValid() || len(stmt.Redirs)+len(stmt.Comments)+len(call.Assigns) > 0 {
		return nil, false
	}
	var texts []string
	for _, w := range wordsOf(call) {
		if w.computed || w.tilde {
			return nil, false
		}
		texts = append(texts, w.text)
	}
	return texts, true
}

// A word is one argument, with its quotes taken off.
type word struct {
	// text leaves out the parts that are computed.
	text string
	// computed says that an expansion or a glob has a share in its value.
	computed bool
	// tilde says that a home folder does.
	tilde bool
}

func wordsOf(call *syntax.CallExpr) []word {
	words := make([]word, len(call.Args))
	for i, arg := range call.Args {
		words[i] = wordOf(arg)
	}
	return words
}

func wordOf(arg *syntax.Word) word {
	var b wordBuilder
	for _, part := range arg.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			b.addBare(part.Value)
		case *syntax.SglQuoted:
			b.computed = b.computed || part.Dollar
			b.text = append(b.text, part.Value...)
		case *syntax.DblQuoted:
			b.addQuoted(part)
		default:
			b.computed = true
		}
	}
	return word{text: string(b.text), computed: b.computed, tilde: b.tilde}
}

type wordBuilder struct {
	text            []byte
	computed, tilde bool
	// bracket and brace say that one was opened outside quotes; list, that a comma
	// or a dot has followed the brace. Alone, [ and {} stand for themselves.
	bracket, brace, list bool
}

func (b *wordBuilder) addBare(text string) {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i = min(i+1, len(text)-1)
		case '*', '?', '$':
			b.computed = true
		case '[':
			b.bracket = true
		case ']':
			b.computed = b.computed || b.bracket
		case '{':
			b.brace = true
		case ',', '.':
			b.list = b.brace
		case '}':
			b.computed = b.computed || b.list
		case '~':
			last := len(b.text) - 1
			b.tilde = b.tilde || last < 0 || b.text[last] == '=' || b.text[last] == ':'
		}
		b.text = append(b.text, text[i])
	}
}

func (b *wordBuilder) addQuoted(quoted *syntax.DblQuoted) {
	b.computed = b.computed || quoted.Dollar
	for _, part := range quoted.Parts {
		lit, ok := part.(*syntax.Lit)
		if !ok {
			b.computed = true
			continue
		}
		for i, text := 0, lit.Value; i < len(text); i++ {
			if text[i] == '\\' && i+1 < len(text) && strings.IndexByte("$`\"\\", text[i+1]) >= 0 {
				i++
			}
			b.text = append(b.text, text[i])
		}
	}
}

// listed reports whether name is among the words of list.
func listed(list, name string) bool {
	for entry := range strings.FieldsSeq(list) {
		if entry == name {
			return true
		}
	}
	return false
}
