package main

import (
	"bufio"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/intake/tty"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

// actionCommand returns a command for what needs a person's one-use code. The
// words of use after the first are its subject and its host key.
func actionCommand(desk intake.Desk, use, short string, kind observe.ActionKind) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short + " (a person, with a code)", Args: cobra.ExactArgs(strings.Count(use, " "))}
	return atGateway(desk, cmd, func(gateway *api.Client, _ []string) error {
		outcome, err := perform(cmd, gateway, observe.Action{Kind: kind, Subject: cmd.Flags().Arg(0), HostKey: cmd.Flags().Arg(1)})
		if err != nil {
			return err
		}
		return sayLines(outcome.Text)
	})
}

// perform has a code sent, asks for it, and carries the action out.
func perform(cmd *cobra.Command, gateway *api.Client, action observe.Action) (outcome observe.Outcome, err error) {
	if err := gateway.SendCode(cmd.Context(), action); err != nil {
		return outcome, err
	}
	warn("the gateway's notifier has sent you a code; check that it names what you mean to do")
	if action.Code, err = askHidden(cmd, "Code"); err != nil {
		return outcome, err
	}
	return gateway.Perform(cmd.Context(), action)
}

// askHidden reads one line that must not be shown: at a hidden prompt, or from
// standard input if that is no terminal.
func askHidden(cmd *cobra.Command, what string) (string, error) {
	if isTerminal(os.Stdin) {
		return tty.New(os.Stdin, os.Stderr).Ask(cmd.Context(), intake.Question{Text: what + ":", Hidden: true})
	}
	lines := bufio.NewScanner(input(cmd.Context()))
	lines.Scan()
	return lines.Text(), lines.Err()
}
