package tools

import (
	"cmp"
	"index/suffixarray"
	"slices"
	"strings"
	"sync"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/tree"
)

// maxPlace bounds what an approval says of where a secret was found.
const maxPlace = 200

// maskServerText has the call mask from now on what comes from a server, and no
// longer only what the agent wrote, which is own.
func (c *Call) maskServerText(own ...string) {
	c.own = &ownText{}
	c.own.add(own...)
	c.masker = c.fileMasker().WithPieces()
}

// fileMasker is for a file's content on its way to the agent. It replaces no byte
// that is not a secret's.
func (c *Call) fileMasker() *mask.Masker { return c.fileMaskerWhile(func() bool { return true }) }

// fileMaskerWhile is fileMasker, but finds no new secret unless finds says to.
func (c *Call) fileMaskerWhile(finds func() bool) *mask.Masker {
	if !c.set.config.MaskFound {
		return c.given
	}
	own, finder := c.own, c.set.finder
	// What was found before stays masked, or the agent could not match it in an edit.
	return c.finding(func(value []byte) bool { return !finder.Knows(value) && (!finds() || own.holds(value)) })
}

// receiptMasker is for a server's text that is kept in receipts/. Add
// [mask.Masker.WithPieces] for what a program printed.
func (c *Call) receiptMasker() *mask.Masker { return c.finding(c.own.holds) }

func (c *Call) finding(exempt func(value []byte) bool) *mask.Masker {
	place := strings.TrimSpace(c.entry.Tool + " " + cmp.Or(c.entry.Path, c.entry.Command, c.entry.Detail))
	source := mask.Source{Place: strings.ToValidUTF8(shorten(place, maxPlace), ""), Exempt: exempt}
	if c.host != nil {
		source.Name = c.host.ID
	}
	return c.given.WithFinder(c.set.finder, source)
}

// explainFound adds a note to the run's first result that shows a found secret.
func (c *Call) explainFound(result tree.Object) {
	if !c.set.config.MaskFound || c.set.explained.Load() || c.group != nil { // a note would keep equal results apart
		return
	}
	if shown := mask.FoundPlaceholders(string(tree.JSON(result))); shown != nil && !c.set.explained.Swap(true) {
		c.Note("A placeholder such as %s hides a secret. Write it in env, stdin or a file's content, "+
			"and this host gets the real value.", shown[0])
	}
}

const (
	// maxScanned is the longest of an agent's texts that is searched without an index.
	maxScanned = 16 << 10
	// maxOwnTexts is how many of the latest count, as a shell is typed into for long.
	maxOwnTexts = 256
)

// An ownText is what the agent wrote. None of it is found, so that an agent can hide
// nothing by making it look like a secret. The nil one holds nothing.
type ownText struct {
	mu    sync.Mutex
	short []string
	long  func() *suffixarray.Index
}

// add takes more text. Of the long ones, only those of the latest add count.
func (o *ownText) add(texts ...string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	texts = slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return text == "" })
	size := 0
	for _, text := range texts {
		size += len(text)
	}
	if size > maxScanned {
		o.long = sync.OnceValue(func() *suffixarray.Index { return suffixarray.New([]byte(strings.Join(texts, "\x00"))) })
		return
	}
	o.short = append(o.short[max(0, len(o.short)-maxOwnTexts):], strings.Join(texts, "\x00"))
}

func (o *ownText) holds(value []byte) bool {
	if o == nil {
		return false
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	sought := string(value)
	return slices.ContainsFunc(o.short, func(text string) bool { return strings.Contains(text, sought) }) ||
		o.long != nil && len(o.long().Lookup(value, 1)) > 0
}
