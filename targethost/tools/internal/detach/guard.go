package detach

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
	"github.com/hostlink-sdk/hostlink/targethost"
)

const (
	// startLimit is longer than a link takes to start a command or give it up.
	startLimit = 5 * time.Minute
	// revertLimit is the least time that a revert has for its own work.
	revertLimit = time.Hour
)

// The reasons for which a sign-in that works does not disarm a guard.
var (
	ErrTooEarly = errors.New("the command has only just ended")
	ErrTooLate  = errors.New("the revert has been run")
)

// A Guard is a job that takes a command back. It runs its line once, by itself, some time
// after that command has ended, unless it is disarmed first.
type Guard struct {
	id     ID
	folder string
}

// A Revert says what a [Guard] is to do, and when.
type Revert struct {
	Line, Dir string
	Env       map[string]string
	// Timeout is when the guard kills the command, and Delay how long after its end the line runs.
	Timeout, Delay time.Duration
}

// Arm starts a guard as the job id. If no command starts under it, it ends and runs nothing.
func Arm(ctx context.Context, on targethost.Machine, id ID, revert Revert) (Guard, error) {
	if err := (remote.Command{Line: revert.Line, Env: revert.Env}).Check(); err != nil {
		return Guard{}, err
	}
	script := numbers{
		"to_start": seconds(startLimit), "to_run": seconds(revert.Timeout), "to_confirm": seconds(revert.Delay),
		"not_found": statusNotFound,
	}.assign() + "exports=" + remote.Quote(exportsOf(revert.Env)) + "\n" + commonScript + guardedScript + guardScript
	assignLine := "revert=" + remote.Quote(revert.Line)
	guard := id.command(assignLine, script)
	guard.Dir = revert.Dir
	// A line with a syntax error would fail just when it is needed.
	parse := assignLine + `; printf '%s\n' "$revert" | "${BASH:-sh}" -n || exit 1` + "\n"
	folder, err := start(ctx, on, id, guard, startLimit+revert.Timeout+revert.Delay+revertLimit, parse)
	if refused, ok := errors.AsType[refusal](err); ok {
		err = fault.Failed.Errorf("the revert could not be armed, so nothing has run: %s", refused).
			Next("Put that right")
	}
	return Guard{id, folder}, err
}

// Watch returns command with a first step that shows it to the guard. Should that step fail, the
// command's own line does not run.
func (g Guard) Watch(command targethost.Command) targethost.Command {
	step := fmt.Sprintf(`unset HOSTLINK_GUARD
command -p ln -s "${BASHPID:-$(exec /bin/sh -c 'echo $PPID')}" %s ||
  { echo 'The revert is not armed, so the command has not run.' >&2; exit 125; }`, remote.Quote(g.folder+"/command"))
	env := map[string]string{}
	maps.Copy(env, command.Env)
	env["HOSTLINK_GUARD"] = step
	command.Line, command.Env = `eval "$HOSTLINK_GUARD"; `+command.Line, env
	return command
}

// Disarm makes sure that the revert never runs, nor a command that has not started yet. If the
// command still runs, it calls waiting, and returns [ErrTooEarly] at the command's end.
func (g Guard) Disarm(ctx context.Context, on targethost.Machine, waiting func()) error {
	var complaint boundedText
	script := numbers{"not_found": statusNotFound, "too_early": statusTooEarly, "too_late": statusTooLate}.assign()
	disarm := g.id.command("mode=disarm", script+commonScript+guardedScript+disarmScript)
	disarm.Dir, disarm.Stdout, disarm.Stderr = "/", onWrite(waiting), &complaint
	switch status, err := on.Run(ctx, disarm); {
	case err != nil || status == 0:
		return err
	case status == statusTooEarly:
		return ErrTooEarly
	case status == statusTooLate:
		return ErrTooLate
	case status == statusNotFound:
		return fault.Failed.Errorf("the revert's folder %s is gone", g.folder)
	}
	return fault.Failed.Errorf("the revert could not be disarmed: %s", complaint.lines())
}

type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}
