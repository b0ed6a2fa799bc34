package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// addAgentFlags is addRunFlags for a command that serves the tools.
func addAgentFlags(cmd *cobra.Command, desk intake.Desk) *runFlags {
	f := addRunFlags(cmd, desk)
	cmd.Flags().StringArrayVar(&f.standIns, "stand-in", nil,
		"`NAME=VAR@ID,ID` lets the agent send the secret in VAR to those hosts as [secret:NAME]; repeatable")
	return f
}

// splitStandIn splits NAME=VAR[@ID,ID].
func splitStandIn(value string) (name, variable string, hosts []string) {
	name, rest, _ := strings.Cut(value, "=")
	variable, list, _ := strings.Cut(rest, "@")
	return name, variable, strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

func (f *runFlags) readStandIns() ([]tools.StandIn, error) {
	var standIns []tools.StandIn
	for i, value := range f.standIns {
		name, variable, hosts := splitStandIn(value)
		secret := strings.TrimRight(os.Getenv(variable), "\r\n")
		if secret == "" {
			return nil, intake.ErrBadArguments.Errorf("--stand-in number %d names no variable that is set", i+1).
				Next("Export the secret in a variable, and give NAME=VAR with that variable's name, never the secret")
		}
		standIns = append(standIns, tools.StandIn{Secret: mask.Secret{Name: name, Value: secret}, Hosts: hosts})
	}
	return standIns, nil
}

// bindStandIns binds those that name no host to the run's only one.
func (f *runFlags) bindStandIns(config *runner.Config) error {
	for i, standIn := range config.StandIns {
		if len(standIn.Hosts) > 0 {
			continue
		}
		if len(config.Answers) != 1 {
			return usageError(f.cmd, "--stand-in number %d must end in @ID, as the run has %s", i+1, counted(len(config.Answers), "host"))
		}
		config.StandIns[i].Hosts = []string{config.Answers[0].ID}
	}
	return nil
}

// standInVariables names the variables that hold the stand-ins' values.
func (f *runFlags) standInVariables() (names []string) {
	for _, value := range f.standIns {
		_, variable, _ := splitStandIn(value)
		names = append(names, variable)
	}
	return names
}
