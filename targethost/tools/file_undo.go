package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files/undo"
	"github.com/hostlink-sdk/hostlink/internal/visible"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/textedit"
)

type undoArgs struct {
	Change string `json:"change,omitempty" tool:"short"`
}

type undoResult struct {
	Diff masked `json:"diff"`
	id   string
}

func (r undoResult) Render(page *Page) {
	page.output(r.Diff)
	page.Status("change %s undone", r.id)
}

func undoTool() Tool {
	return New(Spec[undoArgs]{
		Name: "host_undo",
		Description: "Take back a file tool's change, by default the last, unless its files have changed since. " +
			"Commands are not undone.",
		Effect:      Writes,
		WritesFiles: true,
		Request:     func(args undoArgs) Request { return Request{Detail: args.Change} },
		HostOf: func(c *Call, args undoArgs) string {
			if found := c.set.changes.find(args.Change, ""); found != nil {
				return found.host
			}
			return ""
		},
		Check: chooseChange,
	}, undoChange)
}

// chooseChange settles what the call is about before a person is asked, since a later change would be the last.
func chooseChange(c *Call, args undoArgs) error {
	if c.undoing = c.set.changes.find(args.Change, c.host.ID); c.undoing == nil {
		return hostfs.ErrNotFound.Errorf("this run has no change %son the host %s",
			word(args.Change != "", args.Change+" "), c.host.ID).Next("Give the change that a file tool returned")
	}
	c.describe(Request{Path: c.undoing.path, Sudo: c.undoing.sudo, Detail: c.undoing.id}, c.entry.Intent)
	_, err := c.set.changes.trailOf(c.undoing)
	return err
}

func (undoArgs) preview(ctx context.Context, c *Call) (diff string, _ error) {
	target := c.undoing
	err := c.set.changes.use(ctx, target, func(trail *undo.Trail) error {
		steps := slices.Clone(trail.Steps())
		slices.Reverse(steps)
		diff = remark(fmt.Sprintf("Undoes %s%s, change %s", target.tool, word(target.sudo, " as root"), target.id)) +
			c.undoDiff(steps, c.previewHunks, maxLogged)
		return nil
	})
	return diff, err
}

func undoChange(ctx context.Context, c *Call, _ undoArgs) (undoResult, error) {
	var undone []undo.Step
	err := c.set.changes.use(ctx, c.undoing, func(trail *undo.Trail) (err error) {
		undone, err = trail.Undo(ctx, c.entry.Staged)
		return err
	})
	for _, step := range undone {
		c.recordUndone(step)
	}
	if err != nil && len(undone) > 0 {
		return undoResult{}, fault.From(err).About("only a part was undone, and host_undo can go on from there")
	} else if err != nil {
		return undoResult{}, err
	}
	diff := c.undoDiff(undone, func(old, now string) string {
		open := func(text string) *textedit.File { return textedit.Open(c.fileMasker(), "", []byte(text)) }
		hunks, _ := open(old).Diff(open(now))
		return hunks
	}, maxDiff)
	return undoResult{c.fitDiff(diff, true, "All was undone"), c.undoing.id}, nil
}

// sides returns a file before and after the undo of a step.
func sides(step undo.Step) (old, now version) {
	if step.Action == undo.Removed {
		return version{Absent: true}, step.Before
	}
	return step.After, step.Before
}

// undoDiff tells what it does to undo steps, and stops once that is longer than most.
func (c *Call) undoDiff(steps []undo.Step, hunks func(old, now string) string, most int) string {
	name := func(path string) string { return visible.Line(c.maskContent(path)) }
	var diff strings.Builder
	for i, step := range steps {
		if diff.Len() > most {
			diff.WriteString(remark(fmt.Sprintf("and %d more", len(steps)-i)))
			break
		}
		switch old, now := sides(step); {
		case step.Action == undo.Moved:
			diff.WriteString(remark(name(step.Name) + " moves back to " + name(step.From)))
		case step.Action == undo.MadeFolder:
			diff.WriteString(remark("The folder " + name(step.Name) + " goes, if it is empty"))
		case now.Absent:
			diff.WriteString(remark(name(step.Name) + " goes"))
		case diffable(old) && diffable(now):
			fmt.Fprintf(&diff, "--- %s\n+++ %[1]s\n%s", name(step.Name), hunks(old.Content, now.Content))
		default:
			diff.WriteString(remark(name(step.Name) + " is put back"))
		}
	}
	return diff.String()
}

// recordUndone logs the undo of a step as the change that it is.
func (c *Call) recordUndone(step undo.Step) {
	if step.Action == undo.Moved {
		c.recordMove(step.Name, step.From, version{Absent: true})
		return
	}
	logged := receipt.Change{Action: receipt.Written, Path: step.Name}
	if name, below := strings.CutPrefix(step.Name, strings.TrimSuffix(c.undoing.path, "/")+"/"); below {
		logged.Path, logged.Name = c.undoing.path, name // which may be a server's words
	}
	switch old, now := sides(step); {
	case step.Action == undo.MadeFolder:
	case now.Absent:
		logged.Action = receipt.Deleted
		c.recordChange(logged, old, now)
	case old.Absent:
		logged.Action = receipt.Created
		c.recordChange(logged, old, now)
	default:
		c.recordChange(logged, old, now)
	}
}
