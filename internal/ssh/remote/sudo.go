package remote

import (
	"bufio"
	"context"
	"errors"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/mask"
)

var quotedShell = regexp.MustCompile(`sh -c printf .*"\$_hl" \w+ ?`)

// A sudoForm is what sudo is asked to run. Sudoers may refuse one and allow the next.
type sudoForm int

const (
	formShell      sudoForm = iota // sh, with the line in a variable that sudo logs
	formProgram                    // the line itself, if that is one program and its arguments
	formNamedShell                 // sh, with the line as an argument, for the log
)

// A sudoRoute is a way through sudo.
type sudoRoute struct {
	form     sudoForm
	terminal bool // sudoers has requiretty
}

// A sudoTry is one try at a route. Its methods take nil for a command without sudo.
type sudoTry struct {
	sudoRoute
	mayAsk    bool // there is a password to give
	timestamp bool // sudo may use and leave one
	eager     bool // sudo is expected not to ask, so all is sent at once
}

func (t *sudoTry) startsShell() bool { return t != nil && t.form != formProgram }
func (t *sudoTry) asksLate() bool    { return t != nil && t.form == formProgram && t.mayAsk }
func (t *sudoTry) keepsParent() bool { return t.startsShell() && t.timestamp }

// usesTimestamp reports whether sudo asks, and remembers the answer for one parent
// process alone. Any other timestamp would give root to every call.
func (r *Runner) usesTimestamp() bool {
	private := r.timestampIsPrivate.Load()
	return private != nil && *private
}

func (r *Runner) noteTimestamp(private bool) { r.timestampIsPrivate.Store(&private) }

