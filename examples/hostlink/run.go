package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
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
		run, config, err := flags.open(cmd.Context(), attended(flags.desk))
		if err != nil {
			return err
		}
		endpoint, err := flags.mcpServer(run.Tools().Definitions()).Listen()
		if err != nil {
			return exitError{exitFailure, errors.Join(err, run.Close())}
		}
		agent.Dir, agent.Apart = run.Tools().Scratch(), flags.presence.atTerminal
		agent.Env = append(config.Answers.Environ(os.Environ(), flags.variables...),
			"HOSTLINK_MCP_URL="+endpoint.URL, "HOSTLINK_TOKEN="+endpoint.Token.Reveal())
		status, err := agent.Run(cmd.Context())
		return programEnded(status, errors.Join(err, endpoint.Close(), run.Close()))
	}
	return cmd
}
