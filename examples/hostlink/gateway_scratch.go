package main

import (
	"cmp"
	"path"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

func scratchCommand(desk intake.Desk) *cobra.Command {
	put := &cobra.Command{
		Use: "put LOCAL [NAME]", Short: "Copy a file or a folder there, for host_put", Args: cobra.RangeArgs(1, 2),
	}
	atGateway(desk, put, func(gateway *api.Client, args []string) error {
		name := cmp.Or(put.Flags().Arg(1), filepath.Base(absolute(args[0])))
		return then(printCopied(name))(gateway.Upload(put.Context(), args[0], name))
	})
	get := &cobra.Command{
		Use: "get NAME [LOCAL]", Short: "Copy a file or a folder from there, after host_get",
		Args: cobra.RangeArgs(1, 2),
	}
	atGateway(desk, get, func(gateway *api.Client, args []string) error {
		local := cmp.Or(get.Flags().Arg(1), path.Base(args[0]))
		return then(printCopied(local))(gateway.Download(get.Context(), args[0], local))
	})
	cmd := parent("scratch", "As an agent, exchange files with the scratch folder of a gateway's run", put, get,
		gatewayOrder(desk, "rm NAME", "Remove a file or a folder there", (*api.Client).RemoveFiles, ""))
	cmd.Long = cmd.Short +
		".\n\nSet HOSTLINK_GATEWAY to the gateway's address, and HOSTLINK_GATEWAY_TOKEN to the run's token."
	return cmd
}

func printCopied(destination string) func([]api.File) error {
	return func(files []api.File) error {
		copied := 0
		for _, file := range files {
			if file.Link {
				warn("left out, as it is no plain file: " + file.Name)
			} else {
				copied++
			}
		}
		return say("Copied %s to %s.", counted(copied, "file"), destination)
	}
}
