package main

import (
	"context"
	"errors"
	"os"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/process"
)

func runCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run RUN-FLAGS -- PROGRAM...",
		Short: "Start an agent, and serve it the tools over HTTP",
		Long: `Start an agent, and serve it the tools over MCP on loopback HTTP.

The program finds them through HOSTLINK_MCP_URL and HOSTLINK_TOKEN. It starts in
the run's scratch folder, without the variables that held secrets and without
SSH_AUTH_SOCK. Signals are passed on, and the exit status is the program's.`,
		Example: "  hostlink run --manifest agent.yaml -- ./agent",
		Args:    cobra.MinimumNArgs(1),
	}
	cmd.Flags().SetInterspersed(false)
	flags := addAgentFlags(cmd, desk)
	join := cmd.Flags().Bool("join-approvals", false,
		"also take answers from hostlink approvals and the console, as PROGRAM could then give them")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		agent, err := process.Find(args[0], args[1:]...)
		if err != nil {
			return err
		}
		defer flags.enter(places{terminal: true, registry: *join})()
		desk := attended(flags.desk)
		terminal := &sharedTerminal{Prompter: desk.Prompter}
		if desk.Prompter != nil {
			desk.SignInPrompter = terminal
		}
		run, config, err := flags.open(cmd.Context(), desk)
		if err != nil {
			return err
		}
		endpoint, err := flags.mcpServer(run.Tools().Definitions()).Listen()
		if err != nil {
			return exitError{exitFailure, errors.Join(err, run.Close())}
		}
		agent.Dir, agent.Apart = run.Tools().Scratch(), flags.presence.atTerminal
		terminal.agentIsThere.Store(!agent.Apart)
		agent.Env = append(config.Answers.Environ(os.Environ(), flags.variables...),
			"HOSTLINK_MCP_URL="+endpoint.URL, "HOSTLINK_TOKEN="+endpoint.Token.Reveal())
		status, err := agent.Run(cmd.Context())
		return programEnded(status, errors.Join(err, endpoint.Close(), run.Close()))
	}
	return cmd
}

// A sharedTerminal takes a server's questions until an agent could read the answers there.
type sharedTerminal struct {
	intake.Prompter
	agentIsThere atomic.Bool
}

func (t *sharedTerminal) Ask(ctx context.Context, question intake.Question) (string, error) {
	if t.agentIsThere.Load() {
		return "", targethost.ErrSignInMissing.
			Errorf("signing in to %s takes the person's answer, which the agent could read at the terminal", question.Host).
			Next("Ask the person to start again without --lazy; with --ask, the terminal stays theirs for reconnects")
	}
	return t.Prompter.Ask(ctx, question)
}
