package main

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/broker"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

const observePath = "/v1/observe/"

// An observer makes the commands of a gateway's observation mode.
type observer struct{ desk intake.Desk }

func observeCommand(desk intake.Desk) *cobra.Command {
	o := observer{desk}
	cmd := parent("observe", "Collect evidence from production servers, with no shell",
		o.order("enable WORKSPACE", "Turn observation on (an operator)", http.MethodPut, "projects/*", "Observation is on."),
		o.order("disable WORKSPACE", "Turn observation off (an operator)", http.MethodDelete, "projects/*", "Observation is off."),
		o.connectorsCommand(), o.targetsCommand(), o.operationsCommand(), o.policyCommand(), o.auditCommand(),
		o.personal("fingerprint", "Show the signing key's fingerprint", broker.ShowFingerprint),
		o.previewCommand(), o.requestCommand(), o.requestsCommand(), o.pollCommand(),
		o.ending("cancel", "Cancel a request of your own"),
		o.personal("approve ID", "Approve another's request", broker.Approve),
		o.ending("deny", "Deny a request that awaits approval"),
		parent("transcript", "The unmasked output of a request",
			o.personal("show ID", "Show it", broker.ShowTranscript),
			o.order("rm ID", "Delete it, and keep the audit", http.MethodDelete, "transcripts/*", "The transcript is deleted.")))
	cmd.Long = cmd.Short + `.

Except for enable and disable, set HOSTLINK_GATEWAY_TOKEN to a member's token from
"hostlink tokens add". The token decides the workspace.`
	return cmd
}

// do calls a route under /v1/observe. A star in path stands for the command's first argument.
func (o observer) do(cmd *cobra.Command, method, path string, in, out any) error {
	client, err := gatewayClient(o.desk)
	if err != nil {
		return err
	}
	defer client.Close()
	return client.Do(cmd.Context(), method, observePath+strings.Replace(path, "/*", memberPath("", cmd.Flags().Arg(0)), 1), in, out)
}

// order returns a command that names one thing and sends no body.
func (o observer) order(use, short, method, path, done string) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, _ []string) error {
		if err := o.do(cmd, method, path, nil, nil); err != nil {
			return err
		}
		return say("%s", done)
	}}
}

// observeListing returns a command that prints what a route lists.
func observeListing[T any](o observer, use, short, path string, header []string, row func(T) []string) *cobra.Command {
	cmd := gatewayList(o.desk, short, observePath+path, false, header, row)
	cmd.Use = use
	return cmd
}

func (o observer) connectorsCommand() *cobra.Command {
	invite := &cobra.Command{Use: "invite NAME", Short: "Print a token to enrol or rotate a connector, once", Args: cobra.ExactArgs(1)}
	invite.RunE = func(cmd *cobra.Command, _ []string) error {
		var invitation api.Invitation
		if err := o.do(cmd, http.MethodPost, "connectors/*/invitation", nil, &invitation); err != nil {
			return err
		}
		return say("%s", invitation.Token)
	}
	return parent("connectors", "The programs that carry grants into private networks", invite,
		observeListing(o, "list", "List the connectors", "connectors", []string{"NAME", "STATE", "ONLINE"}, func(c broker.ConnectorStatus) []string {
			return []string{c.Name, c.State, strconv.FormatBool(c.Online)}
		}),
		o.order("revoke NAME", "Stop a connector and all its targets at once", http.MethodDelete, "connectors/*", "The connector and its targets are revoked."))
}

