package tree

import (
	"fmt"
	"slices"

	"github.com/hostlink-sdk/hostlink/targethost/internal/termtext"
)

// Cut returns node with each text cut to about maxBytes, and each list and each
// object inside it to maxItems.
func Cut(node Node, maxBytes, maxItems int) Node {
	switch node := node.(type) {
	case Text:
		return Text(CutText(string(node), maxBytes))
	case Bytes:
		return node[:min(len(node), maxBytes)]
	case List:
		list := slices.Clone(node[:min(len(node), maxItems)])
		for i := range list {
			list[i] = Cut(list[i], maxBytes, maxItems)
		}
		return list
	case Object:
		object := slices.Clone(node[:min(len(node), max(maxItems, minFields))])
		for i, field := range object {
			object[i] = Field{CutText(field.Name, max(maxBytes, minName)), Cut(field.Value, maxBytes, maxItems)}
		}
		return numberClashes(object)
	}
	return node
}

// However hard a result is cut, a struct keeps its fields and their names.
const minFields, minName = 32, 64

// CutText keeps about maxBytes of the start and the end of text, in whole characters.
func CutText(text string, maxBytes int) string {
	const gap = "\n[%d bytes left out]\n"
	if len(text) <= maxBytes+len(gap) {
		return text
	}
	head, tail := CharStart(text, maxBytes/2), CharStart(text, len(text)-maxBytes/2)
	return text[:head] + fmt.Sprintf(gap, tail-head) + text[tail:]
}

// CharStart returns i, or the start of the character that a cut at i would split.
func CharStart(text string, i int) int {
	const longestChar = 4
	from := max(0, i-longestChar)
	return from + termtext.CharStart([]byte(text[from:min(len(text), i+longestChar)]), i-from)
}
