package tools

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/shellview"
)

const (
	defaultShellWait = 10 * time.Second
	maxTyped         = 1 << 20
	maxKeys          = 1000
)

func shellTools() []Tool {
	return []Tool{
		New(Spec[openArgs]{
			Name: "host_shell_open", Effect: Writes, Request: openArgs.request,
			Description: "Open a terminal, for programs that talk back: installers, menus, editors, a REPL. " +
				"Prefer host_run otherwise.",
		}, openShell),
		New(Spec[sendArgs]{
			Name: "host_shell_send", Effect: Types, Check: checkSend,
			Description: "Type text, then press keys. Returns the new output, and a full-screen program's screen: " +
				"«highlighted», ‸ at the cursor.",
			HostOf:  func(c *Call, args sendArgs) string { return c.set.shells.owner(args.Shell) },
			Request: sendArgs.request,
		}, sendToShell),
		New(Spec[shellReadArgs]{
			Name: "host_shell_read", Effect: Reads, Check: checkShellRead,
			Description: "Wait for more of a shell's output.",
			HostOf:      func(c *Call, args shellReadArgs) string { return c.set.shells.owner(args.Shell) },
			Request:     func(args shellReadArgs) Request { return Request{Detail: args.Shell, OwnWait: true} },
		}, readShell),
		New(Spec[shellArgs]{
			Name: "host_shell_close", Effect: Writes, Check: checkShell,
			Description: "Close a shell and end all that it started.",
			HostOf:      func(c *Call, args shellArgs) string { return c.set.shells.owner(args.Shell) },
			Request:     func(args shellArgs) Request { return Request{Detail: args.Shell} },
		}, closeShell),
	}
}

type openArgs struct {
	Command string `json:"command,omitempty" jsonschema:"run this, not a prompt"`
	Sudo    bool   `json:"sudo,omitempty"`
	User    string `json:"user,omitempty" tool:"short"`
}

func (a openArgs) request() Request {
	asked := Request{Command: a.Command, Sudo: a.Sudo || a.User != ""}
	if a.User != "" {
		asked.Detail = "as " + a.User
	}
	if a.Command != "" {
		asked.Commands = []approval.Command{{Line: a.Command, Stdin: true, Sudo: asked.Sudo}}
	}
	return asked
}

type shellArgs struct {
	Shell string `json:"shell" tool:"short"`
}

type shellReadArgs struct {
	shellArgs
	WaitFor string  `json:"wait_for,omitempty" jsonschema:"regular expression; wait for it through quiet spells"`
	Wait    float64 `json:"wait_seconds,omitempty" jsonschema:"default 10"`
	Screen  bool    `json:"screen,omitempty"`
}

type sendArgs struct {
	shellReadArgs
	Text string   `json:"text,omitempty" tool:"base64"`
	Keys []string `json:"keys,omitempty" tool:"short" jsonschema:"enter tab escape backspace space up down left right home end page-up page-down delete f1..f12 ctrl-X alt-X, or one character; sudo-password answers sudo"`
}

func (a sendArgs) request() Request {
	asked := Request{Command: a.Text, Detail: a.Shell, Sudo: slices.Contains(a.Keys, sudoPasswordKey), OwnWait: true}
	if len(a.Keys) > 0 && len(a.Keys) <= maxKeys {
		asked.Detail += ", keys " + strings.Join(a.Keys, " ")
	}
	return asked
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
		return ErrTooLarge.Errorf("one call types at most %d MiB and %d keys", maxTyped>>20, maxKeys).
			Next("Put long text in a file with host_write")
	}
	for _, key := range args.Keys {
		if keystroke(key, false) == "" && key != sudoPasswordKey {
			return ErrBadArguments.Errorf("there is no key named %s", key).
				Next("Use %s; or %s", keyNames, sudoPasswordKey)
		}
	}
	return checkShellRead(c, args.shellReadArgs)
}

func openShell(ctx context.Context, c *Call, args openArgs) (shellResult, error) {
	s, err := c.set.shells.open(ctx, c, args)
	if err != nil {
		return shellResult{}, err
	}
	c.entry.Detail = strings.TrimSpace(s.id + " " + c.entry.Detail)
	result, err := s.await(ctx, c, shellview.Until{Typed: args.Command, Limit: defaultShellWait}, false)
	if err != nil { // nobody will learn its id
		_ = c.set.shells.close(s)
	}
	result.Shell, result.LastStatus = masked(s.id), nil
	return result, err
}

func sendToShell(ctx context.Context, c *Call, args sendArgs) (shellResult, error) {
	return withShell(ctx, c, args.shellReadArgs, func(s *shell, until shellview.Until) (shellResult, error) {
		var err error
		if until.Typed, err = s.send(ctx, c, args.Text, args.Keys, until.Limit); err != nil && !s.hasEnded() {
			return shellResult{}, err
		}
		return s.await(ctx, c, until, args.Screen)
	})
}

func readShell(ctx context.Context, c *Call, args shellReadArgs) (shellResult, error) {
	return withShell(ctx, c, args, func(s *shell, until shellview.Until) (shellResult, error) {
		// With nothing to wait for, a prompt that the agent has seen is an answer too.
		until.OldPrompt = args.WaitFor == "" && args.Wait == 0
		return s.await(ctx, c, until, args.Screen)
	})
}

// withShell gives use the shell, for one call at a time.
func withShell(
	ctx context.Context, c *Call, args shellReadArgs, use func(*shell, shellview.Until) (shellResult, error),
) (shellResult, error) {
	s, err := c.set.shells.find(c.host.ID, args.Shell)
	if err != nil {
		return shellResult{}, err
	}
	until, _ := args.until() // checked before
	if deadline, limited := c.Deadline(); limited && args.Wait == 0 {
		until.Limit = min(until.Limit, max(time.Until(deadline), time.Second)) // an approval may have taken most of it
	}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
		return use(s, until)
	case <-ctx.Done():
		return shellResult{}, ctx.Err()
	case <-time.After(until.Limit):
		return shellResult{}, ErrFailed.Errorf("another call is still waiting on this shell, so nothing was typed").
			Next("Let it return, or cancel it")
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
	return s.take(c, false), nil
}