// startElevated lets one command at a time meet sudo until one has got through, so
// that a wrong password is tried once however many calls are waiting.
func (r *Runner) startElevated(ctx context.Context, command Command) (*Process, error) {
	if !r.sudoWorks.Load() {
		select {
		case r.sudoTurn <- struct{}{}:
		case <-ctx.Done():
			return nil, fault.From(ctx.Err())
		case <-time.After(sudoLimit):
			return nil, fault.Failed.
				Errorf("sudo has let no earlier call through for %s, so nothing was sent", sudoLimit).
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
	if strings.ContainsAny(r.config.SudoPassword().Reveal(), "\r\n") {
		return nil, fault.SudoPasswordWrong.Errorf("the sudo password has a line break in it").
			Next("Give it as one line")
	}
	if p, err := r.startEagerly(ctx, command); !errors.Is(err, errUnstarted) {
		return p, err
	}
	return r.findRoute(ctx, command)
}

// startEagerly takes one round trip, where sudo should have no need to ask.
func (r *Runner) startEagerly(ctx context.Context, command Command) (p *Process, err error) {
	route := r.sudoRoute.Load()
	if route == nil || route.form == formProgram || route.terminal {
		return nil, errUnstarted
	}
	try, err := &sudoTry{sudoRoute: *route, eager: true}, errUnstarted
	if !r.sudoAsks.Load() {
		p, err = r.try(ctx, command, try)
	} else if !command.Apart {
		if parent := r.waiting.takeParent(ctx, command); parent != nil {
			try.timestamp = true
			p, err = r.tryOn(ctx, parent, true, command, try)
		}
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// findRoute tries each route until sudo allows one. A refused one has run nothing.
func (r *Runner) findRoute(ctx context.Context, command Command) (*Process, error) {
	mayAsk := r.config.SudoPassword().Reveal() != ""
	forms, terminal := r.sudoForms(command)
	var first *Process
	for len(forms) > 0 {
		route := sudoRoute{forms[0], terminal}
		timestamp := r.usesTimestamp() && route.form != formProgram && !terminal && r.openSSH.Load() && !command.Apart
		p, err := r.try(ctx, command, &sudoTry{sudoRoute: route, mayAsk: mayAsk, timestamp: timestamp})
		if err == nil {
			r.sudoRoute.Store(&route)
			return p, nil
		}
		if !errors.Is(err, errUnstarted) {
			return nil, err
		}
		if err := p.finalRefusal(); err != nil {
			return nil, err
		}
		heard := p.marks.has(markPrompt) || p.marks.has(markListed) || route.form == formProgram
		if first == nil || heard && !first.marks.has(markPrompt) && !first.marks.has(markListed) {
			first = p
		}
		switch {
		case heard && !mayAsk && p.marks.has(markShellAllowed) && route.form == formShell:
			forms = []sudoForm{formNamedShell} // the program would be refused for the same password
		case heard:
			forms = forms[1:]
		case !terminal: // sudo looks for its terminal before all else
			terminal = true
		case mayAsk && route.form == formShell: // before 1.8.21, sudo cannot be asked to keep one variable
			forms, terminal = forms[1:], false
		default:
			forms = nil
		}
	}
	return nil, first.sudoRefusal()
}

// sudoForms returns the forms to try, with the last that worked in front.
func (r *Runner) sudoForms(command Command) (forms []sudoForm, terminal bool) {
	var last sudoRoute
	if route := r.sudoRoute.Load(); route != nil {
		last = *route
	}
	_, isProgram := command.program()
	for _, form := range []sudoForm{formShell, formProgram, formNamedShell} {
		switch {
		case form == formProgram && (!isProgram || len(command.Env) > 0): // sudo would log the values
		case form == last.form:
			forms = append([]sudoForm{form}, forms...)
		default:
			forms = append(forms, form)
		}
	}
	return forms, last.terminal
}

// answerSudo sends the password at sudo's first prompt. A second one means that
// it was wrong, and closing the input ends sudo.
func (p *Process) answerSudo() error {
	if p.sudo == nil || !p.sudo.mayAsk {
		return nil
	}
	if p.prompts++; p.prompts > 1 {
		p.runner.sudoWrong.Store(true)
		return errWrongPassword()
	}
	if p.stopped.Load() {
		return errUnstarted
	}
	p.runner.sudoAsks.Store(true)
	go func() { _, _ = io.WriteString(p.channel, p.runner.config.SudoPassword().Reveal()+"\n") }()
	return nil
}

// admitted gives the shell that sudo has started its work. Sent any sooner, that
// could be taken for further tries at the password.
func (p *Process) admitted() error {
	if !p.sudo.startsShell() || p.sudo.eager {
		return nil
	}
	if p.stopped.Load() {
		return errUnstarted
	}
	r := p.runner
	inspect := p.prompts > 0 && r.timestampIsPrivate.Load() == nil && p.command.User == "" && !p.sudo.terminal &&
		r.openSSH.Load()
	go func() {
		w := bufio.NewWriterSize(p.channel, 64<<10)
		p.writeElevated(w, inspect)
		p.flushInput(w, !p.sudo.keepsParent())
	}()
	return nil
}

// finalRefusal returns the reason for a refusal that no other route gets round, or nil.
func (p *Process) finalRefusal() error {
	said := p.sudoSaid()
	switch {
	case !closed(p.shell.ready), p.sudo.startsShell() && p.silent():
		return p.noShell()
	case p.marks.has(markNoUser):
		return fault.NotFound.Errorf("the server has no account named %s", p.command.User).
			Next("Check the name in /etc/passwd")
	case p.marks.has(markNoSudo):
		return fault.SudoNotAllowed.Errorf("the server has neither sudo nor doas").
			Next("Call without sudo and user, or sign in as the account that the line needs")
	case p.marks.has(markDoas):
		return fault.SudoNotAllowed.
			Errorf("the server has doas in place of sudo, and it did not run the command: %s", lastLines(said)).
			Next("doas takes a password only from a terminal, so give the account a nopass rule in /etc/doas.conf")
	case p.marks.has(markAdmitted):
		return fault.Failed.Errorf("the shell that sudo started ended before the command did: %s", lastLines(said)).
			Next("Check that the server's sh, setsid and cat work for that account")
	// Where sudoers allows one try, only its words tell a wrong password from a
	// refusal. They can do no more here than keep the password from going out again.
	case p.prompts > 0 &&
		(strings.Contains(said, "incorrect password") || strings.Contains(said, "incorrect authentication")):
		p.runner.sudoWrong.Store(true)
		return errWrongPassword()
	}
	return nil
}

// sudoRefusal explains that no route was allowed, by the first that sudo answered.
func (p *Process) sudoRefusal() error {
	if !p.sudo.mayAsk && (!p.marks.has(markListed) || p.marks.has(markShellAllowed)) && p.sudo.form != formProgram {
		return errNoPassword()
	}
	return fault.SudoNotAllowed.Errorf("sudo did not run the command: %s", lastLines(p.sudoSaid())).
		Next("If sudoers allows only some commands, give one of them alone, with no env, pipe or redirection. Otherwise call without sudo")
}

func (p *Process) sudoSaid() string {
	config := p.runner.config
	said := quotedShell.ReplaceAllString(p.said(), "sh") // a refusal repeats what it was asked to run
	return mask.NewForSignIn([]string{config.Account}, config.SudoPassword()).String(said)
}

func errWrongPassword() error {
	return fault.SudoPasswordWrong.Errorf("sudo refused the password, which is not tried again").
		Next("Start a new run with the right sudo password").Suggest(hostlink.SetSudoPassword, "")
}
