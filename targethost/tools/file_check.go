package tools

import (
	"context"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

// ErrCheckFailed is a write or an edit that was taken back, since its check failed.
const ErrCheckFailed fault.Code = "check_failed"

// maxCheckOutput is how much of a failed check's output its message has.
const maxCheckOutput = 3 << 10

// checked is the argument that names a command which a changed file must pass.
type checked struct {
	Check string `json:"check,omitempty" jsonschema:"a command such as nginx -t; if it fails, the old file is put back"`
}

// withCheck adds the check to what a call asks for.
func (a checked) withCheck(asked Request) Request {
	if a.Check != "" {
		asked.Command, asked.Commands = a.Check, []approval.Command{{Line: a.Check, Sudo: asked.Sudo}}
	}
	return asked
}

// allowed keeps a check from giving commands to a run that has none.
func (a checked) allowed(c *Call) error {
	switch {
	case a.Check == "":
		return nil
	case c.set.find("host_run") == nil:
		return ErrBadArguments.Errorf("check is a command, and this run lacks host_run").Next("Leave it out")
	case strings.TrimSpace(a.Check) == "":
		return ErrBadArguments.Errorf("check is blank").Next("Give a command line, or leave it out")
	}
	return nil
}

// files returns the call's files, whose writes must pass the check.
func (a checked) files(c *Call) hostfs.Files {
	if a.Check == "" {
		return c.files()
	}
	return c.files().CheckWith(func(ctx context.Context) error { return c.runCheck(ctx, a.Check) })
}

func (c *Call) runCheck(ctx context.Context, line string) error {
	link := c.host.Link
	j := startCommand(ctx, c, targethost.Command{Line: line, Sudo: c.request.Sudo},
		func(j *job, command targethost.Command) (int, error) { return j.runOn(link, command, defaultTimeout) })
	<-j.done
	defer j.discard()
	j.reportEnd(c)
	if j.err != nil || j.stopped == "" && j.status == 0 {
		return j.err
	}
	var printed []string
	for _, stream := range []*spool{j.stdout, j.stderr} {
		text, err := ends(stream, 0, maxCheckOutput/2, true)
		if err != nil {
			return err
		}
		if text.end > 0 {
			gap := word(text.gap > 0, "\n[...]\n")
			printed = append(printed, strings.TrimSpace(string(text.head)+gap+string(text.tail)))
		}
	}
	output := word(printed != nil, ":\n"+strings.Join(printed, "\n"))
	return ErrCheckFailed.Errorf("the check failed (%s)%s", j.outcome(), output).
		Next("Mend the change, and send it again")
}
