package remote

import (
	"io"
)

func (p *Process) takesInput() bool {
	return p.command.Stdin != nil || (p.script != nil && (p.script.preamble != "" || p.script.elevation&byPassword != 0))
}

// feed sends the preamble and the caller's input. It is the one goroutine that
// Close cannot wait for, since a read of the caller's cannot be interrupted.
func (p *Process) feed() {
	if p.script != nil && p.script.preamble != "" {
		if _, err := io.WriteString(p.channel, p.script.preamble); err != nil {
			return
		}
		if p.script.long && p.command.Stdin != nil {
			select {
			case <-p.notes:
			case <-p.done:
				return
			}
		}
	}
	if p.command.Stdin != nil {
		input := &inputWriter{p: p}
		if _, err := io.Copy(input, p.command.Stdin); err != nil {
			if !input.refused {
				p.fail(err) // the command must not take a broken input for a whole one
			}
			return
		}
	}
	_ = p.channel.CloseWrite() // fails only once the channel has ended
}

// inputWriter tells a command that takes no more input from input that fails.
type inputWriter struct {
	p       *Process
	refused bool
}

func (w *inputWriter) Write(data []byte) (int, error) {
	n, err := w.p.channel.Write(data)
	if err == nil && closed(w.p.done) {
		err = io.ErrClosedPipe
	}
	w.refused = err != nil
	return n, err
}
