package tty

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/sync/semaphore"
	"golang.org/x/term"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// The failures of a [Terminal], for [errors.Is].
const (
	ErrUnsupported = fault.Unsupported // there is no terminal, or it cannot hide a reply
	ErrCancelled   = fault.Cancelled   // Ctrl-C, Ctrl-D, or the end of the context
	ErrTooLarge    = fault.TooLarge    // a reply of more than 4 KiB
)

// maxReply is the longest reply, in bytes: what a terminal's own line holds.
const maxReply = 4096

// A Terminal is the [intake.Prompter] for a person at a terminal. It asks one question
// at a time, and reads nothing between questions.
type Terminal struct {
	in, out *os.File
	turn    *semaphore.Weighted
	pending chan keystroke // a read that no deadline could end; the next question takes it over
}

type keystroke struct {
	key byte
	err error
}

// Open opens the process's controlling terminal, and fails if there is
// none. Standard input and output are left to the program's own use.
func Open() (*Terminal, error) {
	inName, outName := "/dev/tty", "/dev/tty"
	if runtime.GOOS == "windows" {
		inName, outName = "CONIN$", "CONOUT$"
	}
	in, inErr := os.OpenFile(inName, os.O_RDWR, 0)
	out, outErr := os.OpenFile(outName, os.O_RDWR, 0)
	terminal := New(in, out)
	if err := errors.Join(inErr, outErr); err != nil {
		_ = terminal.Close() // whichever half did open
		return nil, ErrUnsupported.Errorf("there is no terminal to ask at: %w", err).Next("Give the answers as flags")
	}
	return terminal, nil
}

// New returns a Terminal that reads from the terminal in and writes to out.
func New(in, out *os.File) *Terminal {
	return &Terminal{in: in, out: out, turn: semaphore.NewWeighted(1)}
}

// Close closes both files.
func (t *Terminal) Close() error {
	if t.in == t.out {
		return t.in.Close()
	}
	return errors.Join(t.in.Close(), t.out.Close())
}

// Streams returns the terminal's two ends, for questions of another kind, such
// as approvals. Do not use them while Ask is under way.
func (t *Terminal) Streams() (in io.Reader, out io.Writer) { return t.in, t.out }

// Tell prints a line.
func (t *Terminal) Tell(text string) { _, _ = fmt.Fprintln(t.out, Printable(text)) }

// Ask prints the question and reads a line. A choice can be picked by its
// number. However Ask ends, the terminal is left as it was found.
func (t *Terminal) Ask(ctx context.Context, question intake.Question) (string, error) {
	if err := t.turn.Acquire(ctx, 1); err != nil {
		return "", fault.From(err)
	}
	defer t.turn.Release(1)
	if question.Hidden {
		// Raw mode starts before the prompt shows, so no quick typist is echoed.
		// It also makes Ctrl-C a key, which cannot kill us with the echo off.
		restore, err := t.makeRaw()
		if err != nil {
			return "", ErrUnsupported.Errorf("the terminal cannot hide what is typed: %w", err).
				Next("Give the secret in a variable")
		}
		defer restore()
	}
	if _, err := io.WriteString(t.out, prompt(question)); err != nil {
		return "", fault.From(err)
	}
	reply, err := t.readLine(ctx)
	if err != nil || question.Hidden {
		return reply, err
	}
	if n, err := strconv.Atoi(strings.TrimSpace(reply)); err == nil && n >= 1 && n <= len(question.Choices) {
		return question.Choices[n-1], nil
	}
	return reply, nil
}

func prompt(question intake.Question) string {
	lines := []string{Printable(question.Text)}
	for i, choice := range question.Choices {
		lines = append(lines, fmt.Sprintf("  %d) %s", i+1, Printable(choice)))
	}
	if len(question.Choices) > 0 {
		lines = append(lines, ">")
	}
	text := strings.Join(lines, "\n")
	if question.Default != "" {
		text += " [" + Printable(question.Default) + "]"
	}
	return text + " "
}

// makeRaw goes through SyscallConn, as File.Fd would turn deadlines off.
func (t *Terminal) makeRaw() (restore func(), err error) {
	conn, err := t.in.SyscallConn()
	if err != nil {
		return nil, err
	}
	var saved *term.State
	if failed := conn.Control(func(fd uintptr) { saved, err = term.MakeRaw(int(fd)) }); failed != nil {
		return nil, failed
	}
	return func() {
		_ = conn.Control(func(fd uintptr) { _ = term.Restore(int(fd), saved) }) // fails only once the terminal is gone
		t.Tell("")
	}, err
}

// readLine does the little editing that raw mode leaves to us.
func (t *Terminal) readLine(ctx context.Context) (string, error) {
	const ctrlC, ctrlD, ctrlU, rubout = 0x03, 0x04, 0x15, 0x7f
	var line []byte
	for {
		key, err := t.readKey(ctx)
		switch {
		case err != nil && ctx.Err() != nil:
			t.Tell("") // what is printed next starts on a line of its own
			return "", ErrCancelled.Errorf("the question was not answered: %w", ctx.Err())
		case err != nil, key == ctrlC, key == ctrlD:
			return "", ErrCancelled.Errorf("the question was not answered")
		case key == '\n' && len(line) == 0 && runtime.GOOS == "windows": // the rest of the last line's CRLF
		case (key == '\r' || key == '\n') && len(line) > maxReply:
			return "", ErrTooLarge.Errorf("the reply is longer than %d bytes", maxReply).Next("Check what was pasted")
		case key == '\r', key == '\n':
			return string(line), nil
		case key == ctrlU:
			line = nil
		case key == rubout, key == '\b':
			_, size := utf8.DecodeLastRune(line)
			line = line[:len(line)-size]
		case len(line) <= maxReply: // the excess is read too, or the shell would get it
			line = append(line, key)
		}
	}
}

// readKey takes one byte, so that what is typed ahead stays with the terminal.
func (t *Terminal) readKey(ctx context.Context) (byte, error) {
	if t.pending == nil {
		t.pending = make(chan keystroke, 1)
		go func(result chan<- keystroke) {
			var key [1]byte
			_, err := io.ReadFull(t.in, key[:])
			result <- keystroke{key[0], err}
		}(t.pending)
	}
	select {
	case stroke := <-t.pending:
		t.pending = nil
		return stroke.key, stroke.err
	case <-ctx.Done():
		if t.in.SetReadDeadline(time.Now()) == nil {
			<-t.pending
			t.pending = nil
			_ = t.in.SetReadDeadline(time.Time{}) // it has just worked
		}
		return 0, ctx.Err()
	}
}
