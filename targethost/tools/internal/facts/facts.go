// Package facts says in a few lines what a server is. It changes nothing there, and masks nothing.
package facts

import (
	"context"
	_ "embed" // for the script
	"errors"
	"fmt"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/detach"
)

//go:embed facts.sh
var script string

// maxEnded is how many detached jobs of one account are named beside those that run.
const maxEnded = 3

// Gather returns the system, the room that is left, the account, whether sudo works, and the detached jobs.
func Gather(ctx context.Context, on targethost.Machine) (string, error) {
	var output boundedText
	if _, err := on.Run(ctx, targethost.Command{Line: script, Stdout: &output}); err != nil {
		return "", err
	}
	own, err := detach.List(ctx, on, "")
	if err != nil {
		return "", err
	}
	roots, sudoErr := detach.List(ctx, on, "root")
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	return strings.TrimSpace(string(output.text)) + "; " + sudoText(sudoErr) + jobsText(own, roots), nil
}

func sudoText(err error) string {
	switch {
	case err == nil:
		return "sudo works"
	case errors.Is(err, fault.SudoPasswordNeeded):
		return "sudo needs a password, and the run has none"
	case errors.Is(err, fault.SudoNotAllowed):
		return "sudo is missing, or allows no shell"
	}
	return "sudo fails with " + string(fault.CodeOf(err))
}

func jobsText(lists ...[]detach.Summary) string {
	var jobs []string
	for _, list := range lists {
		ended := 0
		for _, job := range list {
			if job.State.Phase != detach.Running {
				if ended++; ended > maxEnded {
					continue
				}
			}
			state := string(job.State.Phase)
			if job.State.Phase == detach.Exited {
				state = fmt.Sprint("exit ", job.State.Status)
			}
			jobs = append(jobs, fmt.Sprintf("%s (%s)", job.ID, state))
		}
	}
	if jobs == nil {
		return ""
	}
	return "\ndetached jobs: " + strings.Join(jobs, ", ")
}

// A boundedText refuses more than a few lines, where a cut could fall inside a secret.
type boundedText struct{ text []byte }

func (b *boundedText) Write(p []byte) (int, error) {
	const most = 16 << 10
	if len(b.text)+len(p) > most {
		return 0, fault.TooLarge.Errorf("the server's facts take more than %d KiB", most>>10).Next("Look with host_run")
	}
	b.text = append(b.text, p...)
	return len(p), nil
}
