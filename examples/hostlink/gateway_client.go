package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

func gatewayCommands(desk intake.Desk) []*cobra.Command {
	return []*cobra.Command{hostsCommand(desk), secretsCommand(desk), runsCommand(desk), approvalsCommand(desk),
		tokensCommand(desk)}
}

// gatewayClient returns a client for the gateway that the environment names, or
// else for the one under hostlink's home.
func gatewayClient(desk intake.Desk) (*api.Client, error) {
	home, err := desk.HomeDir()
	if err != nil {
		return nil, err
	}
	endpoint, err := api.Locate(home)
	if err != nil {
		return nil, err
	}
	return api.NewClient(endpoint)
}

// atGateway makes run the work of cmd, and returns cmd.
func atGateway(
	desk intake.Desk, cmd *cobra.Command, run func(gateway *api.Client, args []string) error,
) *cobra.Command {
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if slices.Contains(args, "") { // as an unset variable leaves it
			return usageError(cmd, "an argument is empty")
		}
		client, err := gatewayClient(desk)
		if err != nil {
			return err
		}
		defer client.Close()
		return run(client, args)
	}
	return cmd
}

// gatewayList returns a command that prints what a method of the client returns.
func gatewayList[T any](desk intake.Desk, use, short string, fetch func(*api.Client, context.Context) ([]T, error),
	header []string, row func(T) []string,
) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	return atGateway(desk, cmd, func(gateway *api.Client, _ []string) error {
		items, err := fetch(gateway, cmd.Context())
		if err != nil {
			return err
		}
		return printList(*asJSON, items, header, row)
	})
}

// spaceList is [gatewayList] for what flags can narrow to a space.
func spaceList[T any](desk intake.Desk, short string, fetch func(*api.Client, context.Context, api.Space) ([]T, error),
	header []string, row func(T) []string,
) *cobra.Command {
	var space *api.Space
	inSpace := func(gateway *api.Client, ctx context.Context) ([]T, error) { return fetch(gateway, ctx, *space) }
	cmd := gatewayList(desk, "list", short, inSpace, header, row)
	space = anySpaceFlags(cmd)
	return cmd
}

// gatewayOrder returns a command that passes its one argument to a method of the
// client. It then prints done, unless that is empty.
func gatewayOrder(desk intake.Desk, use, short string, act func(*api.Client, context.Context, string) error,
	done string,
) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(1)}
	return atGateway(desk, cmd, func(gateway *api.Client, args []string) error {
		if err := act(gateway, cmd.Context(), args[0]); err != nil || done == "" {
			return err
		}
		return say("%s", done)
	})
}

// spaceRemoval returns the command "rm" for what has a name in one space.
func spaceRemoval(desk intake.Desk, short string,
	remove func(*api.Client, context.Context, api.Space, string) error,
) *cobra.Command {
	var space *api.Space
	cmd := gatewayOrder(desk, "rm NAME", short, func(gateway *api.Client, ctx context.Context, name string) error {
		return remove(gateway, ctx, *space, name)
	}, "")
	space = oneSpaceFlags(cmd)
	return cmd
}

// then returns a function that takes a call's results, and shows the answer if there is one.
func then[T any](show func(T) error) func(T, error) error {
	return func(answer T, err error) error {
		if err != nil {
			return err
		}
		return show(answer)
	}
}

func oneSpaceFlags(cmd *cobra.Command) *api.Space { return spaceFlags(cmd, `"default"`, "test") }

func anySpaceFlags(cmd *cobra.Command) *api.Space { return spaceFlags(cmd, "all", "both") }

func spaceFlags(cmd *cobra.Command, workspace, environment string) *api.Space {
	space := new(api.Space)
	cmd.Flags().StringVar(&space.Workspace, "workspace", "", "the workspace's `NAME`; by default "+workspace)
	cmd.Flags().StringVar((*string)(&space.Environment), "environment", "", "`live|test`; by default "+environment)
	return space
}

func spaceName(space api.Space) string { return space.Workspace + "/" + string(space.Environment) }
