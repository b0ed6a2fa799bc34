package main

import (
	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

// addGatewayLink lets cmd lead to a gateway's console, in place of serving its own.
func addGatewayLink(cmd *cobra.Command, desk intake.Desk) {
	wanted := cmd.Flags().Bool("gateway", false, "only print a one-time link to the gateway's console")
	serve := cmd.RunE
	printLink := atGateway(desk, cmd, func(gateway *api.Client, _ []string) error {
		link, err := gateway.ConsoleURL(cmd.Context())
		if err != nil {
			return err
		}
		return sayEach(link)
	}).RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *wanted {
			return printLink(cmd, args)
		}
		return serve(cmd, args)
	}
}
