package main

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

func gatewayCommands(desk intake.Desk) []*cobra.Command {
	return []*cobra.Command{hostsCommand(desk), secretsCommand(desk), runsCommand(desk), approvalsCommand(desk), tokensCommand(desk)}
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
func atGateway(desk intake.Desk, cmd *cobra.Command, run func(client *api.Client, args []string) error) *cobra.Command {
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

// gatewayList returns the command that prints the collection at path. With
// inSpaces, it can be narrowed to a workspace and an environment.
func gatewayList[T any](desk intake.Desk, short, path string, inSpaces bool, header []string, row func(T) []string) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: short, Args: cobra.NoArgs}
	asJSON, space := jsonFlag(cmd), new(api.Space)
	if inSpaces {
		space = anySpaceFlags(cmd)
	}
	return atGateway(desk, cmd, func(client *api.Client, _ []string) error {
		var items []T
		if err := client.Do(cmd.Context(), "GET", path+space.Query(), nil, &items); err != nil {
			return err
		}
		return printList(*asJSON, items, header, row)
	})
}

// gatewayRemove returns the command that deletes one member of the collection at path.
func gatewayRemove(desk intake.Desk, short, path string, inSpaces bool) *cobra.Command {
	cmd := &cobra.Command{Use: "rm NAME", Short: short, Args: cobra.ExactArgs(1)}
	space := new(api.Space)
	if inSpaces {
		space = oneSpaceFlags(cmd)
	}
	return atGateway(desk, cmd, func(client *api.Client, args []string) error {
		return client.Do(cmd.Context(), "DELETE", memberPath(path, args[0])+space.Query(), nil, nil)
	})
}

// memberPath keeps a name one segment of the path, whatever it holds.
func memberPath(collection, name string) string {
	return collection + "/" + strings.ReplaceAll(url.PathEscape(name), ".", "%2E")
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

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }

// commaList returns a table's cell for some names.
func commaList(names []string) string { return cmp.Or(strings.Join(names, ","), "-") }
