package console

import (
	"bufio"
	"errors"
	"fmt"
	"image/color"
	"io"
	"os"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"

	"github.com/hostlink-sdk/hostlink/internal/asciicast"
	"github.com/hostlink-sdk/hostlink/targethost/internal/termtext"
)

// batchSize is about how much of a recording one request reads.
const batchSize = 1 << 20

// A batch is the next part of a recording, for static/player.js.
type batch struct {
	Moments []moment `json:"moments,omitempty"`
	// Next is the offset to go on from. More says that there is something there already.
	Next    int64  `json:"next"`
	More    bool   `json:"more"`
	Live    bool   `json:"live"`
	Problem string `json:"problem,omitempty"`
}

// A moment is one event, ready to show: the player interprets nothing.
type moment struct {
	At   int64  `json:"at"`   // in milliseconds
	Kind string `json:"kind"` // printed, screen, typed or remark
	Text string `json:"text,omitempty"`
	// Screen is all that a full-screen program shows.
	Screen []stretch `json:"screen,omitempty"`
}

// A stretch is text in one style.
type stretch struct {
	Text string `json:"text"`
	look
}

// A look has the names of CSS's properties.
type look struct {
	Color      string `json:"color,omitempty"`
	Background string `json:"background,omitempty"`
	Weight     string `json:"fontWeight,omitempty"`
	Decoration string `json:"textDecoration,omitempty"`
}

// readBatch reads whole lines from an offset. With an error come the moments before it.
func readBatch(recording string, from int64) (batch, error) {
	read := batch{Next: from}
	file, err := os.Open(recording)
	if err != nil {
		return read, err
	}
	defer file.Close()
	if _, err := file.Seek(from, io.SeekStart); err != nil {
		return read, err
	}
	for lines := bufio.NewReader(file); !read.More; read.More = read.Next-from > batchSize {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil && read.Next > 0 { // the first line is the header
			var event asciicast.Event
			// The shell's badge tells of its end.
			if err = event.UnmarshalJSON(line); err == nil && !event.IsEnd() {
				read.Moments = append(read.Moments, momentOf(event))
			}
		}
		if err != nil {
			return read, err
		}
		read.Next += int64(len(line))
	}
	return read, nil
}

func momentOf(event asciicast.Event) moment {
	at := event.Time.Milliseconds()
	if rows, ok := event.Rows(); ok {
		return moment{At: at, Kind: "screen", Screen: paint(rows)}
	}
	switch event.Kind {
	case asciicast.Output:
		text := strings.ReplaceAll(strings.TrimPrefix(event.Data, asciicast.LeaveScreen), "\r\n", "\n")
		return moment{At: at, Kind: "printed", Text: plain(text)}
	case asciicast.Input:
		return moment{At: at, Kind: "typed", Text: plain(event.Data)}
	}
	return moment{At: at, Kind: "remark", Text: plain(event.Data)}
}

// A painter turns text with colour sequences into stretches. It drops all other sequences.
type painter struct {
	pen       uv.Style
	text      strings.Builder
	stretches []stretch
}

func paint(rows []string) []stretch {
	var p painter
	termtext.NewParser(&p).Feed([]byte(strings.Join(rows, "\n")))
	p.finish()
	return p.stretches
}

func (p *painter) Print(r rune) { p.text.WriteRune(r) }

func (p *painter) Control(b byte) { p.text.WriteByte(b) }

func (p *painter) Escape(_, _ byte) {}

func (p *painter) Sequence(s *termtext.Sequence) {
	if s.Final == 'm' {
		p.finish()
		uv.ReadStyle(ansi.ToParams(s.Parameters), &p.pen)
	}
}

func (p *painter) finish() {
	if p.text.Len() == 0 {
		return
	}
	ink := p.pen.Fg
	if ink == ansi.Black && p.pen.Attrs&uv.AttrBold != 0 { // how a program with eight colours asks for grey
		ink = ansi.BrightBlack
	}
	style := look{Color: cssColor(ink, ""), Background: cssColor(p.pen.Bg, "")}
	if p.pen.Attrs&uv.AttrReverse != 0 {
		style = look{Color: cssColor(p.pen.Bg, "var(--glass)"), Background: cssColor(p.pen.Fg, "var(--ink)")}
	}
	if p.pen.Attrs&uv.AttrBold != 0 {
		style.Weight = "bold"
	}
	if p.pen.Underline != uv.UnderlineNone {
		style.Decoration = "underline"
	}
	p.stretches = append(p.stretches, stretch{plain(p.text.String()), style})
	p.text.Reset()
}

// cssColor leaves the 16 basic colours to the style sheet.
func cssColor(c color.Color, unset string) string {
	switch c := c.(type) {
	case nil:
		return unset
	case ansi.BasicColor:
		if c != ansi.BrightBlack { // the other bright colours share the plain ones'
			c %= 8
		}
		return fmt.Sprintf("var(--ansi-%d)", c)
	}
	r, g, b, _ := c.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}
