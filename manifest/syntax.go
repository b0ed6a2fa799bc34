package manifest

import (
	"errors"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/hostlink-sdk/hostlink/internal/textfile"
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

// parse returns the file's one document, or else false and a finding.
func (d *document) parse(data []byte) (ast.Node, bool) {
	if len(data) > MaxSize {
		d.found.errorf(0, "it is larger than %d KiB", MaxSize>>10)
		return nil, false
	}
	text, err := textfile.Decode(data)
	if err != nil {
		d.found.errorf(0, "it is not text: %v", err)
		return nil, false
	}
	tokens := tokenize(string(text))
	if !d.withinLimits(tokens) || !d.indentedWithSpaces(tokens) {
		return nil, false
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		d.syntaxError(err, string(text))
		return nil, false
	}
	var root ast.Node
	for _, doc := range file.Docs {
		switch {
		case doc.Body == nil || doc.Body.Type() == ast.DirectiveType:
		case root != nil:
			d.found.errorf(lineOf(doc.Body), "a second YAML document starts here, and a manifest is one")
		default:
			root = doc.Body
		}
	}
	if root == nil {
		d.found.errorf(0, "it is empty")
		return nil, false
	}
	d.anchors, d.aliases = map[string]ast.Node{}, map[*ast.AliasNode]ast.Node{}
	ast.Walk(d, root)
	return root, len(d.found) == 0
}

// indentedWithSpaces refuses what a web page leaves in a pasted file. YAML would
// take it for part of a key, and put that key in another block than it seems to be in.
func (d *document) indentedWithSpaces(tokens token.Tokens) bool {
	for _, t := range tokens {
		if t.NextType() == token.MappingValueType && strings.HasPrefix(t.Value, noBreakSpace) {
			d.found.errorf(t.Position.Line, noBreakSpaceRule)
			return false
		}
	}
	return true
}

// syntaxError leaves out the source that the parser quotes, which may hold a
// secret.
func (d *document) syntaxError(err error, text string) {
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
	d.found.errorf(line, "this is not valid YAML (%s)", strings.TrimSpace(cause))
	if before, _, found := strings.Cut(text, noBreakSpace); found {
		d.found.errorf(1+strings.Count(before, "\n"), noBreakSpaceRule)
	}
}

func (d *document) withinLimits(tokens token.Tokens) bool {
	if len(tokens) > maxTokens {
		d.found.errorf(tokens[maxTokens].Position.Line, "it has more than %d YAML tokens", maxTokens)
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
			d.found.errorf(t.Position.Line, "it is nested more than %d deep", maxDepth)
			return false
		case opener != t && len(opener.Value) > maxKey:
			d.found.errorf(t.Position.Line, "a key is longer than %d bytes", maxKey)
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

// Visit binds each alias to the latest anchor of its name.
func (d *document) Visit(node ast.Node) ast.Visitor {
	switch node := node.(type) {
	case *ast.AnchorNode:
		d.anchors[node.Name.GetToken().Value] = node.Value
	case *ast.AliasNode:
		target, ok := d.anchors[node.Value.GetToken().Value]
		if !ok {
			d.found.errorf(lineOf(node), "this alias has no anchor before it")
		}
		d.aliases[node] = target
	}
	return d
}
