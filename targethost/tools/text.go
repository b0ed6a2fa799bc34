package tools

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/tree"
)

// These brackets enclose hostlink's own lines. Wherever else they occur they are
// escaped, so nothing that a server prints can pass for such a line.
const statusOpen, statusClose = '⟦', '⟧'

// A Renderer is a result that writes its own text form. Any other result is given
// as a line for each field.
type Renderer interface{ Render(page *Page) }

// A Page is a result as text for a model. It masks and escapes what it is given.
// It always ends with a status line, which is ⟦ok⟧ unless the tool wrote one.
type Page struct {
	masker *mask.Masker
	parts  []part
}

// A part is a status line or a stretch of output, masked and not yet escaped.
type part struct {
	status bool
	text   string
}

// Output adds text from a server, as it is. Line ends are the caller's.
func (p *Page) Output(text string) { p.output(masked(p.masker.String(text))) }

func (p *Page) output(text masked) {
	if text != "" {
		p.parts = append(p.parts, part{text: string(text)})
	}
}

// Status adds a short line that speaks for the tool, such as ⟦exit 0⟧: how the call
// went, what was cut, what to do next. What a server says belongs in Output.
func (p *Page) Status(format string, args ...any) {
	p.parts = append(p.parts, part{status: true, text: maskMessage(p.masker, fmt.Sprintf(format, args...))})
}

// render writes a tool's value, of which object is the masked form.
func (p *Page) render(value any, object tree.Object, notes []string) {
	if own, ok := value.(Renderer); ok {
		own.Render(p)
	} else {
		p.fields(object)
	}
	if len(p.parts) == 0 || !p.parts[len(p.parts)-1].status {
		p.Status("ok")
	}
	if last := &p.parts[len(p.parts)-1]; len(notes) > 0 {
		last.text = strings.TrimSuffix(last.text, ".") + ". " + strings.Join(notes, " ")
	}
}

// fields gives each field a line, or a block if it is a list or has several lines.
func (p *Page) fields(object tree.Object) {
	for _, field := range object {
		text := plain(field.Value)
		if list, ok := field.Value.(tree.List); ok {
			var lines strings.Builder
			for _, item := range list {
				lines.WriteString("- " + strings.TrimSuffix(plain(item), "\n") + "\n")
			}
			text = "\n" + lines.String()
		} else if strings.Contains(strings.TrimSuffix(text, "\n"), "\n") {
			text = "\n" + text
		} else if text != "" {
			text = " " + text
		}
		p.output(masked(field.Name + ":" + strings.TrimSuffix(text, "\n") + "\n"))
	}
}

func plain(node tree.Node) string {
	switch node := node.(type) {
	case tree.Text:
		return string(node)
	case tree.Bytes:
		return string(node)
	}
	return string(tree.JSON(node))
}

// Text returns the failure in the form of [Set.CallText].
func (f Failure) Text() string { return join(f.parts()) }

// parts keeps the message out of the status line, since it may quote a server.
func (f Failure) parts() []part {
	return []part{{text: f.Message}, {status: true, text: "failed: " + f.Code}}
}

func join(parts []part) string {
	var out strings.Builder
	for _, part := range parts {
		if !part.status {
			out.WriteString(escapeOutput(part.text))
			continue
		}
		if out.Len() > 0 && !strings.HasSuffix(out.String(), "\n") {
			out.WriteByte('\n')
		}
		line := tree.Escape(part.text, func(r rune) bool { return isBracket(r) || !unicode.IsPrint(r) })
		out.WriteString(string(statusOpen) + line + string(statusClose) + "\n")
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// isBracket counts U+301A and U+301B too, which look the same.
func isBracket(r rune) bool {
	return r == statusOpen || r == statusClose || r == '\u301a' || r == '\u301b'
}

// escapeOutput spells out what a model could not see, or could take for ours.
func escapeOutput(text string) string {
	return tree.Escape(text, func(r rune) bool {
		return isBracket(r) || unicode.IsControl(r) && !strings.ContainsRune("\t\n\r", r)
	})
}

// sentSize is the size of text in a message of JSON.
func sentSize(text string) int { return len(tree.JSON(tree.Text(text))) }

func partsFit(parts []part, size int) bool { return sentSize(join(parts)) <= size }

// partsFitCut reports whether parts can be made to fit with none of them left out.
func partsFitCut(parts []part, size int) bool {
	return partsFit(parts, size) || partsFit(shortened(joinOutput(parts), 0), size)
}

// cutParts shortens the longest parts until all fit, and then says so. If they are
// too many even then, those before the last give way.
func cutParts(parts []part, size int) []part {
	if partsFit(parts, size) {
		return parts
	}
	parts = joinOutput(parts)
	firstAndLast := func(n int) []part { return append(slices.Clone(parts[:n]), parts[len(parts)-1]) }
	count := largest(len(parts)-1, func(n int) bool { return partsFit(shortened(firstAndLast(n), 0), size) })
	kept := firstAndLast(count)
	return shortened(kept, largest(size, func(n int) bool { return partsFit(shortened(kept, n), size) }))
}

// shortened returns parts with each cut to about maxBytes, and the last saying so.
func shortened(parts []part, maxBytes int) []part {
	parts = slices.Clone(parts)
	for i, part := range parts {
		if part.status {
			parts[i].text = tree.CutText(part.text, max(maxBytes, shortText))
		} else {
			parts[i].text = tree.CutText(part.text, maxBytes)
		}
	}
	last := &parts[len(parts)-1]
	last.text = strings.TrimSuffix(last.text, ".") + ". " + cutNote
	return parts
}

// joinOutput makes one part of each run of output.
func joinOutput(parts []part) (joined []part) {
	var output strings.Builder
	for _, next := range parts { // the last is a status line
		if !next.status {
			output.WriteString(next.text)
			continue
		}
		if output.Len() > 0 {
			joined = append(joined, part{text: output.String()})
			output.Reset()
		}
		joined = append(joined, next)
	}
	return joined
}
