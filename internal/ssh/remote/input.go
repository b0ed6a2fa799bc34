package remote

import (
	"errors"
	"io"
)

func (p *Process) takesInput() bool {
	return p.command.Stdin != nil || (p.script != nil && (p.script.preambleSize > 0 || p.script.elevation&byPassword != 0))
}

// feed sends the preamble and the caller's input. It is the one goroutine that
// Close cannot wait for, since a read of the caller's cannot be interrupted.
func (p *Process) feed() {
	if p.script != nil && p.script.preambleSize > 0 {
		if p.script.sendPreamble(p.channel) != nil {
			return
		}
		if p.script.long() && p.command.Stdin != nil {
			select {
			case <-p.notes:
			case <-p.done:
				return
			}
		}
	}
	if p.command.Stdin != nil {
		whole, err := Feed(p.command.Stdin, func(data []byte) bool {
			_, err := p.channel.Write(data)
			return err == nil && !closed(p.done)
		})
		if err != nil {
			p.fail(err)
		}
		if !whole {
			return
		}
	}
	_ = p.channel.CloseWrite() // fails only once the channel has ended
}

// Feed passes input to a command for as long as take reports that it was taken.
// Only a failure of input itself is an error. The command must then be stopped
// with its input left open, or it would take a broken input for a whole one.
func Feed(input io.Reader, take func([]byte) bool) (whole bool, err error) {
	_, err = io.Copy(taker(take), input)
	if errors.Is(err, errNotTaken) {
		return false, nil
	}
	return err == nil, err
}

var errNotTaken = errors.New("the command takes no more input")

type taker func([]byte) bool

func (take taker) Write(data []byte) (int, error) {
	if !take(data) {
		return 0, errNotTaken
	}
	return len(data), nil
}
