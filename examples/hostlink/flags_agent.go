package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// agentFlags are the flags of a command that serves the tools.
type agentFlags struct {
	*runFlags
	results string
	// background is for a client that would not show why a host refused.
	background bool
	standIns   []string
}

func addAgentFlags(cmd *cobra.Command, desk intake.Desk) *agentFlags {
	f := &agentFlags{runFlags: addRunFlags(cmd, desk)}
	f.addTools()
	cmd.Flags().StringVar(&f.results, "results", "json", "the `FORM` of results: json, or text for a model")
	cmd.Flags().StringArrayVar(&f.standIns, "stand-in", nil,
		"`NAME=VAR@ID,ID` lets the agent send the secret in VAR to those hosts as [secret:NAME]; repeatable")
	f.addOptions()
	return f
}

// open starts the run that the flags describe, with what desk adds to them.
func (f *agentFlags) open(ctx context.Context, desk intake.Desk) (*runner.Run, runner.Config, error) {
	if f.results != "json" && !f.text() {
		return nil, runner.Config{}, usageError(f.cmd, "--results takes json or text")
	}
	standIns, err := f.readStandIns()
	if err != nil {
		return nil, runner.Config{}, err
	}
	desk.SecretVariables = f.variables
	config, err := f.configure(ctx, desk)
	if err != nil {
		return nil, config, err
	}
	for i, standIn := range standIns {
		if len(standIn.Hosts) == 0 {
			if len(config.Answers) != 1 {
				return nil, config, usageError(f.cmd, "--stand-in number %d must end in @ID, as the run has %s",
					i+1, counted(len(config.Answers), "host"))
			}
			standIn.Hosts = []string{config.Answers[0].ID}
		}
		config.StandIns = append(config.StandIns, standIn)
	}
	config.Middleware = append(config.Middleware, f.namingFlags)
	config.Background, config.RefusalsDir = f.background, refusalsDir(desk)
	run, err := f.start(ctx, config)
	return run, config, err
}

func (f *agentFlags) text() bool { return f.results == "text" }

// readStandIns reads each NAME=VAR[@ID,ID].
func (f *agentFlags) readStandIns() (standIns []tools.StandIn, err error) {
	for i, value := range f.standIns {
		name, rest, _ := strings.Cut(value, "=")
		variable, hosts, _ := strings.Cut(rest, "@")
		secret := mask.NewSecret(name, f.desk.Secret(variable))
		if secret.Reveal() == "" {
			return nil, intake.ErrBadArguments.Errorf("--stand-in number %d names no variable that is set", i+1).
				Next("Export the secret in a variable, and give NAME=VAR with that variable's name, never the secret")
		}
		f.variables = append(f.variables, variable)
		ids := strings.FieldsFunc(hosts, func(r rune) bool { return r == ',' })
		standIns = append(standIns, tools.StandIn{Secret: secret, Hosts: ids})
	}
	return standIns, nil
}
