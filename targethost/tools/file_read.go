package tools

import (
	"cmp"
	"context"
	"strings"
	"unicode/utf8"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/internal/termtext"
)

type readArgs struct {
	target
	Offset int64 `json:"offset,omitempty"`
	Limit  int   `json:"limit,omitempty"`
}

type readResult struct {
	Content    masked `json:"content"`
	NextOffset int64  `json:"next_offset,omitempty"`
}

func readTool() Tool {
	return New(Spec[readArgs]{
		Name:        "host_read",
		Description: "Read a file, up to 32 KiB at a time. offset and limit count its bytes; continue at next_offset.",
		Effect:      Reads,
		Request:     func(args readArgs) Request { return args.request("") },
		Check: func(_ *Call, args readArgs) error {
			if args.Offset < 0 || args.Limit < 0 {
				return ErrBadArguments.Errorf("offset or limit is negative").Next("Count bytes from the start of the file")
			}
			return nil
		},
	}, func(ctx context.Context, c *Call, args readArgs) (result readResult, err error) {
		fetch := func(offset int64, length int) ([]byte, error) {
			return c.files().ReadRange(ctx, args.Path, offset, length)
		}
		result, c.entry.BytesOut, err = readPage(c.masker, fetch, args.Offset, min(cmp.Or(args.Limit, maxText), maxText))
		return result, err
	})
}

// readPage returns one page of a file, and how many of its bytes that covers.
func readPage(masker *mask.Masker, fetch func(offset int64, length int) ([]byte, error), offset int64, limit int) (page readResult, covered int64, _ error) {
	// The margins show the secrets and characters that cross the page's edges.
	margin := masker.Reach() + utf8.UTFMax
	from := max(0, offset-int64(margin))
	start := int(offset - from)
	wanted := start + limit + margin
	window, err := fetch(from, wanted)
	if err != nil || start >= len(window) {
		return page, 0, err
	}
	var end int
	page.Content, end = filePage(window, masker.Find(window), start, min(start+limit, len(window)))
	if end < len(window) || len(window) == wanted {
		page.NextOffset = from + int64(end)
	}
	return page, int64(end - start), nil
}

// filePage returns the masked text of window[start:end], and where the next page
// starts. A character or a secret belongs, whole, to the page in which it
// begins, so pages add up to the same text wherever they are cut.
func filePage(window []byte, secrets []mask.Span, start, end int) (_ masked, next int) {
	at, end := charEnd(window, start), charEnd(window, end)
	var text strings.Builder
	for _, secret := range secrets {
		if secret.Start >= end {
			break
		}
		if secret.Start >= start {
			text.Write(window[min(at, secret.Start):secret.Start])
			text.WriteString(secret.Placeholder)
		}
		at = max(at, secret.End)
		// Placeholders can be longer than what they stand for.
		end = min(end, charEnd(window, min(len(window), at+max(0, maxText-text.Len()))))
	}
	text.Write(window[min(at, end):end])
	return masked(text.String()), max(at, end)
}

// charEnd returns i, or the end of the character that a cut at i would split.
func charEnd(data []byte, i int) int {
	start := termtext.CharStart(data, i)
	if start == i {
		return i
	}
	_, size := utf8.DecodeRune(data[start:])
	return max(i, start+size)
}
