package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

func tokensCommand(desk intake.Desk) *cobra.Command {
	list := gatewayList(desk, "list", "List operators' and members' tokens", (*api.Client).Tokens,
		[]string{"NAME", "ROLE", "WORKSPACE", "SCOPES"},
		func(t api.Token) []string {
			role := string(t.Role)
			if t.Person {
				role += " (person)"
			}
			return []string{t.Name, role, cmp.Or(t.Workspace, "all"), commaList(t.Scopes)}
		})
	return parent("tokens", "Give out and revoke the gateway's tokens", tokensAddCommand(desk), list,
		gatewayOrder(desk, "rm NAME", "Revoke a token", (*api.Client).RevokeToken, ""))
}

func tokensAddCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use: "add NAME (--operator | --scope SCOPES)", Short: "Issue a token, and print it this once",
		Args: cobra.ExactArgs(1),
		Example: "  hostlink tokens add night-shift --operator\n  hostlink tokens add triage --workspace shop " +
			"--scope read,request",
	}
	token := api.Token{Role: api.Member}
	operator := cmd.Flags().Bool("operator", false, "give all of an operator's rights, in every workspace")
	scopes := cmd.Flags().StringSlice("scope", nil, "a member's `SCOPES` for observation, of read, request and manage")
	cmd.Flags().StringVar(&token.Workspace, "workspace", "", "a member's workspace, by `NAME`; by default \"default\"")
	cmd.Flags().BoolVar(&token.Person, "person", false, "the member is a person, not a program")
	cmd.MarkFlagsOneRequired("operator", "scope")
	return atGateway(desk, cmd, func(gateway *api.Client, args []string) error {
		if token.Name = args[0]; *operator {
			token.Role = api.Operator
		}
		for _, scope := range *scopes {
			token.Scopes = append(token.Scopes, observe.Scope(scope))
		}
		issued, err := gateway.IssueToken(cmd.Context(), token)
		if err != nil {
			return err
		}
		return sayEach(issued.Value.Reveal())
	})
}
