package broker

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/mask"
)

// A Notifier brings a code to a person, by a way that the holder of their token
// cannot read.
type Notifier interface {
	Notify(ctx context.Context, notice Notice) error
}

// A Notice is a one-use code and what it is for.
type Notice struct {
	Project string
	Person  string
	Action  string // in words that are safe to show
	Code    mask.Secret
}

func (n Notice) text() string {
	return fmt.Sprintf("Code %s lets %q of the project %q, once and within five minutes, %s\n", n.Code.Reveal(),
		n.Person, n.Project, n.Action)
}

// A TerminalNotifier prints each notice as one line. Its writer must be a terminal
// that only people see, and not a log.
type TerminalNotifier struct{ Terminal io.Writer }

// Notify prints the notice.
func (t TerminalNotifier) Notify(_ context.Context, notice Notice) error {
	_, err := io.WriteString(t.Terminal, notice.text())
	return err
}

// A CommandNotifier is the path of a program that is run for each notice. It gets
// the notice as one line on standard input, and whom it is for in HOSTLINK_PERSON
// and HOSTLINK_PROJECT. Its output is dropped, as it might repeat the code.
type CommandNotifier string

// Notify runs the program, and fails unless it exits with status 0.
func (c CommandNotifier) Notify(ctx context.Context, notice Notice) error {
	cmd := exec.CommandContext(ctx, string(c))
	cmd.Env = append(os.Environ(), "HOSTLINK_PERSON="+notice.Person, "HOSTLINK_PROJECT="+notice.Project)
	cmd.Stdin = strings.NewReader(notice.text())
	cmd.WaitDelay = time.Second
	return cmd.Run()
}
