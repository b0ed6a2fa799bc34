package targethost

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/terminal"
)

// A Terminal is what a [Shell] runs on, an xterm, and what it opens on.
type Terminal struct {
	// Output gets the terminal's bytes as they are, escapes included, from one
	// goroutine. It must not block for good. If a write fails the shell is
	// closed. Nil discards.
	Output io.Writer

	// Command, if set, runs in place of the prompt, and the shell ends with it.
	Command string

	// Sudo makes it root's shell, and User another account's. Sudo's question is
	// answered with the sign-in's password.
	Sudo bool
	User string

	// Columns and Rows are its size. Zero means 80 and 24.
	Columns, Rows uint16
}

// A Shell is an interactive shell on the server. It is safe for concurrent use.
type Shell struct{ shell *terminal.Shell }

// Shell opens bash, or else sh, in the workdir, whatever the account's login
// shell is. It has the environment of ssh -t, but keeps no history file and has
// pagers turned off. With [ShellRaw] it is the account's own shell, as ssh opens it.
//
// The shell outlives ctx. It ends when it exits, is closed, or the link is.
func (l *Link) Shell(ctx context.Context, t Terminal) (*Shell, error) {
	if l.config.Shell == ShellSFTP {
		return nil, fault.Unsupported.Errorf("this account is for files alone, and has no shell").
			Next("Use the file tools")
	}
	if t.Output == nil {
		t.Output = io.Discard
	}
	shell, err := terminal.Open(ctx, terminal.Config{
		Pool: l.pool, Commands: l.commands, Account: l.dialer.address.User,
		InWorkdir: l.config.Workdir != "", Raw: l.config.Shell == ShellRaw,
		Command: t.Command, Sudo: t.Sudo, User: t.User, Output: t.Output,
		Columns: uint32(cmp.Or(t.Columns, 80)), Rows: uint32(cmp.Or(t.Rows, 24)),
	})
	if err != nil {
		return nil, err
	}
	forget := l.onClose(func() { _ = shell.Close() })
	go func() {
		_, _ = shell.Wait()
		forget()
	}()
	return &Shell{shell}, nil
}

// Type sends text to the terminal as it is; Enter is "\r". If ctx ends or a
// minute passes while a program reads nothing, the rest is still sent when it does.
// A line that the terminal would cut short is refused with [ErrTooLarge].
func (s *Shell) Type(ctx context.Context, text string) error { return s.shell.Type(ctx, text) }

// TypeSudoPassword types the sign-in's sudo password and Enter.
//
// It first checks that the terminal shows sudo's prompt and, on the server, that
// a sudo running as root is in the foreground and has not started its command.
// If that is not so, or the server has no Linux /proc to show it, nothing is
// typed and the error is [ErrSudoNotAsking]. Once sudo has refused the password,
// it is [ErrSudoPasswordWrong].
func (s *Shell) TypeSudoPassword(ctx context.Context) error { return s.shell.TypeSudoPassword(ctx) }

// AtPrompt reports whether the shell waits at its prompt, with all output so far
// written. It costs no round trip. It is false at the prompt of a raw shell, and of
// one that was started from this one by sudo or ssh.
func (s *Shell) AtPrompt() bool { return s.shell.AtPrompt() }

// LastStatus returns the last command's exit status, while the output ends in the prompt.
func (s *Shell) LastStatus() (status int, ok bool) { return s.shell.LastStatus() }

// Wait returns the exit status once the shell has ended and its output is all
// written; after Close that is 129, as for a hang-up. The error is
// [ErrLinkLost], or that of Output.
func (s *Shell) Wait() (status int, err error) { return s.shell.Wait() }

// Close ends the shell and all that it started, in the background and under
// sudo too; only a daemon that has detached itself lives on. The same happens
// when the shell exits. The error says if that could not be made sure. Close may
// be called more than once. After a lost link it reconnects to do so, if it can.
func (s *Shell) Close() error { return s.shell.Close() }

// Format prints nothing of the terminal, which may have shown a secret.
func (s *Shell) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "shell") }
