package remote

import (
	"context"
	"fmt"
	"strings"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/pool"
	"github.com/hostlink-sdk/hostlink/mask"
)

// The statuses with which a [Runner.TerminalLine] ends if it cannot enter the workdir.
const (
	StatusNoWorkdir     = 91
	StatusClosedWorkdir = 92
)

// maxReport bounds what a script of ours may print: enough for a table of
// 50,000 processes.
const maxReport = 16 << 20

// TerminalLine returns an exec line that runs script in the workdir, in place
// of the login shell.
func (r *Runner) TerminalLine(script string) string {
	if r.config.Workdir != "" {
		script = fmt.Sprintf("cd %s||{ [ -d %[1]s ]&&exit %d;exit %d;}\n%s",
			pathWord(r.config.Workdir, `"$HOME"`), StatusClosedWorkdir, StatusNoWorkdir, script)
	}
	// This looks the parent up in /proc, which dates it for stepCheckGroups.
	return Portable("[ -e /proc/$PPID ]\n" + script)
}

// BeforeTerminal signs in again if the account's groups have changed.
func (r *Runner) BeforeTerminal(ctx context.Context) error {
	if !r.Proven() || !r.pool.OpenSSH() && !r.pool.Dropbear() {
		return nil
	}
	return r.doNothing(ctx)
}

// TerminalStarted notes that a [Runner.TerminalLine] has run on channel.
func (r *Runner) TerminalStarted(channel *pool.Channel) {
	r.openSSH.Store(channel.OpenSSH())
	r.proven.Store(true)
}

// The watchdog of a terminal's session, whose leader is $2. It gives whoever
// closed the shell time to end it first, which can be done under sudo too.
const stepWatchTerminal = `
	trap '' HUP INT QUIT TSTP
	_hl_id=$2
	while true </dev/tty || { _hl_stat /proc/$_hl_id/stat && set -- $_hl_stat && [ $2 != Z ]; }; do
		sleep 1 || [ $? -gt 128 ] || exit
	done
	sleep 2
	_hl_end`

// WatchTerminal returns a line for the leader of a terminal's session. It leaves
// a watchdog behind, which ends the session's processes once the leader is gone.
func WatchTerminal() string {
	script := oneLine(declareFind, declareEnd, stepWatchTerminal)
	return "(true </dev/tty && { printf %s " + Quote(script) + " | sh -s hostlink-watchdog $$ & }) >/dev/null 2>&1"
}

// Report runs a script of ours about another command, ahead of those that wait
// for a channel, and returns what it prints.
func (r *Runner) Report(ctx context.Context, script string) (string, error) {
	ctx, cancel := withStopLimit(ctx)
	defer cancel()
	var output report
	if _, err := r.control(ctx, Command{Line: script, Stdout: &output}); err != nil {
		return "", err
	}
	return output.text.String(), nil
}

type report struct{ text strings.Builder }

func (r *report) Write(p []byte) (int, error) {
	if r.text.Len()+len(p) > maxReport {
		return 0, fault.TooLarge.Errorf("the server's answer is larger than %d MiB", maxReport>>20).
			Next("Check its number of processes")
	}
	return r.text.Write(p)
}

// TrySudo shows whether a command can run as user, or as root if that is empty.
func (r *Runner) TrySudo(ctx context.Context, user string) error {
	process, err := r.Start(ctx, Command{Line: ":", Kind: OwnScript, Purpose: "open a shell", Sudo: true, User: user})
	if err == nil {
		_, err = process.Wait()
	}
	return err
}

// TerminalPassword returns the password to type at a sudo on a terminal.
func (r *Runner) TerminalPassword() (mask.Secret, error) {
	password := r.config.SudoPassword()
	switch {
	case r.sudoWrong.Load():
		return mask.Secret{}, errWrongPassword()
	case password.Reveal() == "":
		return mask.Secret{}, errNoPassword()
	case strings.ContainsFunc(password.Reveal(), func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }):
		return mask.Secret{}, fault.SudoPasswordWrong.
			Errorf("the sudo password holds a control character, which a terminal would act on").
			Next("Give it as one line of text")
	}
	return password, nil
}

// PasswordRefused records that a sudo on a terminal called the password wrong.
func (r *Runner) PasswordRefused() { r.sudoWrong.Store(true) }

// PasswordChanged lets sudo be offered a password again.
func (r *Runner) PasswordChanged() { r.sudoWrong.Store(false) }

func errNoPassword() error {
	return fault.SudoPasswordNeeded.Errorf("sudo asks for a password, and the sign-in has none").
		Next("Start the run with a sudo password").Suggest(hostlink.SetSudoPassword, "")
}
