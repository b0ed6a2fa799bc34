package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

func callCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "call RUN-FLAGS TOOL [JSON]",
		Short: "Make one tool call, and print its result as JSON",
		Long: `Make one tool call, and print its result as JSON.

With - for JSON, the arguments are read from standard input. A call that fails
prints {code, message} and exits 1. A command that exits non-zero is a result.`,
		Example: `  hostlink call --intake admin@box host_run '{"command": "uptime"}'`,
		Args:    cobra.RangeArgs(1, 2),
	}
	flags := addAgentFlags(cmd, desk)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		arguments, err := callArguments(cmd, args[1:])
		if err != nil {
			return err
		}
		flags.values.Sudo = wantsSudo(arguments)
		defer flags.enter(places{terminal: true, registry: true})()
		run, _, err := flags.open(ctx, attended(flags.desk))
		if err != nil {
			return err
		}
		if flags.text() {
			return callForText(ctx, run, args[0], arguments)
		}
		result, err := run.Tools().Call(ctx, args[0], arguments)
		closed := run.Close()
		if err != nil {
			return exitError{exitFailure, errors.Join(err, closed, printJSON(tools.FailureOf(err)))}
		}
		return errors.Join(closed, printJSON(result))
	}
	return cmd
}

func callForText(ctx context.Context, run *runner.Run, tool string, arguments json.RawMessage) error {
	text, err := run.Tools().CallText(ctx, tool, arguments)
	closed := run.Close()
	if err != nil {
		_, unprinted := fmt.Println(tools.FailureOf(err).Text())
		return exitError{exitFailure, errors.Join(err, closed, unprinted)}
	}
	_, err = fmt.Println(text)
	return errors.Join(closed, err)
}

func callArguments(cmd *cobra.Command, args []string) (arguments json.RawMessage, err error) {
	switch {
	case len(args) == 0:
		return json.RawMessage("{}"), nil
	case args[0] == "-":
		// as PowerShell saves a file
		text := transform.NewReader(input(cmd.Context()), unicode.BOMOverride(transform.Nop))
		arguments, err = io.ReadAll(io.LimitReader(text, tools.MaxArguments+1))
	default:
		arguments = json.RawMessage(args[0])
	}
	if err == nil && len(arguments) <= tools.MaxArguments && !json.Valid(arguments) { // too much is the tools' to refuse
		err = usageError(cmd, "the tool's arguments are not JSON")
	}
	return arguments, err
}

func wantsSudo(arguments json.RawMessage) bool {
	var call struct{ Sudo bool }
	return json.Unmarshal(arguments, &call) == nil && call.Sudo
}
