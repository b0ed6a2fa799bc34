package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/connector"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

func connectorCommand(desk intake.Desk) *cobra.Command {
	cmd := parent("connector", "Carry observation grants into a private network", joinCommand(desk),
		enrolCommand(desk, "enrol", "Make this connector an identity, with a token typed at a hidden prompt"),
		enrolCommand(desk, "rotate", "Replace its identity, with a new token"),
		connectorRunCommand(desk), doctorCommand(desk))
	cmd.Long = cmd.Short + `.

It dials out to HOSTLINK_GATEWAY and listens on nothing. Its folder holds
identity.json, and a file targets/NAME.yaml with the settings of each target.`
	cmd.PersistentFlags().String("dir", "", "the connector's `DIR`; by default connector under hostlink's home")
	return cmd
}

func enrolCommand(desk intake.Desk, name, short string) *cobra.Command {
	return &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := openConnector(cmd, desk)
			if err != nil {
				return err
			}
			return enrol(cmd.Context(), c, newInterview(cmd.Context()))
		}}
}

func enrol(ctx context.Context, c connector.Connector, person interview) error {
	token, err := person.askHidden("Enrolment token")
	if err == nil {
		err = c.Enrol(ctx, mask.NewSecret("enrolment_token", token))
	}
	if err != nil {
		return err
	}
	return say("The connector's new identity is in %s.", c.IdentityFile)
}

func connectorRunCommand(desk intake.Desk) *cobra.Command {
	return &cobra.Command{Use: "run", Short: "Carry grants until a signal comes", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := openWithTargets(cmd, desk)
			if err != nil {
				return err
			}
			return carryGrants(cmd.Context(), c)
		}}
}

func carryGrants(ctx context.Context, c connector.Connector) error {
	c.Log = slog.New(slog.NewTextHandler(os.Stderr, nil))
	return c.Run(ctx)
}

func doctorCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check the way to each target, and send the gateway a probe of its gate",
		Args: cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := openWithTargets(cmd, desk)
		if err != nil {
			return err
		}
		findings, err := c.Doctor(cmd.Context())
		if err != nil {
			return err
		}
		err = printList(*asJSON, findings, []string{"TARGET", "READY", "FINDING"}, func(f connector.Finding) []string {
			return []string{f.Target, strconv.FormatBool(f.Ready), f.Message}
		})
		if slices.ContainsFunc(findings, func(f connector.Finding) bool { return !f.Ready }) {
			return exitError{exitFailure, err}
		}
		return err
	}
	return cmd
}

func openConnector(cmd *cobra.Command, desk intake.Desk) (connector.Connector, error) {
	home, err := desk.HomeDir()
	if err != nil {
		return connector.Connector{}, err
	}
	client, err := gatewayClient(desk)
	if errors.Is(err, api.ErrNoGateway) { // whose advice is to set a token
		err = api.ErrNoGateway.Errorf("this computer has no gateway").Next("Set HOSTLINK_GATEWAY to its https address")
	}
	dir := cmp.Or(cmd.Flag("dir").Value.String(), filepath.Join(home, "connector"))
	return connector.Connector{Broker: client, IdentityFile: filepath.Join(dir, "identity.json")}, err
}

func openWithTargets(cmd *cobra.Command, desk intake.Desk) (connector.Connector, error) {
	c, err := openConnector(cmd, desk)
	if err == nil {
		c.Reload = func(ctx context.Context) (map[string]targethost.Config, error) {
			return connector.LoadTargets(ctx, desk, filepath.Join(filepath.Dir(c.IdentityFile), "targets"))
		}
		c.Targets, err = c.Reload(cmd.Context())
	}
	return c, err
}
