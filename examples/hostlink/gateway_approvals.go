package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/intake/tty"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

func approvalsCommand(desk intake.Desk) *cobra.Command {
	allow := gatewayOrder(desk, "allow ID", "Let a call go ahead, once", (*api.Client).Allow, "")
	deny := &cobra.Command{Use: "deny ID", Short: "Refuse a call", Args: cobra.ExactArgs(1)}
	reason := deny.Flags().String("reason", "", "`TEXT` for the agent")
	atGateway(desk, deny, func(gateway *api.Client, args []string) error {
		return gateway.Deny(deny.Context(), args[0], *reason)
	})
	return parent("approvals", "Decide on the calls that wait in the gateway", approvalsListCommand(desk),
		approvalsWatchCommand(desk), allow, deny)
}

func approvalsListCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "Show the calls that wait, each in full", Args: cobra.NoArgs}
	asJSON, space := jsonFlag(cmd), anySpaceFlags(cmd)
	return atGateway(desk, cmd, func(gateway *api.Client, _ []string) error {
		return then(orJSON(*asJSON, printWaiting))(gateway.Approvals(cmd.Context(), *space))
	})
}

func printWaiting(waiting []api.Approval) error {
	if len(waiting) == 0 {
		return say("No call waits.")
	}
	for _, pending := range waiting {
		if err := printPending(pending); err != nil {
			return err
		}
	}
	return nil
}

func approvalsWatchCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{Use: "watch", Short: "Show the calls that wait, and then each new one", Args: cobra.NoArgs}
	asJSON, space := jsonFlag(cmd), anySpaceFlags(cmd)
	return atGateway(desk, cmd, func(gateway *api.Client, _ []string) error {
		for pending, err := range gateway.WatchApprovals(cmd.Context(), *space) {
			if err == nil {
				err = orJSON(*asJSON, printPending)(pending)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// printPending puts the server and the id last, so that they stand by the end of a long call. A
// request makes its own text visible.
func printPending(pending api.Approval) error {
	server := tty.Printable(pending.Connection + " in " + spaceName(pending.Space))
	_, err := fmt.Printf("%sserver: %s\nuntil:  %s\nid:     %s\n\n", pending.Request, server,
		localTime(pending.Expires), tty.Printable(pending.ID))
	return err
}
