package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/mcpserver"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// addBridge lets cmd serve a run that lives elsewhere, in place of its own.
func addBridge(cmd *cobra.Command) {
	address := cmd.Flags().String("connect", "",
		"serve the run at a gateway's or a handoff's `ADDRESS`, with any token in HOSTLINK_GATEWAY_TOKEN")
	ownRun := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *address == "" {
			return ownRun(cmd, args)
		}
		if cmd.Flags().NFlag() > 1 { // a flag that limits must not pass unheeded
			return tellClient(cmd, usageError(cmd, "--connect takes no other flag, as that run has its own settings"))
		}
		endpoint, err := api.At(*address)
		if err != nil {
			return tellClient(cmd, err)
		}
		client, err := api.NewClient(endpoint)
		if err != nil {
			return tellClient(cmd, err)
		}
		defer client.Close()
		return bridge(cmd.Context(), client)
	}
}

func bridge(ctx context.Context, client *api.Client) error {
	remote := mcpserver.NewRemote(client.URL(api.MCPPath), client)
	defer remote.Close()
	soon, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	definitions, err := remote.Definitions(soon, tools.Describe(tools.All()))
	if err != nil && isTerminal(os.Stdin) { // a model hears of it at its first call
		return err
	}
	return mcpserver.New(definitions, mcpserver.Options{Version: version()}).Serve(ctx, os.Stdin, os.Stdout)
}
