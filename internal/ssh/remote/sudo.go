package remote

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/mask"
)

// An elevation is how a wrapper becomes root.
type elevation int

const (
	asUser       elevation = 0
	byPassword   elevation = 1 << iota // sudo may ask
	unasked                            // there is no password to give
	withTerminal                       // sudo has requiretty
)

// sudo's prompt is the try's tag and this. It is plain text, unlike a mark,
// because sudo-rs takes nothing else.
const promptSuffix = "-asks:"

var errNeedsTerminal = errors.New("sudo wants a terminal")

// sudoLine returns the shell command that runs the wrapper again as root.
func (e elevation) sudoLine() string {
	options := "-n"
	if e&byPassword != 0 {
		// -k, because a cached password would make the outcome depend on other sessions.
		options = `-k -S -p "$_hl_tag"` + promptSuffix
	}
	sudo := `exec sudo ` + options + ` -- sh -c '_hl=$4;eval "$_hl"' sh root "$HOME" "$_hl_locale" "$_hl"`
	if e&withTerminal == 0 {
		return sudo
	}
	// script supplies the terminal, and the real streams go round it.
	return `export _hl _hl_tag _hl_locale;exec 3<&0 4>&1 5>&2;` +
		`SHELL=/bin/sh exec script -qec ` + Quote(sudo+` <&3 >&4 2>&5`) + ` /dev/null </dev/null >/dev/null`
}

// startAsRoot lets one command at a time meet sudo until one has got through, so
// that a wrong password is tried once however many calls are waiting.
func (r *Runner) startAsRoot(ctx context.Context, command Command) (*Process, error) {
	if !r.sudoWorks.Load() {
		select {
		case r.sudoTurn <- struct{}{}:
		case <-ctx.Done():
			return nil, fault.From(ctx.Err())
		case <-time.After(sudoLimit):
			return nil, fault.Failed.Errorf("sudo has let no earlier call through for %s, so nothing was sent", sudoLimit).
				Next("Check what sudo waits for on the server")
		}
		if r.sudoWorks.Load() {
			<-r.sudoTurn
		} else {
			defer func() { <-r.sudoTurn }()
		}
	}
	if r.sudoWrong.Load() {
		return nil, errWrongPassword()
	}
	password := r.config.SudoPassword()
	how := byPassword
	if password.Reveal() == "" {
		how = unasked
	} else if strings.ContainsAny(password.Reveal(), "\r\n") {
		return nil, fault.SudoPasswordWrong.Errorf("the sudo password has a line break in it").Next("Give it as one line")
	}
	if !r.sudoNeedsTerminal.Load() {
		process, err := r.startWrapped(ctx, command, how)
		if !errors.Is(err, errNeedsTerminal) {
			return process, err
		}
		r.sudoNeedsTerminal.Store(true)
	}
	return r.startWrapped(ctx, command, how|withTerminal)
}

// answerSudo sends the password at sudo's first prompt. A second one means that
// it was wrong, and closing the input ends sudo.
func (p *Process) answerSudo() error {
	if p.script.elevation&byPassword == 0 {
		return nil
	}
	if p.prompts++; p.prompts > 1 {
		p.runner.sudoWrong.Store(true)
		return errWrongPassword()
	}
	if p.stopped.Load() {
		return errUnstarted
	}
	go func() { _, _ = io.WriteString(p.channel, p.runner.config.SudoPassword().Reveal()+"\n") }()
	return nil
}

// sudoRefusal explains a wrapper that sudo did not start. It returns nil if
// there is no sign that sudo was reached.
func (p *Process) sudoRefusal() error {
	said := mask.New(p.runner.config.SudoPassword()).String(p.answer().said)
	says := func(phrases ...string) bool {
		for _, phrase := range phrases {
			if strings.Contains(said, phrase) {
				return true
			}
		}
		return false
	}
	onTerminal := p.script.elevation&withTerminal != 0
	switch {
	case says("must have a tty") && !onTerminal:
		return errNeedsTerminal
	case says("password is required", "authentication is required") && p.prompts == 0:
		return errNoPassword()
	case says("incorrect password", "incorrect authentication"):
		p.runner.sudoWrong.Store(true)
		return errWrongPassword()
	case says("not allowed to execute"): // sudo goes on to quote the whole wrapper
		return fault.SudoNotAllowed.Errorf("this account may run only some commands with sudo, and a shell is not among them").
			Next("Call without the sudo option, and write sudo -n before the command itself")
	case says("sudo", "not allowed") || p.prompts > 0:
		return fault.SudoNotAllowed.Errorf("sudo did not run the command: %s", lastLines(said)).
			Next("Call without sudo, or use an account that may run any command with it")
	case onTerminal:
		return fault.SudoNotAllowed.Errorf("sudo demands a terminal here, and the server has no script from util-linux to give it one").
			Next("Install it, or take requiretty out of sudoers")
	}
	return nil
}

func errWrongPassword() error {
	return fault.SudoPasswordWrong.Errorf("sudo refused the password, which is not tried again").
		Next("Start a new run with the right sudo password")
}
