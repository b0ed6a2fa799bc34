package tools

import (
	"cmp"
	"encoding/json"
	"slices"
	"sort"
	"strings"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/tree"
)

const (
	// maxText is the most bytes of one stream or file in a result.
	maxText = 32 << 10
	// maxResult bounds a whole result, for a caller with no [Limits] of its own.
	// Two streams of maxText fit, however JSON has to escape them.
	maxResult = 512 << 10
	// frameSize is what a result keeps of its size for names, numbers and notes.
	frameSize = 1 << 10
	// shortText is a line or two, which a text keeps while a list can be cut instead.
	shortText = 200
)

const cutNote = "The result was too large, so its longest texts and lists are cut. Ask for less at a time."

type masked = tree.Masked

// A Result is what a call gave, masked and cut to size.
type Result struct {
	tree  tree.Object
	json  json.RawMessage
	parts []part // with text, only if that form was asked for
	text  string
}

// JSON returns the result as an object. It is nil for the zero Result.
func (r Result) JSON() json.RawMessage { return slices.Clone(r.json) }

// encode returns value as JSON, masked and whole.
func encode[T any](masker *mask.Masker, value T) (json.RawMessage, error) {
	object, err := maskedObject(masker, value)
	return tree.JSON(object), err
}

func maskedObject[T any](masker *mask.Masker, value T) (tree.Object, error) {
	node, err := tree.Of(value, masker.String)
	if err != nil {
		return nil, ErrFailed.Errorf("the result cannot be sent: %w", err).
			Next("Check the call's effect, and report this as a bug")
	}
	if object, ok := node.(tree.Object); ok {
		return object, nil
	}
	return tree.Object{{Name: "result", Value: node}}, nil
}

// result masks what a tool returned, adds the notes, and cuts it to size.
func (c *Call) result(value any) (Result, error) {
	object, err := maskedObject(c.masker, value)
	if err != nil {
		return Result{}, err
	}
	c.explainFound(object)
	page := &Page{masker: c.masker}
	if c.text {
		page.render(value, object, c.notes)
		page.parts = slices.Insert(page.parts, len(page.parts)-1, c.quotes...)
	}
	return c.bounded(withNote(object, c.notes...), page.parts, shortText), nil
}

func withNote(object tree.Object, notes ...string) tree.Object {
	if len(notes) == 0 {
		return object
	}
	switch own := object.Get("note").(type) {
	case nil:
	case tree.Text:
		notes = append([]string{string(own)}, notes...)
	default:
		notes = append([]string{string(tree.JSON(own))}, notes...)
	}
	return object.With("note", tree.Text(strings.TrimSpace(strings.Join(notes, " "))))
}

func failedResult(err error) Result {
	failure := FailureOf(err)
	object := tree.Object{
		{Name: "code", Value: tree.Text(failure.Code)}, {Name: "message", Value: tree.Text(failure.Message)},
	}
	return Result{tree: object, json: tree.JSON(object), parts: failure.parts()}
}

// bounded holds a result to the call's limit. A tool that can say where the rest
// is should cut by itself, with room and fit.
func (c *Call) bounded(object tree.Object, parts []part, leastText int) Result {
	result := Result{tree: object, json: tree.JSON(object)}
	if len(result.json) > c.maxSize() {
		result.tree = cutObject(object, c.maxSize(), leastText)
		result.json = tree.JSON(result.tree)
	}
	if c.text {
		result.parts = cutParts(parts, c.maxSize())
		result.text = join(result.parts)
	}
	return result
}

// cutObject shortens texts down to leastText bytes, and only then lists.
func cutObject(object tree.Object, size, leastText int) tree.Object {
	cut := func(maxBytes, maxItems int) tree.Object {
		rest, _ := tree.Cut(object, maxBytes, maxItems).(tree.Object)
		return withNote(rest.With("truncated", tree.Literal("true")), cutNote)
	}
	fits := func(maxBytes, maxItems int) bool { return len(tree.JSON(cut(maxBytes, maxItems))) <= size }
	items := size
	if !fits(leastText, items) {
		items = largest(size, func(n int) bool { return fits(leastText, n) })
	}
	if !fits(0, items) {
		return withNote(tree.Object{{Name: "truncated", Value: tree.Literal("true")}}, cutNote)
	}
	return cut(largest(size, func(n int) bool { return fits(n, items) }), items)
}

// largest returns the greatest n up to limit that fits, or 0.
func largest(limit int, fits func(n int) bool) int {
	return sort.Search(limit, func(n int) bool { return !fits(n + 1) })
}

func (c *Call) maxSize() int { return cmp.Or(c.limits.Size, maxResult) }

// room returns how much of a result a tool may fill with a server's text, as
// size counts it.
func (c *Call) room() int { return max(c.maxSize()-frameSize, c.maxSize()/2) }

// size returns the bytes that text takes in this call's result, as it is sent.
func (c *Call) size(text masked) int {
	if c.text {
		return sentSize(escapeOutput(string(text)))
	}
	return len(tree.JSON(tree.Object{{Value: tree.Text(text)}}))
}

// fit returns the longest start of text, in whole characters, that has a size within room.
func (c *Call) fit(text masked, room int) masked {
	if c.size(text) <= room {
		return text
	}
	start := func(n int) masked { return text[:tree.CharStart(string(text), n)] }
	return start(largest(min(len(text), room), func(n int) bool { return c.size(start(n)) <= room }))
}
