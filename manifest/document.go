package manifest

import (
	"strings"

	"github.com/goccy/go-yaml/ast"
)

// maxWork bounds what is read through aliases, in nodes and pieces of text.
const maxWork = 100_000

// A document reads a YAML tree and collects findings. It follows only the
// aliases that lead to our keys, so the rest of the file is never expanded.
type document struct {
	anchors map[string]ast.Node
	aliases map[*ast.AliasNode]ast.Node
	work    int
	found   findings
}

// An entry is one key of a mapping. Its zero value is a key that is absent.
type entry struct {
	key    string
	folded string
	line   int
	value  ast.Node
}

// fold makes targetHosts, TargetHosts and target_hosts one key.
func fold(key string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(key))
}

func lineOf(node ast.Node) int {
	if node == nil || node.GetToken() == nil {
		return 0
	}
	return node.GetToken().Position.Line
}

// resolve looks through anchors, aliases and tags. Null is nil, and so is
// everything once the work is used up.
func (d *document) resolve(node ast.Node) ast.Node {
	for d.work++; d.work <= maxWork; d.work++ {
		switch wrapper := node.(type) {
		case *ast.AnchorNode:
			node = wrapper.Value
		case *ast.AliasNode:
			node = d.aliases[wrapper]
		case *ast.TagNode:
			node = wrapper.Value
		case *ast.MappingKeyNode:
			node = wrapper.Value
		case *ast.NullNode:
			return nil
		default:
			return node
		}
	}
	return nil
}

// text returns a scalar as it is written, so that 007 is not 7. Null is "".
func (d *document) text(node ast.Node) (text string, ok bool) {
	switch scalar := d.resolve(node).(type) {
	case nil:
	case *ast.LiteralNode:
		text = scalar.Value.Value
	case ast.ScalarNode:
		text = scalar.GetToken().Value
	default:
		return "", false
	}
	d.work += len(text) / 16
	return strings.TrimSpace(text), true
}

// entries returns a mapping's keys, with those that << merges in. Null has none.
func (d *document) entries(node ast.Node) (entries []entry, ok bool) {
	node = d.resolve(node)
	mapping, ok := node.(ast.MapNode)
	if !ok {
		return nil, node == nil
	}
	var merged []ast.Node
	present := map[string]bool{}
	for pairs := mapping.MapRange(); d.work <= maxWork && pairs.Next(); {
		if !pairs.Key().IsMergeKey() {
			key, _ := d.text(pairs.Key())
			present[key] = true
			entries = append(entries, entry{key, fold(key), lineOf(pairs.Key()), pairs.Value()})
		} else if list, ok := d.resolve(pairs.Value()).(*ast.SequenceNode); ok {
			merged = append(merged, list.Values...)
			d.work += len(list.Values)
		} else {
			merged = append(merged, pairs.Value())
		}
	}
	for _, source := range merged {
		inherited, _ := d.entries(source)
		d.work += len(inherited)
		for _, e := range inherited {
			if !present[e.key] && d.work <= maxWork {
				present[e.key] = true
				entries = append(entries, e)
			}
		}
	}
	return entries, true
}

// mapping is entries for a node that must be one.
func (d *document) mapping(node ast.Node, name string) []entry {
	entries, ok := d.entries(node)
	if !ok {
		d.found.errorf(lineOf(node), "%s must be a mapping of keys to values", name)
	}
	return entries
}

func (d *document) field(entries []entry, key string) entry {
	var match entry
	folded := fold(key)
	for _, e := range entries {
		switch {
		case e.folded != folded:
		case match.key != "":
			d.found.errorf(e.line, "%s repeats the key %s on line %d", e.key, match.key, match.line)
		default:
			match = e
		}
	}
	return match
}

// sequence returns the items of a key that must hold a list, or nothing.
func (d *document) sequence(e entry) []ast.Node {
	switch list := d.resolve(e.value).(type) {
	case nil:
	case *ast.SequenceNode:
		return list.Values
	default:
		d.found.errorf(e.line, "%s must be a list, with its items in [ ] or each after a dash", e.key)
	}
	return nil
}

// texts is sequence for a list whose items must each be what.
func (d *document) texts(e entry, what string) []located {
	var texts []located
	for _, item := range d.sequence(e) {
		if text, _ := d.text(item); text != "" {
			texts = append(texts, located{text, lineOf(item)})
		} else {
			d.found.errorf(lineOf(item), "each item of %s must be %s", e.key, what)
		}
	}
	return texts
}
