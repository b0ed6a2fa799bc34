package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/textedit"
)

const (
	maxEdits = 100
	maxDiff  = 8 << 10
)

type editArgs struct {
	target
	Old   string  `json:"old,omitempty" tool:"base64,masked"`
	New   *string `json:"new,omitempty" tool:"base64,masked,payload"` // nil is not taken for empty, which deletes
	All   bool    `json:"all,omitempty"`
	Edits []edit  `json:"edits,omitempty"`
	checked
}

type edit struct {
	Old string  `json:"old" tool:"masked"`
	New *string `json:"new" tool:"masked,payload"`
	All bool    `json:"all,omitempty"`
}

func (args editArgs) list() []edit {
	if len(args.Edits) > 0 {
		return args.Edits
	}
	return []edit{{args.Old, args.New, args.All}}
}

// about says which edit failed, if there is a list.
func (args editArgs) about(index int, err error) error {
	if len(args.Edits) == 0 {
		return err
	}
	return fault.From(err).About(fmt.Sprintf("nothing was changed, since edit %d failed", index+1))
}

// An editedFile is what the edits of a call make of a file.
type editedFile struct {
	from, to *textedit.File
	content  []byte
	count    int // of replacements
}

func (args editArgs) apply(masker *mask.Masker, content []byte) (editedFile, error) {
	e := editedFile{from: textedit.Open(masker, args.Path, content)}
	e.to = e.from
	for i, edit := range args.list() {
		content, count, err := e.to.Replace(edit.Old, *edit.New, edit.All)
		if err != nil {
			return editedFile{}, args.about(i, err)
		}
		e.to, e.content, e.count = textedit.Open(masker, args.Path, content), content, e.count+count
	}
	return e, nil
}

func (args editArgs) outcome(c *Call, old []byte, unread error) ([]byte, error) {
	if unread != nil {
		return nil, unread
	}
	args.Edits = slices.Clone(args.Edits)
	for i, edit := range args.Edits {
		args.Edits[i].New = new(c.inject(*edit.New))
	}
	if args.New != nil {
		args.New = new(c.inject(*args.New))
	}
	edited, err := args.apply(c.knownMasker(), old)
	return edited.content, err
}

func checkEdit(c *Call, args editArgs) error {
	switch {
	case len(args.Edits) > 0 && (args.Old != "" || args.New != nil && *args.New != "" || args.All):
		return ErrBadArguments.Errorf("edits is set beside old, new or all").Next("Put every edit in the list")
	case len(args.Edits) > maxEdits:
		return ErrTooLarge.Errorf("there are more than %d edits", maxEdits).Next("Send fewer at a time")
	}
	for i, edit := range args.list() {
		if edit.Old == "" || edit.New == nil {
			return args.about(i, ErrBadArguments.Errorf("old is empty, or new is missing").
				Next("Give the text to replace and what takes its place, or use host_write"))
		}
	}
	return args.allowed(c)
}

type editResult struct {
	Replaced int    `json:"replaced"`
	Diff     masked `json:"diff"`
	undoable
}

func (r editResult) Render(page *Page) {
	page.output(r.Diff)
	page.Status("%d replaced%s", r.Replaced, r.mention())
}

func editTool() Tool {
	return New(Spec[editArgs]{
		Name: "host_edit",
		Description: "Replace exact text that occurs once in a file, or with all, everywhere; " +
			"edits does several, all or none. Returns the diff. A [masked:...] in both old and new keeps its value.",
		Effect:      Writes,
		WritesFiles: true,
		Request:     func(args editArgs) Request { return args.withCheck(args.request("")) },
		Check:       checkEdit,
	}, func(ctx context.Context, c *Call, args editArgs) (result editResult, err error) {
		var old, now version
		ctx, finish := c.track(ctx)
		err = args.files(c).Edit(ctx, args.Path, func(content []byte) ([]byte, error) {
			c.entry.BytesOut, old = int64(len(content)), versionOf(content)
			edited, err := args.apply(c.fileMasker(), content)
			if err == nil {
				err = c.shown.covers(args.Path, content, edited.content)
			}
			if err != nil {
				return nil, err
			}
			content, result.Replaced = edited.content, edited.count
			c.entry.BytesIn, result.Diff = int64(len(content)), c.diff(edited.from, edited.to)
			now = versionOf(content)
			return content, nil
		})
		if err == nil {
			c.recordWrite(args.Path, "", old, now)
		}
		result.undoable = finish(err)
		return result, err
	})
}

func (c *Call) diff(old, changed *textedit.File) masked {
	hunks, whole := old.Diff(changed)
	return c.fitDiff(hunks, whole, "All edits were made")
}

// fitDiff returns as much of a masked diff as a result should hold. done starts the note on a cut.
func (c *Call) fitDiff(diff string, whole bool, done string) masked {
	shown := c.fit(masked(diff), min(maxDiff, c.room()))
	if !whole || len(shown) < len(diff) {
		c.Note("%s, but the diff is too large to show whole.", done)
		shown = shown[:strings.LastIndexByte(string(shown), '\n')+1]
	}
	return shown
}
