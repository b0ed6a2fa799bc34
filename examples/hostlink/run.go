package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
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
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		agent, err := findProgram(args)
		if err != nil {
			return err
		}
		defer flags.attend()()
		config, err := flags.prepare(cmd.Context())
		if err != nil {
			return err
		}
		run, err := flags.start(cmd.Context(), config)
		if err != nil {
			return err
		}
		agent.Env = environWithout(config.Answers, flags.standInVariables()...)
		if config.Approval.Approver != nil {
			agent.leaveTerminal()
		}
		status, err := serveTo(cmd.Context(), agent, run)
		return programEnded(status, errors.Join(err, run.Close()))
	}
	return cmd
}

// serveTo serves the run's tools for as long as the agent runs.
func serveTo(ctx context.Context, agent *program, run *runner.Run) (status int, err error) {
	if agent.Dir, err = filepath.Abs(run.Tools().Scratch()); err != nil {
		return 0, err
	}
	endpoint, err := mcpServer(run).Listen()
	if err != nil {
		return 0, err
	}
	agent.Env = append(agent.Env, "PWD="+agent.Dir, "HOSTLINK_MCP_URL="+endpoint.URL, "HOSTLINK_TOKEN="+endpoint.Token.Value)
	status, err = agent.run(ctx)
	return status, errors.Join(err, endpoint.Close())
}

// environWithout returns our environment without the answers' secrets, the
// other variables named, and an operator's token for the gateway.
func environWithout(answers intake.Answers, variables ...string) []string {
	others := intake.Answer{Variables: append(variables, "HOSTLINK_GATEWAY_TOKEN")}
	return append(intake.Answers{others}, answers...).Environ(os.Environ())
}
