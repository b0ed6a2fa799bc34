package main

import (
	"context"
	"errors"
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/mcpserver"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

func mcpCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp RUN-FLAGS",
		Short: "Serve the tools over MCP on standard input and output",
		Long: `Serve the tools over MCP on standard input and output.

It never reads the terminal. Approvals and unknown host keys are asked for in the client,
in "hostlink approvals watch" and in the console. Give the server and the sign-in as flags,
or beforehand with "hostlink signin save". A refusal at the start reaches the model as a
failed call, and a later call tries again. The run ends, and its receipt is completed, at
the end of the input or at a signal.`,
		Example: "  hostlink mcp --intake admin@box.example.com --host-key ~/.ssh/id_ed25519",
		Args:    cobra.NoArgs,
	}
	flags := addAgentFlags(cmd, desk)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		defer flags.enter(places{registry: true, client: true})()
		signInLife, end := context.WithCancel(cmd.Context())
		defer end()
		flags.desk.SignInPrompter = &queuePrompter{life: signInLife, queue: flags.presence.queue}
		flags.background = !isTerminal(os.Stdin)
		return flags.serveMCP(cmd.Context(), func(ctx context.Context) (*runner.Run, error) {
			run, _, err := flags.open(ctx, flags.desk)
			return run, advise(cmd, err)
		})
	}
	addBridge(cmd)
	return cmd
}

// tellClient returns a mistake in the command line. For mcp, it first serves it as
// the failure of each call, since clients show nobody what a server prints.
func tellClient(cmd *cobra.Command, mistake error) error {
	if mistake == nil || cmd.CommandPath() != cmd.Root().Name()+" mcp" {
		return mistake
	}
	flags := agentFlags{runFlags: &runFlags{hostFlags: &hostFlags{}}, results: cmd.Flag("results").Value.String()}
	return flags.serveMCP(cmd.Context(), func(context.Context) (*runner.Run, error) { return nil, mistake })
}

const (
	// startLimit is how long the handshake waits for the run, whose hosts it names.
	startLimit = 3 * time.Second
	// sealLimit is how long after a signal the receipt is complete at the latest.
	// Claude Code sends KILL after 500 ms.
	sealLimit = 250 * time.Millisecond
)

// serveMCP serves a client whether or not the run starts. A person at a terminal
// is told at once.
func (f *agentFlags) serveMCP(ctx context.Context, start func(context.Context) (*runner.Run, error)) error {
	planned, err := f.chooseTools()
	if err != nil { // start will refuse each call for it
		planned = tools.All()
	}
	run := runner.Defer(ctx, start)
	if isTerminal(os.Stdin) {
		if _, err := run.Wait(ctx); err != nil {
			return run.Close()
		}
	}
	defer context.AfterFunc(ctx, func() {
		if started, err := run.Wait(context.WithoutCancel(ctx)); err == nil {
			_ = started.CloseWithin(sealLimit) // Close, below, returns the same
		}
	})()
	soon, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	err = f.mcpServer(run.Definitions(soon, planned)).Serve(ctx, os.Stdin, os.Stdout)
	return errors.Join(err, run.Close())
}

// softMemoryLimit is above what the largest calls hold at once. Without it, the
// collector would let their garbage double that.
const softMemoryLimit = 128 << 20

func (f *agentFlags) mcpServer(definitions []tools.Definition) *mcpserver.Server {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
	options := mcpserver.Options{Version: version(), Text: f.text()}
	if f.askAt.client {
		options.Approvals = f.presence.queue
	}
	return mcpserver.New(definitions, options)
}
