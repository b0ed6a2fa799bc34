// Package yamlfile parses a YAML file that a person wrote, in bounded time and
// memory. What it says of a fault gives the line, and never the line's text.
package yamlfile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/hostlink-sdk/hostlink/internal/localfile"
)

// The parser keeps the whole path of keys in every node, so these three
// together bound its time and memory.
const (
	maxTokens = 20_000
	maxDepth  = 32
	maxKey    = 256
)

const (
	noBreakSpace     = "\u00a0"
	noBreakSpaceRule = "this line has a no-break space, which YAML does not take for a space"
)

// A Problem is one reason why a file cannot be parsed.
type Problem struct {
	Line int // from 1; 0 is the file as a whole
	Text string
}

type problems []Problem

func (p *problems) add(line int, format string, args ...any) {
	*p = append(*p, Problem{line, fmt.Sprintf(format, args...)})
}

// Parse returns the file's one document, or else what is wrong. It follows no
// alias. The caller limits the size of data.
func Parse(data []byte) (root ast.Node, wrong []Problem) {
	text, err := localfile.DecodeText(data)
	if err != nil {
		return nil, []Problem{{0, "it is not text: " + err.Error()}}
	}
	var found problems
	tokens := tokenize(string(text))
	if !found.withinLimits(tokens) || !found.hasPlainSpaces(tokens) {
		return nil, found
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		found.syntaxError(err, string(text))
		return nil, found
	}
	for _, doc := range file.Docs {
		switch {
		case doc.Body == nil || doc.Body.Type() == ast.DirectiveType:
		case root != nil:
			return nil, []Problem{{Line(doc.Body), "a second YAML document starts here, and the file must be one"}}
		default:
			root = doc.Body
		}
	}
	if root == nil {
		return nil, []Problem{{0, "it is empty"}}
	}
	return root, nil
}

// Fold makes targetHosts, TargetHosts and target_hosts one key.
func Fold(key string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(key))
}

// Line returns the line of a node, or 0 for nil.
func Line(node ast.Node) int {
	if node == nil || node.GetToken() == nil {
		return 0
	}
	return node.GetToken().Position.Line
}

// looksLikeEntry matches plain text that would be a key or a list's item, but for its no-break space.
var looksLikeEntry = regexp.MustCompile(`^(-|[\w-]+:)` + noBreakSpace)

// hasPlainSpaces refuses what a web page leaves in a pasted file. YAML would take it for
// part of a key or of a text, and read another structure than the file seems to have.
func (p *problems) hasPlainSpaces(tokens token.Tokens) bool {
	for _, t := range tokens {
		isKey := t.NextType() == token.MappingValueType
		isValue := t.PreviousType() == token.MappingValueType && t.Prev.Position.Line == t.Position.Line ||
			t.PreviousType() == token.LiteralType || t.PreviousType() == token.FoldedType
		if isKey && strings.HasPrefix(t.Value, noBreakSpace) ||
			t.Type == token.StringType && !isValue && looksLikeEntry.MatchString(t.Value) {
			p.add(t.Position.Line, noBreakSpaceRule)
			return false
		}
	}
	return true
}

// syntaxError leaves out the source that the parser quotes, which may hold a
// secret.
func (p *problems) syntaxError(err error, text string) {
	line, cause := 0, "it cannot be parsed"
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		cause = syntax.GetMessage()
		if at := syntax.GetToken(); at != nil {
			line = at.Position.Line
		}
	}
	switch {
	case strings.Contains(cause, "already defined"):
		cause = "a key is given twice"
	case strings.Contains(cause, "\t"):
		cause = "it is indented with a tab, where YAML takes only spaces"
	case strings.Contains(cause, "'`'"):
		cause = "remove a pasted ``` fence, or put quotes around a value that starts with `"
	}
	cause, _, _ = strings.Cut(cause, `"`)
	cause, _, _ = strings.Cut(cause, ": ")
	p.add(line, "this is not valid YAML (%s)", strings.TrimSpace(cause))
	if before, _, found := strings.Cut(text, noBreakSpace); found {
		p.add(1+strings.Count(before, "\n"), noBreakSpaceRule)
	}
}

func (p *problems) withinLimits(tokens token.Tokens) bool {
	if len(tokens) > maxTokens {
		p.add(tokens[maxTokens].Position.Line, "it has more than %d YAML tokens", maxTokens)
		return false
	}
	var indents []int // the columns of the open blocks
	brackets, previous := 0, &token.Token{Position: &token.Position{}}
	for _, t := range tokens {
		opener := t
		switch t.Type {
		case token.CommentType:
			continue
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(brackets-1, 0)
		case token.MappingValueType:
			opener = previous
			fallthrough
		case token.SequenceEntryType, token.MappingKeyType:
			if brackets == 0 {
				indents = indent(indents, opener.Position.Column)
			}
		}
		switch {
		case len(indents)+brackets > maxDepth:
			p.add(t.Position.Line, "it is nested more than %d deep", maxDepth)
			return false
		case opener != t && len(opener.Value) > maxKey:
			p.add(t.Position.Line, "a key is longer than %d bytes", maxKey)
			return false
		}
		previous = t
	}
	return true
}

// indent closes the blocks at or right of column, and opens one there.
func indent(open []int, column int) []int {
	for len(open) > 0 && open[len(open)-1] >= column {
		open = open[:len(open)-1]
	}
	return append(open, column)
}
