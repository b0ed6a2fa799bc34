package terminal

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// maxLine is what Linux keeps of a line until a program reads it.
const maxLine = 4095

// typeLimit is how long typing waits for a program to read.
const typeLimit = time.Minute

// Type sends text as it is.
func (s *Shell) Type(ctx context.Context, text string) error {
	return s.press(ctx, func() (string, error) {
		s.judgePassword(ctx) // before a Ctrl-C can end the sudo that asks again
		if err := s.checkLines(ctx, text); err != nil {
			return "", err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.typedAt = time.Now()
		return text, nil
	})
}

// checkLines refuses a line that the terminal would echo whole and pass on cut.
// Only a program that edits lines itself, as bash does, can take one so long.
func (s *Shell) checkLines(ctx context.Context, text string) error {
	lines := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("\r\n\x04", r) })
	if s.session.Device == "" || !slices.ContainsFunc(lines, func(line string) bool { return len(line) > maxLine }) {
		return nil
	}
	modes, err := s.config.Commands.Report(ctx, "stty -a <"+s.session.Device)
	if err == nil && slices.Contains(strings.Fields(modes), "icanon") {
		return fault.TooLarge.Errorf("the terminal now takes lines of at most %d bytes, so nothing was typed", maxLine).
			Next("Put the text in a file with host_write, and have the program read that")
	}
	return err
}

// press sends what choose returns, with nothing else typed in between.
func (s *Shell) press(ctx context.Context, choose func() (string, error)) error {
	if s.life.Err() != nil {
		return s.ended()
	}
	limit := time.After(typeLimit)
	select {
	case s.keyboard <- struct{}{}:
	case <-limit:
		return errNotReading("nothing more was typed")
	case <-ctx.Done():
		return fault.From(ctx.Err())
	case <-s.life.Done():
		return s.ended()
	}
	text, err := choose()
	if err != nil {
		<-s.keyboard
		return err
	}
	sent := make(chan error, 1)
	go func() { // a program that reads nothing can hold this up until the channel ends
		_, err := io.WriteString(s.channel, text)
		<-s.keyboard
		sent <- err
	}()
	select {
	case err = <-sent:
	case <-limit:
		return errNotReading("the rest will be typed when it reads")
	case <-ctx.Done():
		return fault.From(ctx.Err())
	case <-s.done: // perhaps of this very text
		return s.err
	}
	if err != nil {
		return s.ended()
	}
	return nil
}

func errNotReading(outcome string) error {
	return fault.Failed.Errorf("the shell has not taken all its input within %s; %s", typeLimit, outcome).
		Next("Wait for its program, or close the shell")
}

// ended returns the error for typing at a shell that is ending.
func (s *Shell) ended() error {
	if _, err := s.Wait(); err != nil {
		return err
	}
	return fault.NotFound.Errorf("the shell has ended").Next("Open a new one")
}
