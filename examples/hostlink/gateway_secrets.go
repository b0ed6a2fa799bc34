package main

import (
	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

func secretsCommand(desk intake.Desk) *cobra.Command {
	list := spaceList(desk, "List the secrets, without their values", (*api.Client).Secrets,
		[]string{"NAME", "SPACE", "STAND-IN", "HOSTS"},
		func(s api.Secret) []string {
			return []string{s.Name, spaceName(s.Space), s.StandIn, commaList(s.Hosts)}
		})
	return parent("secrets", "Bind secrets to saved hosts, for agents to use unseen", secretsAddCommand(desk), list,
		spaceRemoval(desk, "Remove a secret that no open run has", (*api.Client).RemoveSecret))
}

func secretsAddCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use: "add NAME --host HOST", Short: "Bind a secret to hosts, for the runs that start from now on",
		Args:    cobra.ExactArgs(1),
		Example: "  hostlink secrets add db-password --host db --from DB_PASSWORD",
	}
	space := oneSpaceFlags(cmd)
	hosts := cmd.Flags().StringSlice("host", nil, "a `HOST` that may receive it; repeatable")
	variable := cmd.Flags().String("from", "", "the `VAR` that holds the value; without it you are asked")
	_ = cmd.MarkFlagRequired("host") // it exists
	return atGateway(desk, cmd, func(gateway *api.Client, args []string) (err error) {
		value := desk.Secret(*variable)
		if *variable == "" {
			if value, err = askOperator(cmd.Context(),
				intake.Question{Text: "Value of the secret:", Hidden: true}); err != nil {
				return err
			}
		}
		if value == "" {
			return usageError(cmd, "no value was given: --from takes the name of a variable that is set, "+
				"and never the secret")
		}
		secret := api.NewSecret{Space: *space, Name: args[0], Value: mask.NewSecret(args[0], value), Hosts: *hosts}
		saved, err := gateway.AddSecret(cmd.Context(), secret)
		if err != nil {
			return err
		}
		return say("Agents can now write %s for %s.", saved.StandIn, commaList(saved.Hosts))
	})
}
