package tools

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
	"github.com/hostlink-sdk/hostlink/targethost/internal/termtext"
)

type readArgs struct {
	target
	Line   int64 `json:"line,omitempty" jsonschema:"first line, from 1; -20 gives the last 20"`
	Lines  int   `json:"lines,omitempty"`
	Offset int64 `json:"offset,omitempty"`
	Limit  int   `json:"limit,omitempty"`
}

type readResult struct {
	Content    masked `json:"content"`
	Size       int64  `json:"size"`
	FirstLine  int64  `json:"first_line,omitempty"`
	NextOffset int64  `json:"next_offset,omitempty"`

	hidden  map[int]int // line breaks inside secrets, by the index of the line that they precede
	covered int         // bytes of the file
	inside  string      // the placeholder of a secret that began before the page and goes on in it
}

func readTool() Tool {
	return New(Spec[readArgs]{
		Name: "host_read",
		Description: "Read a file of any size, up to 32 KiB at a time: " +
			"by line and lines, or by offset and limit in bytes.",
		Effect:  Reads,
		Request: func(args readArgs) Request { return args.request("") },
		Check: func(_ *Call, args readArgs) error {
			if args.Offset < 0 || args.Limit < 0 || args.Lines < 0 {
				return ErrBadArguments.Errorf("offset, limit or lines is negative").
					Next("To read the end of a file, make line negative")
			}
			if args.Offset != 0 && args.Line != 0 {
				return ErrBadArguments.Errorf("both line and offset are set").Next("Give one of them")
			}
			return nil
		},
	}, func(ctx context.Context, c *Call, args readArgs) (readResult, error) {
		args.Limit = min(cmp.Or(args.Limit, maxText), maxText)
		window := args.window(c.fileMasker())
		excerpt, err := c.files().Excerpt(ctx, args.Path, window)
		if err != nil {
			return readResult{}, err
		}
		page := newPager(c.fileMasker(), window, excerpt).page(args, c.text, func(page readResult) bool {
			if c.text {
				page.Content, _ = page.numbered()
			}
			return c.size(page.Content) <= c.room()
		})
		if page.inside != "" {
			c.Note("This page starts inside the secret %s, whose rest is left out.", page.inside)
		}
		if c.text {
			c.set.escapes.remember(c.hostFile(args.Path), string(page.Content))
		}
		c.entry.BytesOut = int64(page.covered)
		return page, nil
	})
}

// window adds margins, which show the secrets and characters that cross the page's edges.
func (args readArgs) window(masker *mask.Masker) hostfs.Window {
	margin := masker.Reach() + utf8.UTFMax
	return hostfs.Window{Line: args.Line, Offset: args.Offset, Before: margin, Length: args.Limit + margin}
}

// A pager cuts a page from an excerpt.
type pager struct {
	hostfs.Excerpt
	secrets []mask.Span
	goesOn  bool // the file may have more than the excerpt
}

func newPager(masker *mask.Masker, window hostfs.Window, excerpt hostfs.Excerpt) pager {
	secrets := masker.FindBefore(excerpt.Data, excerpt.Start+window.Length-masker.Reach())
	return pager{excerpt, secrets, len(excerpt.Data)-excerpt.Start == window.Length}
}

// page returns the longest page within args that fits. One that is read by lines, or
// is to be numbered, ends with a line if it can.
func (p pager) page(args readArgs, numbered bool, fits func(readResult) bool) readResult {
	rest := p.Data[p.Start:]
	length := min(args.Limit, len(rest))
	if args.Lines > 0 {
		length = lengthOfLines(rest[:length], args.Lines)
	}
	fitting := func(length int) bool {
		page := p.cut(length)
		return len(page.Content) <= maxText+utf8.UTFMax && fits(page)
	}
	if !fitting(length) {
		length = max(1, largest(length, fitting))
	}
	if (numbered || args.Line != 0 || args.Lines > 0) && length < len(rest) {
		length = cmp.Or(bytes.LastIndexByte(rest[:length], '\n')+1, length)
	}
	return p.cut(length)
}

// lengthOfLines returns how many bytes the first count lines of text have.
func lengthOfLines(text []byte, count int) (length int) {
	for line := range bytes.Lines(text) {
		if length, count = length+len(line), count-1; count == 0 {
			break
		}
	}
	return length
}

// cut returns the masked page of length bytes. A character or a secret belongs, whole,
// to the page in which it begins, so pages add up to the same text wherever they are cut.
func (p pager) cut(length int) readResult {
	page := readResult{Size: p.Size, hidden: map[int]int{}}
	if length == 0 {
		return page
	}
	at, end := charEnd(p.Data, p.Start), charEnd(p.Data, p.Start+length)
	var text strings.Builder
	line := 0
	for _, secret := range p.secrets {
		if secret.Start >= end {
			break
		}
		if secret.Start >= p.Start {
			before := p.Data[min(at, secret.Start):secret.Start]
			text.Write(before)
			text.WriteString(secret.Placeholder)
			line += bytes.Count(before, newline)
			page.hidden[line+1] += bytes.Count(p.Data[secret.Start:secret.End], newline)
		} else if secret.End > p.Start {
			page.inside = secret.Placeholder
			page.hidden[0] += bytes.Count(p.Data[p.Start:secret.End], newline)
		}
		at = max(at, secret.End)
	}
	text.Write(p.Data[min(at, end):end])
	end = max(at, end)
	page.Content, page.covered = masked(text.String()), end-p.Start
	if p.Line > 0 {
		page.FirstLine = p.Line + int64(page.hidden[0])
	}
	if end < len(p.Data) || p.goesOn {
		page.NextOffset = p.Offset + int64(page.covered)
	}
	return page
}

var newline = []byte("\n")

// charEnd returns i, or the end of the character that a cut at i would split.
func charEnd(data []byte, i int) int {
	start := termtext.CharStart(data, i)
	if start == i {
		return i
	}
	_, size := utf8.DecodeRune(data[start:])
	return max(i, start+size)
}

// numbered returns the content with each line's number, if those are known, and the
// number of the line that follows.
func (r readResult) numbered() (_ masked, next int64) {
	if r.FirstLine == 0 {
		return r.Content, 0
	}
	var text strings.Builder
	next, index := r.FirstLine, 0
	for line := range strings.Lines(string(r.Content)) {
		fmt.Fprintf(&text, "%d\t%s", next, line)
		index++
		next += 1 + int64(r.hidden[index])
	}
	return masked(text.String()), next
}

func (r readResult) Render(page *Page) {
	text, next := r.numbered()
	page.output(text)
	switch wholeLines := strings.HasSuffix(string(r.Content), "\n"); {
	case r.NextOffset == 0 && text != "" && !wholeLines:
		page.Status("end of file, with no line end; %d bytes", r.Size)
	case r.NextOffset == 0:
		page.Status("end of file; %d bytes", r.Size)
	case next > 0 && wholeLines:
		page.Status("more at line %d; the file has %d bytes", next, r.Size)
	default:
		page.Status("more at offset %d; the file has %d bytes", r.NextOffset, r.Size)
	}
}
