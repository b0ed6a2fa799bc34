// Package detach starts jobs that outlive the link and the run, and lets any later run follow or stop them.
//
// All that there is to know of a job lies in a private folder on the server, which scripts/common.sh
// describes. The package masks nothing.
package detach

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
	"github.com/hostlink-sdk/hostlink/targethost"
)

// The limits of one account on one server.
const (
	maxRunning = 64
	// An ended job is cleared at a later start, once it is maxDays old or maxEnded are newer.
	maxEnded, maxDays = 32, 7
	// A stream is kept in two segments, each of which may pass this size by half.
	segmentSize = 4 << 20
)

// Start runs command as the job id, for at most timeout, and returns once it has started. Of the command,
// it takes Line, Dir, Env and Stdin; the id says as whom it runs.
func Start(ctx context.Context, on targethost.Machine, id ID, command targethost.Command, timeout time.Duration) error {
	if err := (remote.Command{Line: command.Line, Env: command.Env}).Check(); err != nil {
		return err
	}
	_, err := start(ctx, on, id, command, timeout, "")
	if refused, ok := errors.AsType[refusal](err); ok {
		return fault.Failed.Errorf("the job could not be detached, and has not run: %s", refused).
			Next("Put that right, or run it in the background")
	}
	return err
}

// A refusal is what the server said of a job that it did not start.
type refusal string

func (r refusal) Error() string { return string(r) }

// start runs the script check, which may exit, and then starts the job. It returns the job's folder.
func start(
	ctx context.Context, on targethost.Machine, id ID, command targethost.Command, timeout time.Duration, check string,
) (string, error) {
	exports := exportsOf(command.Env)
	input := io.Reader(strings.NewReader(exports))
	if command.Stdin != nil {
		input = io.MultiReader(input, command.Stdin)
	}
	supervisor := numbers{
		"origin": origin, "segment_size": segmentSize, "seconds_left": seconds(timeout),
	}.assign() + sessionScript + superviseScript
	script := check + numbers{
		"exports_size": int64(len(exports)), "too_many": statusTooMany,
		"max_running": maxRunning, "max_ended": maxEnded, "max_days": maxDays,
	}.assign() + "supervisor=" + remote.Quote(supervisor) + "\n" + commonScript + startScript

	var folder, complaint boundedText
	start := id.command("line="+remote.Quote(command.Line), script)
	start.Dir, start.Stdin, start.Stdout, start.Stderr = command.Dir, input, &folder, &complaint
	switch status, err := on.Run(ctx, start); {
	case err != nil:
		return "", err
	case status == statusTooMany:
		return "", fault.TooLarge.Errorf("%d detached jobs of this account are running already", maxRunning).
			Next("End one with host_stop")
	case status > 128: // perhaps by the job itself, as by a reboot
		return "", fault.Failed.Errorf("a signal ended the job's start, so it is unknown whether it runs").
			Next("If it has started, host_output finds it as %s", id)
	case status != 0:
		return "", refusal(complaint.lines())
	}
	return folder.lines(), nil
}

func exportsOf(env map[string]string) string {
	var exports strings.Builder
	for _, name := range slices.Sorted(maps.Keys(env)) {
		fmt.Fprintf(&exports, "export %s=%s; ", name, remote.Quote(env[name]))
	}
	return exports.String()
}

func seconds(d time.Duration) int64 { return int64(math.Ceil(d.Seconds())) }

// A Summary is what [List] knows of a job.
type Summary struct {
	ID    ID
	State State
}

// List returns the jobs that run as user, newest first. An empty user is the account that has signed in.
func List(ctx context.Context, on targethost.Machine, user string) ([]Summary, error) {
	var output boundedText
	list := ID{user: user}.command("mode=list", commonScript+listScript)
	list.Stdout = &output
	if _, err := on.Run(ctx, list); err != nil {
		return nil, err
	}
	var jobs []Summary
	for line := range strings.SplitSeq(output.lines(), "\n") {
		name, word, _ := strings.Cut(line, " ")
		state, err := parseState([]string{word})
		if id, ok := ParseID(name); ok && err == nil {
			id.user = user
			jobs = append(jobs, Summary{ID: id, State: state})
		}
	}
	return jobs, nil
}
