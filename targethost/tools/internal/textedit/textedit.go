// Package textedit changes a file through the masked text that an agent sees of it. It
// replaces text, says why some does not match, and gives the diff.
package textedit

import (
	"bytes"
	"iter"
	"sort"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/mask"
)

// maxEdited bounds what replacing every match can make of a file.
const maxEdited = 2 * filesys.MaxEdit

// A File is a file's content, and the text that the agent sees of it.
// Matching that text alone tells the agent nothing about a secret.
type File struct {
	masker  *mask.Masker
	name    string
	content []byte
	text    string
	secrets []mask.Span // in content
	ends    []int       // of their placeholders, in text
}

// Open returns the file with that content. Failures call it name.
func Open(masker *mask.Masker, name string, content []byte) *File {
	f := &File{masker: masker, name: name, content: content, secrets: masker.Find(content)}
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
func (f *File) locate(at int) (_ int, ok bool) {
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
func (f *File) matches(old string, apart bool) iter.Seq[int] {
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

// Replace returns the content with replacement in place of old, which must occur once
// unless all is set. A placeholder in both keeps the bytes that it stands for.
func (f *File) Replace(old, replacement string, all bool) (edited []byte, count int, _ error) {
	// An agent writes \n for whichever line end the file has.
	crlf := withCR.Replace(old)
	if strings.Contains(f.text, crlf) && (strings.HasPrefix(old, "\n") || !strings.Contains(f.text, old)) {
		old = crlf
	}
	found := f.matches(old, all)
	for range found {
		if count++; count > 1 && !all {
			break
		}
	}
	switch {
	case count == 0:
		return nil, 0, f.errAbsent(old)
	case count > 1 && !all:
		return nil, 0, f.errAmbiguous(found)
	}
	// Placeholders make this size a guess.
	size := int64(len(f.content)) + int64(count)*int64(len(replacement)-len(old))
	edited = make([]byte, 0, max(0, min(maxEdited, size)))
	done, lineEnd, fitted := 0, -1, ""
	for at := range found {
		if lineEnd < at {
			if lineEnd, fitted = f.lineEnd(at), replacement; f.isCRLF(lineEnd) {
				fitted = withCR.Replace(replacement)
			}
		}
		unmasked, err := f.unmask(fitted, at, at+len(old))
		if err != nil {
			return nil, 0, err
		}
		start, _ := f.locate(at)
		edited = append(append(edited, f.content[done:start]...), unmasked...)
		done, _ = f.locate(at + len(old))
		if len(edited) > maxEdited {
			return nil, 0, fault.TooLarge.Errorf("the edit would make %s larger than %d MiB", f.name, maxEdited>>20).
				Next("Use a command")
		}
	}
	return append(edited, f.content[done:]...), count, nil
}

var withCR = strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")

// lineEnd returns where in the text the first line feed from at on stands, or its length.
func (f *File) lineEnd(at int) int {
	line, _, _ := strings.Cut(f.text[at:], "\n")
	return at + len(line)
}

// isCRLF reports whether the line that ends at lineEnd ends in CRLF. A last line with
// no end goes by the one above it.
func (f *File) isCRLF(lineEnd int) bool {
	if lineEnd == len(f.text) {
		lineEnd = max(0, strings.LastIndexByte(f.text, '\n'))
	}
	return strings.HasSuffix(f.text[:lineEnd], "\r")
}

// unmask gives each placeholder in replacement the bytes that it stands for in
// text[start:end], in their order.
func (f *File) unmask(replacement string, start, end int) (unmasked []byte, _ error) {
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
			return nil, fault.MaskedContent.
				Errorf("new holds %s more often than old, and a masked value cannot be copied", placeholder).
				Next("Keep each placeholder in both, or leave it out of both")
		}
		// One placeholder can stand for several spellings, or lines of a key.
		if strings.Count(string(rest), placeholder) < len(own) && !allEqual(own) {
			return nil, fault.MaskedContent.
				Errorf("old holds %s more often than new, so it is unclear which to keep", placeholder).
				Next("Change one at a time")
		}
		var before []byte
		before, rest, _ = bytes.Cut(rest, []byte(placeholder))
		unmasked, values[placeholder] = append(append(unmasked, before...), own[0]...), own[1:]
	}
}

// values returns what each placeholder in text[start:end] stands for. One that
// is spelt out in the file stands for itself.
func (f *File) values(start, end int) map[string][][]byte {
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
