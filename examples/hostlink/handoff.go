package main

import (
	"cmp"
	"errors"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/intake/handoff"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/process"
)

func handoffCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "handoff RUN-FLAGS --to DIR [--owner UID:GID] -- PROGRAM...",
		Short: "Hand a run's answers to a link that runs apart from the agent",
		Long: `Hand a run's answers to a link that runs as another user or in a container.

The servers are resolved and their host keys accepted here. The answers, secrets
included, go into DIR for "hostlinkd --handoff DIR", which PROGRAM should start.
What is left of them is removed when PROGRAM or hostlink ends, however it ends.`,
		Example: "  hostlink handoff --intake admin@box --to /run/user/1000/handoff -- docker compose up",
		Args:    cobra.MinimumNArgs(1),
	}
	cmd.Flags().SetInterspersed(false)
	dir := cmd.Flags().String("to", "", "the `DIR` to write, which must be new or empty")
	ids := cmd.Flags().String("owner", "", "the `UID:GID` of the link's user, which takes root; by default yours")
	flags := addHostFlags(cmd, desk).addStart().addTools().addOptions()
	var asking askFlags
	asking.addAsk(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *dir == "" {
			return usageError(cmd, "--to must name a folder")
		}
		owner, err := parseOwner(cmd, *ids)
		if err != nil {
			return err
		}
		link, err := process.Find(args[0], args[1:]...)
		if err != nil {
			return err
		}
		all, byHost, err := approval.ParseAsk(asking.ask)
		program, badProgram := asking.program(cmd)
		if err = cmp.Or(err, badProgram); err != nil {
			return err
		}
		_, answers, err := flags.collect(cmd.Context(), attended(flags.desk))
		if err = cmp.Or(err, checkAskedHosts(cmd, answers, byHost)); err != nil {
			return err
		}
		for i := range answers {
			answers[i].Ask = approval.Policy{Ask: all}.For(answers[i].ID, byHost).Ask
		}
		folder, err := handoff.Write(cmd.Context(), *dir, answers, owner)
		if err != nil {
			return err
		}
		link.Env = answers.Environ(os.Environ())
		presence := newPresence(flags.desk, cmd.Name(), true)
		defer presence.leave()
		presence.describe("", answers, terminate)
		presence.tell(program, link.Env)
		folder.Serve(presence.queue)
		status, err := link.Run(cmd.Context())
		return programEnded(status, errors.Join(err, folder.Close()))
	}
	return cmd
}

func parseOwner(cmd *cobra.Command, ids string) (*handoff.Owner, error) {
	if ids == "" {
		return nil, nil
	}
	user, group, _ := strings.Cut(ids, ":")
	uid, badUser := strconv.ParseUint(user, 10, 31)
	gid, badGroup := strconv.ParseUint(group, 10, 31)
	if badUser != nil || badGroup != nil {
		return nil, usageError(cmd, "--owner is not two numbers, as in 1000:1000")
	}
	return &handoff.Owner{UID: int(uid), GID: int(gid)}, nil
}
