package tools

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/shellview"
)

const (
	defaultShellWait = 10 * time.Second
	maxTyped         = 1 << 20
	maxKeys          = 1000
	sudoPasswordKey  = "sudo-password"
)

func shellTools() []Tool {
	return []Tool{
		New(Spec[struct{}]{
			Name: "host_shell_open", Effect: Writes,
			Description: "Open a bash terminal, for programs that talk back: installers, a REPL. Prefer host_run otherwise. Output is text, not a screen.",
		}, openShell),
		New(Spec[sendArgs]{
			Name: "host_shell_send", Effect: Types, Check: checkSend,
			Description: "Type text, then press keys, and return the new output. reason says why it returned: matched, prompt, quiet, timeout or exited.",
			HostOf:      func(c *Call, args sendArgs) string { return c.set.shells.owner(args.Shell) },
			Request:     sendArgs.request,
		}, sendToShell),
		New(Spec[shellReadArgs]{
			Name: "host_shell_read", Effect: Reads, Check: checkShellRead,
			Description: "Wait for more of a shell's output.",
			HostOf:      func(c *Call, args shellReadArgs) string { return c.set.shells.owner(args.Shell) },
			Request:     func(args shellReadArgs) Request { return Request{Detail: args.Shell} },
		}, readShell),
		New(Spec[shellArgs]{
			Name: "host_shell_close", Effect: Writes, Check: checkShell,
			Description: "Close a shell and end all that it started.",
			HostOf:      func(c *Call, args shellArgs) string { return c.set.shells.owner(args.Shell) },
			Request:     func(args shellArgs) Request { return Request{Detail: args.Shell} },
		}, closeShell),
	}
}

type shellArgs struct {
	Shell string `json:"shell" tool:"short"`
}

type shellReadArgs struct {
	shellArgs
	WaitFor string  `json:"wait_for,omitempty" jsonschema:"regular expression; wait for it through quiet spells"`
	Wait    float64 `json:"wait_seconds,omitempty" jsonschema:"default 10"`
}

type sendArgs struct {
	shellReadArgs
	Text string   `json:"text,omitempty" tool:"base64"`
	Keys []string `json:"keys,omitempty" tool:"short" jsonschema:"enter tab escape backspace up down left right ctrl-a..ctrl-z; sudo-password answers sudo's prompt"`
}

func (a sendArgs) request() Request {
	asked := Request{Command: a.Text, Detail: a.Shell, Sudo: slices.Contains(a.Keys, sudoPasswordKey)}
	if len(a.Keys) > 0 && len(a.Keys) <= maxKeys {
		asked.Detail += ", keys " + strings.Join(a.Keys, " ")
	}
	return asked
}

type shellResult struct {
	Shell      masked `json:"shell,omitempty"`
	Output     masked `json:"output"`
	Reason     masked `json:"reason,omitempty"`
	Dropped    int64  `json:"dropped_bytes,omitempty"`
	Exited     bool   `json:"exited,omitempty"`
	ExitStatus *int   `json:"exit_status,omitempty"`
}

// keystroke returns what a named key sends.
func keystroke(name string) (string, bool) {
	if letter, ok := strings.CutPrefix(name, "ctrl-"); ok && len(letter) == 1 && 'a' <= letter[0] && letter[0] <= 'z' {
		return string(rune(letter[0] - 'a' + 1)), true
	}
	bytes, ok := map[string]string{
		"enter": "\r", "tab": "\t", "escape": "\x1b", "backspace": "\x7f",
		"up": "\x1b[A", "down": "\x1b[B", "right": "\x1b[C", "left": "\x1b[D",
	}[name]
	return bytes, ok
}

// until returns what the call waits for.
func (a shellReadArgs) until() (shellview.Until, error) {
	until := shellview.Until{Limit: cmp.Or(seconds(a.Wait), defaultShellWait)}
	var err error
	if a.WaitFor != "" {
		until.Pattern, err = compilePattern(a.WaitFor)
	}
	return until, cmp.Or(err, checkSeconds("wait_seconds", a.Wait))
}

