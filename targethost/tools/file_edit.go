package tools

import (
	"bytes"
	"context"
	"iter"
	"sort"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/mask"
)

// maxEdited bounds what replacing every match can make of a file.
const maxEdited = 2 * filesys.MaxEdit

type editArgs struct {
	target
	Old string `json:"old" tool:"base64"`
	New string `json:"new" tool:"base64,payload"`
	All bool   `json:"all,omitempty"`
}

type editResult struct {
	Replaced int `json:"replaced"`
}

func editTool() Tool {
	return New(Spec[editArgs]{
		Name: "host_edit",
		Description: "Replace exact text that occurs once in a file, or with all, everywhere. " +
			"A [masked:...] value in both old and new stays as it is on the server.",
		Effect:      Writes,
		WritesFiles: true,
		Request:     func(args editArgs) Request { return args.request("") },
		Check: func(_ *Call, args editArgs) error {
			if args.Old == "" {
				return ErrBadArguments.Errorf("old is empty").Next("Give the text to replace, or use host_write")
			}
			return nil
		},
	}, func(ctx context.Context, c *Call, args editArgs) (result editResult, err error) {
		err = c.files().Edit(ctx, args.Path, func(content []byte) (edited []byte, err error) {
			edited, result.Replaced, err = newMaskedFile(c.masker, content).replace(args)
			c.entry.BytesOut, c.entry.BytesIn = int64(len(content)), int64(len(edited))
			return edited, err
		})
		return result, err
	})
}

// A maskedFile is a file's content, and the text that the agent sees of it.
// Matching that text alone tells the agent nothing about a secret.
type maskedFile struct {
	masker  *mask.Masker
	content []byte
	text    string
	secrets []mask.Span // in content
	ends    []int       // of their placeholders, in text
}

func newMaskedFile(masker *mask.Masker, content []byte) *maskedFile {
	f := &maskedFile{masker: masker, content: content, secrets: masker.Find(content)}
	var text strings.Builder
	at := 0
	for _, secret := range f.secrets {
		text.Write(content[at:secret.Start])
		text.WriteString(secret.Placeholder)
		at, f.ends = secret.End, append(f.ends, text.Len())
	}
	text.Write(content[at:])
	f.text = text.String()
	return f
}

// locate turns a position in the text into one in the content. Inside a
// placeholder there is none.
func (f *maskedFile) locate(at int) (_ int, ok bool) {
	before := sort.SearchInts(f.ends, at+1) // placeholders that end by at
	if before < len(f.ends) && at > f.ends[before]-len(f.secrets[before].Placeholder) {
		return 0, false
	}
	if before == 0 {
		return at, true
	}
	return f.secrets[before-1].End + at - f.ends[before-1], true
}

// matches yields where old stands in the text without cutting a placeholder.
// Unless apart, they may overlap.
func (f *maskedFile) matches(old string, apart bool) iter.Seq[int] {
	return func(yield func(int) bool) {
		for from := 0; ; from++ {
			i := strings.Index(f.text[min(from, len(f.text)):], old)
			if i < 0 {
				return
			}
			from += i
			_, starts := f.locate(from)
			if _, ends := f.locate(from + len(old)); !starts || !ends {
				continue
			}
			if !yield(from) {
				return
			}
			if apart {
				from += len(old) - 1
			}
		}
	}
}

func (f *maskedFile) replace(args editArgs) (edited []byte, count int, _ error) {
	// An agent writes \n for whichever line end the file has.
	crlf := strings.Count(f.text, "\r\n")
	if crlf > 0 && (crlf == strings.Count(f.text, "\n") || !strings.Contains(f.text, args.Old)) {
		withCR := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
		args.Old, args.New = withCR.Replace(args.Old), withCR.Replace(args.New)
	}
	found := f.matches(args.Old, args.All)
	for range found {
		if count++; count > 1 && !args.All {
			break
		}
	}
	switch {
	case count == 0:
		return nil, 0, ErrNoMatch.Errorf("old does not occur in %s", args.Path).
			Next("Copy it exactly from host_read, with any [masked:...] whole")
	case count > 1 && !args.All:
		return nil, 0, ErrNoMatch.Errorf("old occurs more than once in %s", args.Path).
			Next("Add the text around it, or set all")
	}
	// Placeholders make this size a guess.
	edited = make([]byte, 0, max(0, min(maxEdited, int64(len(f.content))+int64(count)*int64(len(args.New)-len(args.Old)))))
	done := 0
	for at := range found {
		replacement, err := f.unmask(args.New, at, at+len(args.Old))
		if err != nil {
			return nil, 0, err
		}
		start, _ := f.locate(at)
		edited = append(append(edited, f.content[done:start]...), replacement...)
		done, _ = f.locate(at + len(args.Old))
		if len(edited) > maxEdited {
			return nil, 0, ErrTooLarge.Errorf("the edit would make %s larger than %d MiB", args.Path, maxEdited>>20).Next("Use a command")
		}
	}
	return append(edited, f.content[done:]...), count, nil
}

// unmask gives each placeholder in replacement the bytes that it stands for in
// text[start:end], in their order.
func (f *maskedFile) unmask(replacement string, start, end int) (unmasked []byte, _ error) {
	rest := []byte(replacement)
	if _, found := f.masker.Placeholder(rest); !found {
		return rest, nil
	}
	values := f.values(start, end)
	for {
		placeholder, found := f.masker.Placeholder(rest)
		if !found {
			return append(unmasked, rest...), nil
		}
		own := values[placeholder]
		if len(own) == 0 {
			return nil, ErrMaskedContent.Errorf("new holds %s more often than old, and a masked value cannot be copied", placeholder).
				Next("Keep each placeholder in both, or leave it out of both")
		}
		// One placeholder can stand for several spellings, or lines of a key.
		if strings.Count(string(rest), placeholder) < len(own) && !allEqual(own) {
			return nil, ErrMaskedContent.Errorf("old holds %s more often than new, so it is unclear which to keep", placeholder).
				Next("Change one at a time")
		}
		var before []byte
		before, rest, _ = bytes.Cut(rest, []byte(placeholder))
		unmasked, values[placeholder] = append(append(unmasked, before...), own[0]...), own[1:]
	}
}

// values returns what each placeholder in text[start:end] stands for. One that
// is spelt out in the file stands for itself.
func (f *maskedFile) values(start, end int) map[string][][]byte {
	values := map[string][][]byte{}
	for rest := []byte(f.text[start:end]); ; {
		placeholder, found := f.masker.Placeholder(rest)
		if !found {
			return values
		}
		_, rest, _ = bytes.Cut(rest, []byte(placeholder))
		from, _ := f.locate(end - len(rest) - len(placeholder))
		to, _ := f.locate(end - len(rest))
		values[placeholder] = append(values[placeholder], f.content[from:max(from, to)])
	}
}

func allEqual(values [][]byte) bool {
	for _, value := range values {
		if !bytes.Equal(value, values[0]) {
			return false
		}
	}
	return true
}
