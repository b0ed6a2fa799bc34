package receipt

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/visible"
)

// ShowChanges prints what the file tools changed in the run in dir, host by host, in
// the order in which the calls ended. It is as safe for a terminal as [Show].
func ShowChanges(w io.Writer, dir string) error {
	dir = locate(dir)
	receipt, _, err := load(dir)
	if err != nil {
		return err
	}
	p := &page{out: bufio.NewWriter(w)}
	p.run(receipt)
	err = p.changes(dir, receipt)
	return cmp.Or(err, p.out.Flush())
}

func (p *page) changes(dir string, receipt Receipt) error {
	closing := "No change to a file is on record."
	for _, host := range receipt.Hosts {
		for call, err := range Calls(dir, host.ID) {
			if err != nil {
				return err
			}
			p.heading = fmt.Sprintf("%s  %s  %s: %s", host.ID, stamp(call.Time), request(call), outcome(call))
			for _, change := range call.Changes {
				p.change(change)
				closing = "These are the changes of the file tools."
			}
			if call.MoreChanges && call.Error != "" {
				p.row("", "it failed part-way, and may have made changes that are not listed")
			} else if call.MoreChanges {
				p.row("", "and more, which are not listed")
			}
		}
	}
	p.line("")
	p.line(closing + " What commands and shells changed is not shown.")
	return nil
}

func (p *page) change(change Change) {
	text := strconv.Quote(change.Path)
	if change.Name != "" {
		text = strconv.Quote(path.Join(change.Path, change.Name))
	}
	if change.From != "" {
		text = strconv.Quote(change.From) + " to " + text
	}
	if change.OldSize != nil {
		text += fmt.Sprintf(", %d B before", *change.OldSize)
	}
	if change.NewSize != nil {
		text += fmt.Sprintf(", %d B after", *change.NewSize)
	}
	if change.OldTarget != "" {
		text += fmt.Sprintf(", a link to %q before", change.OldTarget)
	}
	if change.NewMode != "" {
		text += ", mode " + change.OldMode + " to " + change.NewMode
	}
	p.row("", "%s %s", change.Action, text)
	p.block("", change.ExactDiff())
}

// block prints a text of many lines, set in so far that none can pass for the page's own.
func (p *page) block(mark, text string) {
	for line := range strings.Lines(text) {
		cells := strings.Split(strings.TrimSuffix(line, "\n"), "\t") // a tab does no harm
		for i, cell := range cells {
			cells[i] = visible.Line(cell)
		}
		_, _ = p.out.WriteString("    " + mark + strings.Join(cells, "\t") + "\n")
	}
}

func (p *page) input(input *Excerpt) {
	if input != nil {
		p.block("stdin | ", input.Text)
		p.leftOut("stdin", input)
	}
}

func (p *page) output(output Output) {
	for i, stream := range []*Excerpt{output.Stdout, output.Stderr} {
		if name := []string{"stdout", "stderr"}[i]; stream != nil {
			p.leftOut(name, stream)
			p.block(name+" | ", stream.Text)
		}
	}
}

func (p *page) leftOut(name string, excerpt *Excerpt) {
	if excerpt.LeftOut > 0 {
		p.line(fmt.Sprintf("    %s: %d B left out", name, excerpt.LeftOut))
	}
}