func checkShell(c *Call, args shellArgs) error {
	_, err := c.set.shells.find(c.host.ID, args.Shell)
	return err
}

func checkShellRead(c *Call, args shellReadArgs) error {
	if _, err := args.until(); err != nil {
		return err
	}
	return checkShell(c, args.shellArgs)
}

func checkSend(c *Call, args sendArgs) error {
	switch {
	case args.Text == "" && len(args.Keys) == 0:
		return ErrBadArguments.Errorf("there is nothing to type").Next("Give text or keys, or use host_shell_read")
	case len(args.Text) > maxTyped || len(args.Keys) > maxKeys:
		return ErrTooLarge.Errorf("one call types at most %d MiB and %d keys", maxTyped>>20, maxKeys).Next("Put long text in a file with host_write")
	}
	for _, key := range args.Keys {
		if _, ok := keystroke(key); !ok && key != sudoPasswordKey {
			return ErrBadArguments.Errorf("there is no key named %s", key).
				Next("Use enter, tab, escape, backspace, up, down, left, right, ctrl-a to ctrl-z or sudo-password, and text for all else")
		}
	}
	if placeholder, found := c.masker.Placeholder([]byte(args.Text)); found {
		return fault.MaskedContent.Errorf("the text holds %s, which would be typed as it stands and not as the secret", placeholder).
			Next("Answer sudo with the sudo-password key, and change a file with host_edit")
	}
	return checkShellRead(c, args.shellReadArgs)
}

func openShell(ctx context.Context, c *Call, _ struct{}) (shellResult, error) {
	s, err := c.set.shells.open(ctx, c)
	if err != nil {
		return shellResult{}, err
	}
	c.entry.Detail = s.id
	result, err := s.await(ctx, c, shellview.Until{Limit: defaultShellWait})
	if err != nil { // nobody will learn its id
		_ = c.set.shells.close(s)
	}
	result.Shell = masked(s.id)
	return result, err
}

func sendToShell(ctx context.Context, c *Call, args sendArgs) (shellResult, error) {
	return withShell(ctx, c, args.shellReadArgs, func(s *shell, until shellview.Until) (shellResult, error) {
		var err error
		if until.Typed, err = s.send(ctx, c, args.Text, args.Keys, until.Limit); err != nil && !s.hasEnded() {
			return shellResult{}, err
		}
		return s.await(ctx, c, until)
	})
}

func readShell(ctx context.Context, c *Call, args shellReadArgs) (shellResult, error) {
	return withShell(ctx, c, args, func(s *shell, until shellview.Until) (shellResult, error) {
		// With nothing to wait for, a prompt that the agent has seen is an answer too.
		until.OldPrompt = args.WaitFor == "" && args.Wait == 0
		return s.await(ctx, c, until)
	})
}

// withShell gives use the shell, for one call at a time.
func withShell(ctx context.Context, c *Call, args shellReadArgs, use func(*shell, shellview.Until) (shellResult, error)) (shellResult, error) {
	s, err := c.set.shells.find(c.host.ID, args.Shell)
	if err != nil {
		return shellResult{}, err
	}
	until, _ := args.until() // checked before
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
		return use(s, until)
	case <-ctx.Done():
		return shellResult{}, ctx.Err()
	case <-time.After(until.Limit):
		return shellResult{}, ErrFailed.Errorf("another call is still waiting on this shell, so nothing was typed").Next("Let it return, or cancel it")
	}
}

func closeShell(_ context.Context, c *Call, args shellArgs) (shellResult, error) {
	s, err := c.set.shells.find(c.host.ID, args.Shell)
	if err == nil {
		err = c.set.shells.close(s)
	}
	if err != nil {
		return shellResult{}, err
	}
	return s.take(c), nil
}
