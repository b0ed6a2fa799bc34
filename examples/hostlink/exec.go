package main

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
)

func execCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec RUN-FLAGS [--sudo] [--supervised] [--raw] -- COMMAND...",
		Short: "Run a command on the server, as ssh does",
		Long: `Run a command on the server, as ssh does: the words are joined by spaces, input
and output are streamed, and the exit status is the command's. A failure of
hostlink's own exits 255.`,
		Example: "  hostlink exec --intake admin@box --sudo -- systemctl restart nginx",
		Args:    cobra.MinimumNArgs(1),
	}
	command := targethost.Command{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	command.OnNote = func(note targethost.Note) { warn(string(note)) }
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().BoolVar(&command.Sudo, "sudo", false, "run the whole line as root")
	cmd.Flags().BoolVar(&command.Supervised, "supervised", false,
		"end the command and its children when hostlink ends, even if it is killed")
	cmd.Flags().BoolVar(&command.Raw, "raw", false, "send the line as it is, for a router or a forced command")
	variables := cmd.Flags().StringArray("env", nil, "give the command this environment's variable `VAR`; repeatable")
	flags := addLinkFlags(cmd, desk)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		command.Line, flags.values.Sudo = strings.Join(args, " "), command.Sudo
		if command.Env, err = passedOn(cmd, *variables); err != nil {
			return err
		}
		class := approval.Command{Line: command.Line, Env: command.Env, Sudo: command.Sudo}.Class()
		status, connected := 0, false
		err = flags.use(cmd.Context(), approval.Request{Call: command.Line, Class: class},
			func(link *targethost.Link) (err error) {
				connected = true
				status, err = link.Run(cmd.Context(), command)
				return err
			})
		switch {
		case err == nil:
			return exitError{status: status}
		case !connected && errors.Is(err, intake.ErrBadArguments):
			return err
		}
		return exitError{exitExecFailed, err}
	}
	return cmd
}

func passedOn(cmd *cobra.Command, variables []string) (map[string]string, error) {
	env := map[string]string{}
	for i, name := range variables {
		value, set := os.LookupEnv(name)
		if !set {
			return nil, usageError(cmd, "--env number %d is not the name of a variable that is set", i+1)
		}
		env[name] = value
	}
	return env, nil
}
