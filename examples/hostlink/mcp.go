package main

import (
	"errors"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/mcpserver"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
)

func mcpCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp RUN-FLAGS",
		Short: "Serve the tools over MCP on standard input and output",
		Long: `Serve the tools over MCP on standard input and output.

It asks for no server, host key or sign-in: give them as flags, or beforehand with
"hostlink hostkey accept" and "hostlink signin save". The run ends, and its receipt
is completed, at the end of the input or at a signal.`,
		Example: "  hostlink mcp --intake admin@box.example.com --host-key ~/.ssh/id_ed25519",
		Args:    cobra.NoArgs,
	}
	flags := addAgentFlags(cmd, desk)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		flags.terminalBusy = isTerminal(os.Stdin) || isTerminal(os.Stdout)
		run, _, err := flags.open(cmd.Context(), flags.desk)
		if err != nil {
			return err
		}
		err = mcpServer(run).Serve(cmd.Context(), os.Stdin, os.Stdout)
		return errors.Join(err, run.Close())
	}
	return cmd
}

// softMemoryLimit is above what the largest calls hold at once. Without it, the
// collector would let their garbage double that.
const softMemoryLimit = 128 << 20

func mcpServer(run *runner.Run) *mcpserver.Server {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
	return mcpserver.New(namingFlags(run.Tools().Definitions()), mcpserver.Options{Version: version()})
}
