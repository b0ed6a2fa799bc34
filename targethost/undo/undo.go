package undo

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

const readTool, restoreTool = "undo_read", "undo"

// An Undo is a finished run's changes. It is for one goroutine at a time.
type Undo struct {
	hosts    []receipt.Host
	ended    time.Time
	steps    []Step
	commands int

	// work is what the tool call under way is to do. A file's content cannot travel in the
	// arguments and the result, which are masked.
	work func(context.Context, hostfs.Files) error
}

// Open verifies the receipt in dir as [receipt.Verify] does, and reads its changes.
func Open(dir string, key ed25519.PublicKey) (*Undo, error) {
	verified, err := receipt.Verify(dir, key)
	if err != nil {
		return nil, err
	}
	u := &Undo{hosts: verified.Hosts, ended: verified.Ended}
	for _, host := range verified.Hosts {
		for call, err := range receipt.Calls(dir, host.ID) {
			if err != nil {
				return nil, err
			}
			if call.Tool == "host_undo" && gapIn(call) == nil {
				u.steps = withoutUndone(u.steps, call)
			} else {
				u.steps = append(u.steps, stepsOf(call)...)
			}
			if ranCommands(call) {
				u.commands++
			}
		}
	}
	slices.Reverse(u.steps)
	return u, nil
}

func ranCommands(call receipt.Call) bool {
	refused := call.Approval != nil && !call.Approval.Allowed
	inShell := strings.HasPrefix(call.Tool, "host_shell")
	return !refused && (call.Tool == "host_shell_open" || call.Command != "" && !inShell)
}

// NeedsSudo reports whether a change was made as root, and so must be undone as root.
func (u *Undo) NeedsSudo() bool {
	return slices.ContainsFunc(u.steps, func(step Step) bool { return step.Sudo && step.Obstacle == nil })
}

type callArgs struct {
	Path   string `json:"path"`
	Sudo   bool   `json:"sudo,omitempty"`
	Action string `json:"action,omitempty"`
}

func (args callArgs) request() tools.Request {
	request := tools.Request{Path: args.Path, Sudo: args.Sudo, Detail: args.Action}
	if args.Action == actionDelete {
		request.AtLeast = approval.Destructive
	}
	return request
}

// Tools are what the run that is given to [Undo.Plan] needs. They are of no use to an agent.
func (u *Undo) Tools() []tools.Tool {
	return []tools.Tool{
		tools.New(tools.Spec[callArgs]{Name: readTool, Effect: tools.Reads, Request: callArgs.request}, u.serve),
		tools.New(tools.Spec[callArgs]{
			Name: restoreTool, Effect: tools.Writes, WritesFiles: true, Request: callArgs.request,
		}, u.serve),
	}
}

func (u *Undo) serve(ctx context.Context, call *tools.Call, args callArgs) (none struct{}, _ error) {
	if u.work == nil {
		return none, tools.ErrBadArguments.Errorf("this tool serves an undo's plan alone").Next("Use another")
	}
	files := call.Host().Files()
	if args.Sudo {
		files = files.Sudo()
	}
	return none, u.work(ctx, files)
}

// call has work done as a call of the run, which logs it.
func (u *Undo) call(
	ctx context.Context, run *runner.Run, tool, host string, args callArgs,
	work func(context.Context, hostfs.Files) error,
) error {
	raw, err := json.Marshal(struct {
		Host string `json:"host"`
		callArgs
	}{host, args})
	if err != nil {
		return err
	}
	u.work = work
	defer func() { u.work = nil }()
	_, err = run.Tools().Call(ctx, tool, raw)
	return err
}
