package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/knownhosts"
)

func hostkeyCommand(desk intake.Desk) *cobra.Command {
	return parent("hostkey", "Look after hostlink's own list of host keys",
		hostkeyShowCommand(desk), hostkeyAcceptCommand(desk), hostkeyForgetCommand(desk))
}

func hostkeyShowCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use: "show [SERVER]", Short: "List the accepted keys, or all that is on record for one server",
		Args: cobra.MaximumNArgs(1),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		records, err := hostKeys(cmd.Context(), desk, args)
		if err != nil {
			return err
		}
		return printList(*asJSON, records, []string{"HOST", "TYPE", "FINGERPRINT", "WHERE"},
			func(r knownhosts.Record) []string {
				return []string{
					strings.TrimSpace(string(r.Marker) + " " + r.Hosts), r.Type, r.Fingerprint,
					fmt.Sprintf("%s:%d", r.File, r.Line),
				}
			})
	}
	return cmd
}

func hostKeys(ctx context.Context, desk intake.Desk, server []string) ([]knownhosts.Record, error) {
	if len(server) == 0 {
		return desk.AcceptedHostKeys()
	}
	return desk.HostKeysOf(ctx, server[0])
}

func hostkeyAcceptCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "accept SERVER [--host-fingerprint SHA256:...]",
		Short: "Check a server's key, and keep it",
		Long: `Check a server's key, and keep it. An unknown key is shown at the terminal, or
compared with --host-fingerprint. A changed or revoked key is never accepted.`,
		Args: cobra.ExactArgs(1),
	}
	fingerprint := cmd.Flags().String("host-fingerprint", "",
		"accept only the key with this `SHA256:...`, and ask nothing")
	addTunnelFlag(cmd, &desk)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		trust, err := attended(desk).AcceptHostKey(cmd.Context(), args[0], *fingerprint)
		if err != nil {
			return err
		}
		return say("%s %s is trusted, by %s.", trust.Type, trust.Fingerprint, trust.File)
	}
	return cmd
}

func hostkeyForgetCommand(desk intake.Desk) *cobra.Command {
	return leaf("forget SERVER", "Remove a server's keys from hostlink's own list",
		func(ctx context.Context, server string) error {
			forgotten, err := desk.ForgetHostKeys(ctx, server)
			for _, record := range forgotten {
				err = errors.Join(err, say("Forgot %s %s.", record.Type, record.Fingerprint))
			}
			return err
		})
}
