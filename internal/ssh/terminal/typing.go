package terminal

import (
	"context"
	"errors"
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

// TypeSudoPassword sends the password if sudo is asking for it.
func (s *Shell) TypeSudoPassword(ctx context.Context) error {
	return s.press(ctx, func() (string, error) {
		s.mu.Lock()
		asking, shown := atSudoPrompt(s.tail), s.shown
		s.mu.Unlock()
		if !asking {
			return "", notAsking(errors.New("the terminal does not show sudo's prompt"))
		}
		table, err := s.config.Commands.Report(ctx, s.session.inspectScript())
		if err != nil {
			return "", errors.Join(notAsking(errors.New("the server could not be asked who is prompting")), err)
		}
		if err := parseTable(table).sudoAsks(s.session); err != nil {
			return "", notAsking(err)
		}
		password, err := s.config.Commands.TerminalPassword()
		if err != nil {
			return "", err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.shown != shown {
			return "", notAsking(errors.New("the terminal moved on from sudo's prompt"))
		}
		s.tail, s.answer, s.typedAt = s.tail[:0], []byte{}, time.Now()
		return "\x15" + password.Reveal() + "\n", nil // Ctrl-U drops what was typed ahead
	})
}

func notAsking(reason error) error {
	return fault.SudoNotAsking.Errorf("the password was not typed: %w", reason).
		Next("Run sudo -v alone and answer its prompt, or use host_run with sudo")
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
	return fault.Failed.Errorf("the shell has not taken all its input within %s; %s", typeLimit, outcome).Next("Wait for its program, or close the shell")
}

// ended returns the error for typing at a shell that is ending.
func (s *Shell) ended() error {
	if _, err := s.Wait(); err != nil {
		return err
	}
	return fault.NotFound.Errorf("the shell has ended").Next("Open a new one")
}
