package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

func observeCommand(desk intake.Desk) *cobra.Command {
	cmd := parent("observe", "Collect evidence from production servers, with no shell",
		enableCommand(desk),
		gatewayOrder(desk, "disable WORKSPACE", "Turn observation off (an operator)",
			(*api.Client).DisableObservation, "Observation is off."),
		gatewayList(desk, "projects", "List where it is on, or was (an operator)", (*api.Client).Projects,
			[]string{"WORKSPACE", "ENABLED"}, func(p observe.Project) []string {
				return []string{p.Name, fmt.Sprint(p.Enabled)}
			}),
		connectorsCommand(desk), targetsCommand(desk), operationsCommand(desk), policyCommand(desk), auditCommand(desk),
		actionCommand(desk, "fingerprint", "Show the signing key's fingerprint", observe.ShowFingerprint),
		previewCommand(desk), requestCommand(desk), requestsCommand(desk), pollCommand(desk),
		endingCommand(desk, "cancel ID", "Cancel a request of your own", (*api.Client).CancelRequest),
		actionCommand(desk, "approve ID", "Approve another's request", observe.Approve),
		endingCommand(desk, "deny ID", "Deny a request that awaits approval", (*api.Client).DenyRequest),
		parent("transcript", "The unmasked output of a request",
			actionCommand(desk, "show ID", "Show it", observe.ShowTranscript),
			gatewayOrder(desk, "rm ID", "Delete it, and keep the audit",
				(*api.Client).DeleteTranscript, "The transcript is deleted.")))
	cmd.Long = cmd.Short + `.

Except for enable, disable and projects, set HOSTLINK_GATEWAY_TOKEN to a member's token from
"hostlink tokens add". The token decides the workspace.`
	return cmd
}

func connectorsCommand(desk intake.Desk) *cobra.Command {
	invite := &cobra.Command{
		Use: "invite NAME", Short: "Print a token to enrol or rotate a connector, once", Args: cobra.ExactArgs(1),
	}
	atGateway(desk, invite, func(gateway *api.Client, args []string) error {
		invitation, err := gateway.InviteConnector(invite.Context(), args[0])
		if err != nil {
			return err
		}
		return sayEach(invitation.Token.Reveal())
	})
	list := gatewayList(desk, "list", "List the connectors", (*api.Client).Connectors,
		[]string{"NAME", "STATE", "ONLINE"},
		func(c observe.Connector) []string { return []string{c.Name, c.State, fmt.Sprint(c.Online)} })
	return parent("connectors", "The programs that carry grants into private networks", invite, list,
		gatewayOrder(desk, "revoke NAME", "Stop a connector and all its targets at once", (*api.Client).RevokeConnector,
			"The connector and its targets are revoked."))
}

func targetsCommand(desk intake.Desk) *cobra.Command {
	add := &cobra.Command{Use: "add NAME CONNECTOR", Short: "Start a target's enrolment", Args: cobra.ExactArgs(2)}
	atGateway(desk, add, func(gateway *api.Client, args []string) error {
		if err := gateway.AddTarget(add.Context(), args[0], args[1]); err != nil {
			return err
		}
		return say("The target is added. " +
			"It is enabled by its connector's doctor and a person's confirmation of its host key.")
	})
	list := gatewayList(desk, "list", "List the targets", (*api.Client).Targets,
		[]string{"NAME", "STATE", "CONNECTOR", "ONLINE", "PROBED", "CONFIRMED", "AUTHORITY"},
		func(t observe.Target) []string {
			return []string{
				t.Name, t.State, t.Connector, fmt.Sprint(t.Online), fmt.Sprint(t.Probed), fmt.Sprint(t.Confirmed),
				fmt.Sprint(t.Authority),
			}
		})
	return parent("targets", "The servers that can be observed", enrolTargetCommand(desk), add, list,
		actionCommand(desk, "confirm NAME SHA256:...", "Confirm a target's host key, as read on the server",
			observe.Confirm),
		actionCommand(desk, "authority NAME", "Print the signed authority for hostlink-gate apply",
			observe.ShowAuthority),
		gatewayOrder(desk, "revoke NAME", "Stop all work on a target at once",
			(*api.Client).RevokeTarget, "The target is revoked."))
}

func operationsCommand(desk intake.Desk) *cobra.Command {
	return gatewayList(desk, "operations", "List the operations; --json has their schemas", (*api.Client).Operations,
		[]string{"NAME", "ALLOWED", "NEEDS APPROVAL", "DESCRIPTION"},
		func(o observe.Operation) []string {
			return []string{o.Name, fmt.Sprint(o.Allowed), fmt.Sprint(o.NeedsApproval), o.Description}
		})
}

func policyCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use: "policy [FLAGS]", Short: "Print the policy, after changing what the flags name", Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	allow := flags.StringSlice("allow", nil, "allow only these `OPERATIONS`")
	unattended := flags.StringSlice("unattended", nil,
		"the `OPERATIONS` that need no approval; adding one takes a person, with a code")
	seconds := flags.Int("seconds", 0, "the time that an operation may take")
	bytes := flags.Int("bytes", 0, "the output that an operation may give")
	keepDays := flags.Int("keep-days", 0, "how long requests and transcripts are kept; 0 is for ever")
	return atGateway(desk, cmd, func(gateway *api.Client, _ []string) error {
		policy, err := gateway.Policy(cmd.Context())
		if err == nil && flags.NFlag() > 0 {
			setIf(flags.Changed("allow"), &policy.Operations, *allow)
			setIf(flags.Changed("unattended"), &policy.Unattended, *unattended)
			setIf(flags.Changed("seconds"), &policy.Limits.Seconds, *seconds)
			setIf(flags.Changed("bytes"), &policy.Limits.Bytes, *bytes)
			setIf(flags.Changed("keep-days"), &policy.KeepDays, *keepDays)
			if _, err = gateway.SetPolicy(cmd.Context(), policy); errors.Is(err, observe.ErrCodeNeeded) {
				_, err = perform(cmd.Context(), gateway, newInterview(cmd.Context()),
					observe.Action{Kind: observe.ChangePolicy, Policy: policy})
			}
			if err == nil {
				policy, err = gateway.Policy(cmd.Context())
			}
		}
		return then(printJSON[observe.Policy])(policy, err)
	})
}

func setIf[T any](given bool, field *T, value T) {
	if given {
		*field = value
	}
}

func auditCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{Use: "audit [--after N]", Short: "List the audit's events", Args: cobra.NoArgs}
	asJSON, after := jsonFlag(cmd), cmd.Flags().Uint64("after", 0, "start after the event with this `NUMBER`")
	return atGateway(desk, cmd, func(gateway *api.Client, _ []string) error {
		events, err := gateway.Audit(cmd.Context(), *after)
		if err != nil {
			return err
		}
		return printList(*asJSON, events, []string{"N", "TIME", "EVENT", "BY", "ABOUT"},
			func(e observe.Event) []string {
				about := strings.Fields(strings.Join([]string{e.Connector, e.Target, e.Operation, e.Request, e.Code}, " "))
				return []string{
					fmt.Sprint(e.Sequence), e.Time.Format(time.RFC3339), e.Kind, e.Actor, strings.Join(about, " "),
				}
			})
	})
}
