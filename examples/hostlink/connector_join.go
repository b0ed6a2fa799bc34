package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/connector"
)

func joinCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use: "join TARGET ACCOUNT@HOST [--run]", Short: "Take all of a connector's steps for a new target",
		Long: `Take all of a connector's steps for a new target.

It enrols the connector if need be, prints its public key for "hostlink-gate install",
asks for the host key that this prints, saves the target and probes its gate.`,
		Example: "  hostlink connector join web hostlink-gate@web.internal --run",
		Args:    cobra.ExactArgs(2),
	}
	stay := cmd.Flags().Bool("run", false, "then carry grants until a signal comes")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := saveTarget(cmd, desk, connector.NewTarget{Name: args[0], Address: args[1]}); err != nil {
			return err
		}
		c, err := openWithTargets(cmd, desk)
		if err != nil {
			return err
		}
		if err := c.Probe(cmd.Context(), args[0]); err != nil {
			return err
		}
		if err := say("The gate answers. The owner can now confirm its host key."); err != nil || !*stay {
			return err
		}
		return carryGrants(cmd.Context(), c)
	}
	return cmd
}

func saveTarget(cmd *cobra.Command, desk intake.Desk, target connector.NewTarget) error {
	if err := target.Check(); err != nil {
		return err
	}
	c, err := openConnector(cmd, desk)
	if err != nil {
		return err
	}
	person, dir := newInterview(cmd.Context()), filepath.Dir(c.IdentityFile)
	enrolled, err := c.Enrolled(cmd.Context())
	if err == nil && !enrolled {
		err = enrol(cmd.Context(), c, person)
	}
	if err != nil {
		return err
	}
	key, err := connector.GateKey(dir)
	if err != nil {
		return err
	}
	if err := sayEach(`Give "hostlink-gate install" this public key:`, key); err != nil {
		return err
	}
	if target.HostKey, err = person.ask(hostKeyQuestion); err != nil {
		return err
	}
	return target.Save(dir)
}