func (o observer) targetsCommand() *cobra.Command {
	add := &cobra.Command{Use: "add NAME CONNECTOR", Short: "Start a target's enrolment", Args: cobra.ExactArgs(2)}
	add.RunE = func(cmd *cobra.Command, args []string) error {
		if err := o.do(cmd, http.MethodPut, "targets/*", api.Placement{Connector: args[1]}, nil); err != nil {
			return err
		}
		return say("The target is added. It is enabled by its connector's doctor and a person's confirmation of its host key.")
	}
	header := []string{"NAME", "STATE", "CONNECTOR", "ONLINE", "PROBED", "CONFIRMED", "AUTHORITY"}
	return parent("targets", "The servers that can be observed", add,
		observeListing(o, "list", "List the targets", "targets", header, func(t broker.Target) []string {
			yes := strconv.FormatBool
			return []string{t.Name, t.State, t.Connector, yes(t.Online), yes(t.Probed), yes(t.Confirmed), strconv.FormatUint(t.Authority, 10)}
		}),
		o.personal("confirm NAME SHA256:...", "Confirm a target's host key, as read on the server", broker.Confirm),
		o.personal("authority NAME", "Print the signed authority for hostlink-gate apply", broker.ShowAuthority),
		o.order("revoke NAME", "Stop all work on a target at once", http.MethodDelete, "targets/*", "The target is revoked."))
}

func (o observer) operationsCommand() *cobra.Command {
	header := []string{"NAME", "ALLOWED", "NEEDS APPROVAL", "DESCRIPTION"}
	return observeListing(o, "operations", "List the operations; --json has their schemas", "operations", header, func(op broker.Operation) []string {
		return []string{op.Name, strconv.FormatBool(op.Allowed), strconv.FormatBool(op.NeedsApproval), op.Description}
	})
}

func (o observer) policyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "policy [FLAGS]", Short: "Print the policy, after changing what the flags name", Args: cobra.NoArgs}
	flags := cmd.Flags()
	allow := flags.StringSlice("allow", nil, "allow only these `OPERATIONS`")
	unattended := flags.StringSlice("unattended", nil, "the `OPERATIONS` that need no approval")
	seconds := flags.Int("seconds", 0, "the time that an operation may take")
	bytes := flags.Int("bytes", 0, "the output that an operation may give")
	keepDays := flags.Int("keep-days", 0, "how long requests and transcripts are kept; 0 is for ever")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var policy broker.Policy
		err := o.do(cmd, http.MethodGet, "policy", nil, &policy)
		if err == nil && flags.NFlag() > 0 {
			setIf(flags.Changed("allow"), &policy.Operations, *allow)
			setIf(flags.Changed("unattended"), &policy.Unattended, *unattended)
			setIf(flags.Changed("seconds"), &policy.Limits.Seconds, *seconds)
			setIf(flags.Changed("bytes"), &policy.Limits.Bytes, *bytes)
			setIf(flags.Changed("keep-days"), &policy.KeepDays, *keepDays)
			err = o.do(cmd, http.MethodPut, "policy", policy, &policy)
		}
		if err != nil {
			return err
		}
		return printJSON(policy)
	}
	return cmd
}

func setIf[T any](given bool, field *T, value T) {
	if given {
		*field = value
	}
}

func (o observer) auditCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "audit [--after N]", Short: "List the audit's events", Args: cobra.NoArgs}
	asJSON, after := jsonFlag(cmd), cmd.Flags().Uint64("after", 0, "start after the event with this `NUMBER`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var events []broker.Event
		for {
			var page []broker.Event
			if err := o.do(cmd, http.MethodGet, "audit?after="+strconv.FormatUint(*after, 10), nil, &page); err != nil {
				return err
			}
			if len(page) == 0 {
				break
			}
			events, *after = append(events, page...), page[len(page)-1].Sequence
		}
		return printList(*asJSON, events, []string{"N", "TIME", "EVENT", "BY", "ABOUT"}, func(e broker.Event) []string {
			about := strings.Fields(strings.Join([]string{e.Connector, e.Target, e.Operation, e.Request, e.Code}, " "))
			return []string{strconv.FormatUint(e.Sequence, 10), e.Time.Format(time.RFC3339), e.Kind, e.Actor, strings.Join(about, " ")}
		})
	}
	return cmd
}
