package undo

import (
	"context"
	"errors"
	"slices"

	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// A Plan is what an undo would do and, after [Plan.Apply], what it has done.
type Plan struct {
	// Steps are in the order in which they are taken: host by host, the newest change first.
	Steps []Step
	// Commands counts the run's commands and shells, which are not undone.
	Commands int

	undo  *Undo
	run   *runner.Run
	hosts map[string]string // the run's ids, by those of the finished run
}

// Plan reads the changed files through run, which must have [Undo.Tools], and finds which steps can
// be taken. It fails with [ErrOtherServer] unless run has the servers that were changed.
func (u *Undo) Plan(ctx context.Context, run *runner.Run) (*Plan, error) {
	p := &Plan{Steps: slices.Clone(u.steps), Commands: u.commands, undo: u, run: run, hosts: map[string]string{}}
	for rest := p.Steps; len(rest) > 0; {
		id := rest[0].Host
		count := slices.IndexFunc(rest, func(step Step) bool { return step.Host != id })
		if count < 0 {
			count = len(rest)
		}
		if err := p.planHost(ctx, id, rest[:count]); err != nil {
			return nil, err
		}
		rest = rest[count:]
	}
	return p, nil
}

func (p *Plan) planHost(ctx context.Context, id string, steps []Step) (err error) {
	was := p.undo.hosts[slices.IndexFunc(p.undo.hosts, func(host receipt.Host) bool { return host.ID == id })]
	if p.hosts[id], err = sameServer(ctx, p.run, was); err != nil {
		return err
	}
	return rehearse(steps, p.undo.ended, p.reader(ctx, p.hosts[id]))
}

// reader returns a function that looks at each of a host's files once.
func (p *Plan) reader(ctx context.Context, host string) func(string, bool) (file, error) {
	known := map[callArgs]file{}
	return func(name string, sudo bool) (found file, err error) {
		args := callArgs{Path: name, Sudo: sudo}
		if found, ok := known[args]; ok {
			return found, nil
		}
		err = p.undo.call(ctx, p.run, readTool, host, args, func(ctx context.Context, files hostfs.Files) (err error) {
			found, err = look(ctx, files, name)
			return err
		})
		if err == nil {
			known[args] = found
		}
		return found, err
	}
}

// endsAll reports whether a failure is more than one file's.
func endsAll(err error) bool {
	return err != nil && !slices.ContainsFunc([]error{
		ErrChanged, ErrTied, hostfs.ErrNotFound, hostfs.ErrPermissionDenied, hostfs.ErrNoSpace,
		tools.ErrBadArguments, tools.ErrFailed,
	}, func(own error) bool { return errors.Is(err, own) })
}

// Possible counts the steps that have no obstacle.
func (p *Plan) Possible() (count int) {
	for _, step := range p.Steps {
		if step.Obstacle == nil {
			count++
		}
	}
	return count
}

// Apply takes the steps that have no obstacle, and notes in each how it went. One that fails stops no
// other, unless the failure is the link's or the run's, which is returned.
func (p *Plan) Apply(ctx context.Context) error {
	for i := range p.Steps {
		step := &p.Steps[i]
		if step.Obstacle != nil || step.Done {
			continue
		}
		args := callArgs{Path: step.Path, Sudo: step.Sudo, Action: step.action()}
		step.Obstacle = p.undo.call(ctx, p.run, restoreTool, p.hosts[step.Host], args, step.take)
		if step.Done = step.Obstacle == nil; endsAll(step.Obstacle) {
			return step.Obstacle
		}
	}
	return nil
}
