package remote

import (
	"bytes"
	"errors"
	"io"
)

// MaxEarlyInput is the most input that goes out with its command. It is held until
// the command has started, in case that takes another try.
const MaxEarlyInput = 256 << 10

// maxInlineInput is what any pipe takes without a reader.
const maxInlineInput = 4 << 10

// takeEarlyInput reads an input that is small and already in memory.
func (c *Command) takeEarlyInput() (err error) {
	if sized, ok := c.Stdin.(interface{ Len() int }); ok && sized.Len() <= MaxEarlyInput {
		c.early, err = io.ReadAll(c.Stdin)
		c.Stdin = nil
	}
	return err
}

// inputAfterStart returns c with all its input in Stdin, which is sent only once it runs.
func (c Command) inputAfterStart() Command {
	if len(c.early) > 0 {
		c.Stdin, c.early = bytes.NewReader(c.early), nil
	}
	return c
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
