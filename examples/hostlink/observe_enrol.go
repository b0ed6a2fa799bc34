package main

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

const hostKeyQuestion = `Host key, as "hostlink-gate install" printed it on the server`

func enableCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use: "enable WORKSPACE [--owner NAME] [--agent NAME]", Short: "Turn observation on (an operator)",
		Args: cobra.ExactArgs(1),
	}
	owner := cmd.Flags().String("owner", "", "also print OWNER=TOKEN, for the person with this `NAME` to manage it")
	agent := cmd.Flags().String("agent", "", "also print AGENT=TOKEN, for the program with this `NAME` to ask")
	return atGateway(desk, cmd, func(gateway *api.Client, args []string) error {
		if err := gateway.EnableObservation(cmd.Context(), args[0]); err != nil {
			return err
		}
		issue := func(variable, name string, person bool, scopes ...observe.Scope) error {
			if name == "" {
				return nil
			}
			issued, err := gateway.IssueToken(cmd.Context(),
				api.Token{Name: name, Role: api.Member, Workspace: args[0], Person: person, Scopes: scopes})
			if err != nil {
				return err
			}
			return say("%s=%s", variable, shellWord(issued.Value.Reveal()))
		}
		if *owner+*agent == "" {
			return say("Observation is on.")
		}
		if err := issue("OWNER", *owner, true, observe.ScopeManage); err != nil {
			return err
		}
		return issue("AGENT", *agent, false, observe.ScopeRead, observe.ScopeRequest)
	})
}

func enrolTargetCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use: "enrol NAME CONNECTOR", Short: "Take all of an owner's steps for a target (a person, with three codes)",
		Args: cobra.ExactArgs(2),
	}
	return atGateway(desk, cmd, func(gateway *api.Client, args []string) error {
		ctx, name, person := cmd.Context(), args[0], newInterview(cmd.Context())
		if err := announceTarget(ctx, gateway, person, name, args[1]); err != nil {
			return err
		}
		hostKey, err := person.ask(hostKeyQuestion)
		if err != nil {
			return err
		}
		warn("waiting for the connector's probe")
		if err := gateway.AwaitProbe(ctx, name); err != nil {
			return err
		}
		confirmation := observe.Action{Kind: observe.Confirm, Subject: name, HostKey: hostKey}
		if _, err := perform(ctx, gateway, person, confirmation); err != nil {
			return err
		}
		authority, err := perform(ctx, gateway, person, observe.Action{Kind: observe.ShowAuthority, Subject: name})
		if err != nil {
			return err
		}
		return sayEach(`The target is enabled. Give "hostlink-gate install" this authority:`, authority.Text)
	})
}

// announceTarget adds a target, and prints what its connector and its server need.
func announceTarget(ctx context.Context, gateway *api.Client, person interview, name, connector string) error {
	signingKey, err := perform(ctx, gateway, person, observe.Action{Kind: observe.ShowFingerprint})
	if err != nil {
		return err
	}
	project, err := gateway.Project(ctx)
	if err != nil {
		return err
	}
	if err := inviteIfNew(ctx, gateway, connector); err != nil {
		return err
	}
	if err := gateway.AddTarget(ctx, name, connector); err != nil {
		return err
	}
	return sayEach("At the connector:", "  hostlink connector join "+name+" hostlink-gate@HOST --run",
		"On the server, as root:", "  ./hostlink-gate install --project "+shellWord(project.Name)+" --connector "+
			shellWord(connector)+" --target "+shellWord(name)+" --fingerprint "+shellWord(signingKey.Text))
}

// shellWord keeps what a gateway said as text in a line that a shell will run.
func shellWord(text string) string {
	if regexp.MustCompile(`^[\w:/+-]+$`).MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func inviteIfNew(ctx context.Context, gateway *api.Client, name string) error {
	known, err := gateway.Connectors(ctx)
	enrolled := func(c observe.Connector) bool { return c.Name == name && c.State == "enabled" }
	if err != nil || slices.ContainsFunc(known, enrolled) {
		return err
	}
	invitation, err := gateway.InviteConnector(ctx, name)
	if err != nil {
		return err
	}
	return say("Enrolment token, good once and for an hour: %s", invitation.Token.Reveal())
}
