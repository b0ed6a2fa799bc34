package receipt

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/visible"
)

// Show prints the receipt in dir for a person: each host with its calls, the
// events, and the calls that were left unfinished. Nothing that an agent or a
// server wrote can start a line or drive the terminal. It checks no hash: see
// [Verify].
func Show(w io.Writer, dir string) error {
	dir = locate(dir)
	receipt, begun, err := survey(dir)
	if err != nil {
		return err
	}
	p := &page{out: bufio.NewWriter(w)}
	p.run(receipt)
	err = p.logs(dir, receipt)
	p.heading = "Unfinished calls, which may have run"
	for _, call := range begun.unfinished() {
		p.row(call.Host, "%s  %s", stamp(call.Time), request(call))
	}
	p.heading = "Files (SHA-256)"
	for _, name := range slices.Sorted(maps.Keys(receipt.Files)) {
		p.row("", "%s  %s", receipt.Files[name], name)
	}
	return cmp.Or(err, p.out.Flush())
}

// A page is the only way to the terminal, and makes all that passes visible.
type page struct {
	out     *bufio.Writer // keeps its first error for Flush
	heading string        // waits for a row, so that an empty section is left out
}

func (p *page) line(text string) { _, _ = p.out.WriteString(visible.Line(text) + "\n") }

func (p *page) row(label, format string, args ...any) {
	if p.heading != "" {
		p.line("")
		p.line(p.heading)
		p.heading = ""
	}
	if label != "" {
		label = fmt.Sprintf("%-10s ", label)
	}
	p.line("  " + label + fmt.Sprintf(format, args...))
}

func (p *page) run(receipt Receipt) {
	switch receipt.State {
	case Open:
		p.line("Run started " + stamp(receipt.Started) + "; it is still going, or was cut off")
	case CutOff:
		p.line("Run started " + stamp(receipt.Started) + " and was cut off; receipt completed " + stamp(receipt.Ended))
	default:
		p.line("Run started " + stamp(receipt.Started) + " and ended " + stamp(receipt.Ended))
	}
	if receipt.SignedBy != "" {
		p.line("It names the signing key " + receipt.SignedBy)
	}
}

func (p *page) logs(dir string, receipt Receipt) error {
	for _, host := range receipt.Hosts {
		p.host(host)
		if err := p.calls(dir, host.ID, "Calls to "+host.ID); err != nil {
			return err
		}
	}
	if err := p.calls(dir, "", "Calls to no host"); err != nil {
		return err
	}
	p.heading = "Events"
	for event, err := range Events(dir) {
		if err != nil {
			return err
		}
		p.row(event.Host, "%s  %s", stamp(event.Time), strings.TrimSpace(string(event.Kind)+" "+event.Detail))
		p.output(event.Output)
	}
	return nil
}

func (p *page) host(host Host) {
	p.heading = "Host " + host.ID
	for _, jump := range host.Jumps {
		p.hop("through", jump)
	}
	p.hop("server", host.Hop)
	p.row("calls", "%d", host.Calls)
	if host.Reconnects+host.ExtraConnections > 0 {
		p.row("link", "reconnects: %d, extra connections: %d", host.Reconnects, host.ExtraConnections)
	}
	for _, forward := range host.Forwards {
		p.row("forward", "%s", forward)
	}
	for _, note := range host.Notes {
		p.row("note", "%s", note)
	}
}

func (p *page) hop(label string, hop Hop) {
	if hop.HostKey.Fingerprint == "" {
		p.row(label, "%s, as %s: not reached", hop.Server, hop.Account)
		return
	}
	p.row(label, "%s, as %s, at %s port %d", hop.Server, hop.Account, hop.Address, hop.Port)
	p.row("host key", "%s %s (trust: %s)", hop.HostKey.Type, hop.HostKey.Fingerprint, hop.HostKey.AcceptedIn)
	p.row("sign-in", "%s (source: %s)", hop.SignIn.Method, cmp.Or(hop.SignIn.Source, "the runner"))
}

func (p *page) calls(dir, id, heading string) error {
	p.heading = heading
	ends, err := JobEnds(dir, id)
	if err != nil {
		return err
	}
	for call, err := range Calls(dir, id) {
		if err != nil {
			return err
		}
		p.row("", "%s  %s: %s", stamp(call.Time), request(call), outcome(call))
		if end, ok := ends[call.OutputID]; ok && call.ExitStatus == nil {
			p.row("", "  %s  ended as %s", stamp(end.Time), end.Detail)
		}
		p.input(call.Input)
		p.output(call.Output)
	}
	return nil
}

// request quotes the agent's words, so that they cannot pass for an outcome.
func request(call Call) string {
	parts := []string{call.Tool}
	if call.Sudo {
		parts = append(parts, "sudo")
	}
	for _, words := range []string{call.Command, call.Path, call.Detail} {
		if words != "" {
			parts = append(parts, strconv.Quote(words))
		}
	}
	if call.Intent != "" {
		parts = append(parts, "for", strconv.Quote(call.Intent))
	}
	if call.Staged != "" && call.Error != "" {
		parts = append(parts, "staged as", call.Staged+"*")
	}
	return strings.Join(parts, " ")
}

func outcome(call Call) string {
	text := "ok"
	switch {
	case call.Error != "":
		text = call.Error
	case call.Stopped != "":
		text = "stopped (" + call.Stopped + ")"
	case call.ExitStatus != nil:
		text = "exit " + strconv.Itoa(*call.ExitStatus)
	}
	text += fmt.Sprintf(", %d B in, %d B out", call.BytesIn, call.BytesOut)
	if call.OutputID != "" && call.ExitStatus == nil && call.Stopped == "" { // an event says how that job ended
		text += ", as " + call.OutputID
	}
	if asked := call.Approval; asked != nil {
		answer := "denied"
		if asked.Allowed {
			answer = "allowed"
		}
		text += ", " + asked.Class + " " + answer
		if asked.By != "" {
			text += " by " + asked.By
		}
		if asked.Standing != "" {
			text += " under the answer " + asked.Standing
		}
	}
	if call.Network != "" {
		text += ", " + strings.Join(append([]string{"network", call.Network}, call.StandIns...), " ")
	}
	return text
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
