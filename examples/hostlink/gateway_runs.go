package main

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

func runsCommand(desk intake.Desk) *cobra.Command {
	list := spaceList(desk, "List the runs, the most recently used first", (*api.Client).Runs,
		[]string{"ID", "STATE", "LAST USED", "HOSTS", "SETTINGS", "SHELLS", "JOBS", "FOLDER"}, runRow)
	remove := &cobra.Command{
		Use: "rm ID", Short: "End a run, revoke its token and complete its receipt", Args: cobra.ExactArgs(1),
	}
	atGateway(desk, remove, func(gateway *api.Client, args []string) error {
		return then(printRemoved)(gateway.RemoveRun(remove.Context(), args[0]))
	})
	stop := gatewayOrder(desk, "stop ID", "End a run as rm does, but keep it in the list",
		func(gateway *api.Client, ctx context.Context, id string) error {
			_, err := gateway.StopRun(ctx, id)
			return err
		}, "The run is stopped.")
	return parent("runs", "Start and follow agents' runs in the gateway", runsStartCommand(desk),
		list, runsShowCommand(desk),
		runsNetworkCommand(desk), runsAskCommand(desk), stop, remove)
}

func runsStartCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use: "start", Short: "Start a run, and print its agent's token and MCP entry this once", Args: cobra.NoArgs,
		Example: "  hostlink runs start --allow web --ask write",
	}
	var settings api.RunSettings
	space, asJSON, flags := oneSpaceFlags(cmd), jsonFlag(cmd), cmd.Flags()
	flags.StringVar(&settings.Label, "label", "", "`TEXT` by which to know the run")
	flags.StringSliceVar(&settings.Allow, "allow", nil, "narrow the run to this `HOST`; repeatable")
	flags.StringVar((*string)(&settings.Mode), "network", "",
		"`enforce|log-only`: deny a call outside --allow (the default), or only report it")
	flags.BoolVar(&settings.MaskFound, "mask-found", false, maskFoundUsage)
	flags.TextVar(&settings.Record, "record", settings.Record, recordUsage)
	ask := flags.StringArray("ask", nil,
		"the `[HOST=]CLASSES` of call that wait for an operator: read, write, destructive or all")
	timeout := flags.Duration("ask-timeout", 0, "how long a call waits before it is denied; by default 5m")
	return atGateway(desk, cmd, func(gateway *api.Client, _ []string) (err error) {
		if settings.Ask, settings.AskByHost, err = approval.ParseAsk(*ask); err != nil {
			return err
		}
		settings.Space, settings.AskSeconds = *space, int(math.Ceil(timeout.Seconds()))
		return then(orJSON(*asJSON, printStarted(gateway.Address())))(gateway.StartRun(cmd.Context(), settings))
	})
}

func runsAskCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use: "ask ID [HOST=]CLASSES...", Short: "Change which of a run's calls wait for an operator",
		Args: cobra.MinimumNArgs(2), Example: "  hostlink runs ask $RUN write db=all",
	}
	return atGateway(desk, cmd, func(gateway *api.Client, args []string) error {
		all, byHost, err := approval.ParseAsk(args[1:])
		if err != nil {
			return err
		}
		change := api.AskChange{AskByHost: map[string]*approval.Classes{}}
		if slices.ContainsFunc(args[1:], func(arg string) bool { return !strings.Contains(arg, "=") }) {
			change.Ask = &all
		}
		for host, classes := range byHost {
			change.AskByHost[host] = &classes
		}
		run, err := gateway.ChangeAsk(cmd.Context(), args[0], change)
		if err != nil {
			return err
		}
		return printFields(settingFields(run.Settings)...)
	})
}

func limitFlag(cmd *cobra.Command) *int { return cmd.Flags().Int("limit", 100, "show the latest `N`") }

func runsShowCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use: "show ID", Short: "Show all of a run's settings, and its latest calls", Args: cobra.ExactArgs(1),
	}
	asJSON, limit := jsonFlag(cmd), limitFlag(cmd)
	return atGateway(desk, cmd, func(gateway *api.Client, args []string) error {
		return then(orJSON(*asJSON, printRun))(gateway.Run(cmd.Context(), args[0], *limit))
	})
}

func runsNetworkCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use: "network ID [enforce | log-only]", Short: "Show or change what a run may reach, and its latest decisions", Args: cobra.RangeArgs(1, 2),
	}
	var change api.NetworkChange
	asJSON, limit := jsonFlag(cmd), limitFlag(cmd)
	cmd.Flags().StringSliceVar(&change.Allow, "allow", nil, "add this `HOST` to the list; repeatable")
	cmd.Flags().StringSliceVar(&change.Deny, "deny", nil, "take this `HOST` off the list; repeatable")
	return atGateway(desk, cmd, func(gateway *api.Client, args []string) error {
		show := then(orJSON(*asJSON, printNetwork))
		if change.Mode = api.Mode(cmd.Flags().Arg(1)); len(args) > 1 || len(change.Allow)+len(change.Deny) > 0 {
			return show(gateway.ChangeNetwork(cmd.Context(), args[0], change, *limit))
		}
		return show(gateway.Network(cmd.Context(), args[0], *limit))
	})
}
