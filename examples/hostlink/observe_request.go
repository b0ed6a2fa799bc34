package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

// queryCommand returns a command whose arguments are a query.
func queryCommand(desk intake.Desk, name, short string,
	run func(context.Context, *api.Client, observe.Query) error,
) *cobra.Command {
	cmd := &cobra.Command{
		Use: name + " TARGET OPERATION [JSON]", Short: short, Args: cobra.RangeArgs(2, 3),
		Example: "  hostlink observe " + name + ` web service.status '{"service":"nginx"}'`,
	}
	reason := cmd.Flags().String("reason", "", "tell the approver `WHY`")
	return atGateway(desk, cmd, func(gateway *api.Client, args []string) error {
		parameters, err := grant.ParseParameters([]byte(cmp.Or(cmd.Flags().Arg(2), "{}")))
		if err != nil {
			return err
		}
		return run(cmd.Context(), gateway,
			observe.Query{Target: args[0], Operation: args[1], Parameters: parameters, Reason: *reason})
	})
}

func previewCommand(desk intake.Desk) *cobra.Command {
	return queryCommand(desk, "preview", "Check a request without making it",
		func(ctx context.Context, gateway *api.Client, query observe.Query) error {
			return then(printJSON[observe.Preview])(gateway.Preview(ctx, query))
		})
}

func requestCommand(desk intake.Desk) *cobra.Command {
	var key string
	var view requestView
	cmd := queryCommand(desk, "request", "Ask for an operation",
		func(ctx context.Context, gateway *api.Client, query observe.Query) error {
			submission := observe.Submission{Query: query, IdempotencyKey: cmp.Or(key, rand.Text())}
			return then(view.follow(ctx, gateway))(gateway.Submit(ctx, submission))
		})
	cmd.Flags().StringVar(&key, "key", "", "the idempotency `KEY`, which makes a retry safe; by default a new one")
	view = addRequestView(cmd)
	return cmd
}

func pollCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{Use: "poll ID", Short: "Show a request's state and result", Args: cobra.ExactArgs(1)}
	view := addRequestView(cmd)
	return atGateway(desk, cmd, func(gateway *api.Client, args []string) error {
		return then(view.follow(cmd.Context(), gateway))(gateway.Request(cmd.Context(), args[0]))
	})
}

type requestView struct{ wait, asJSON *bool }

func addRequestView(cmd *cobra.Command) requestView {
	return requestView{cmd.Flags().Bool("wait", false, "wait until the request has ended"), jsonFlag(cmd)}
}

// follow returns a function that prints a request, and fails if the request did.
func (v requestView) follow(ctx context.Context, gateway *api.Client) func(observe.Request) error {
	return func(request observe.Request) (err error) {
		if *v.wait && !request.State.Ended() {
			if request.State == observe.AwaitingApproval {
				warn("waiting for a person to run: hostlink observe approve " + request.ID)
			}
			if request, err = gateway.Await(ctx, request.ID); err != nil {
				return err
			}
		}
		err = orJSON(*v.asJSON, printRequest)(request)
		if request.Failure != nil {
			warn(request.Failure.Code + ": " + request.Failure.Message)
			return exitError{exitFailure, err}
		}
		return err
	}
}

func printRequest(request observe.Request) error {
	err := say("%s %s", request.ID, request.State)
	if r := request.Result; r != nil {
		err = errors.Join(err, say("exit status %d, truncated: %t, timed out: %t", r.ExitStatus, r.Truncated,
			r.TimedOut),
			sayEach(r.Label), sayLines(r.Output))
	}
	return err
}

func requestsCommand(desk intake.Desk) *cobra.Command {
	return gatewayList(desk, "requests", "List the unfinished requests", (*api.Client).Requests,
		[]string{"ID", "STATE", "BY", "TARGET", "OPERATION", "PARAMETERS", "REASON"},
		func(r observe.Request) []string {
			parameters, _ := json.Marshal(r.Parameters) // strings and a number
			return []string{r.ID, string(r.State), r.Requester, r.Target, r.Operation, string(parameters), r.Reason}
		})
}

func endingCommand(desk intake.Desk, use, short string,
	end func(*api.Client, context.Context, string) (observe.Request, error),
) *cobra.Command {
	return gatewayOrder(desk, use, short, func(gateway *api.Client, ctx context.Context, id string) error {
		return then(printRequest)(end(gateway, ctx, id))
	}, "")
}

// actionCommand returns a command for what needs a person's one-use code. The
// words of use after the first are its subject and its host key.
func actionCommand(desk intake.Desk, use, short string, kind observe.ActionKind) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short + " (a person, with a code)", Args: cobra.ExactArgs(strings.Count(use, " ")),
	}
	return atGateway(desk, cmd, func(gateway *api.Client, _ []string) error {
		outcome, err := perform(cmd.Context(), gateway, newInterview(cmd.Context()),
			observe.Action{Kind: kind, Subject: cmd.Flags().Arg(0), HostKey: cmd.Flags().Arg(1)})
		if err != nil {
			return err
		}
		return sayLines(outcome.Text)
	})
}

// perform has a code sent, asks for it, and carries the action out.
func perform(
	ctx context.Context, gateway *api.Client, person interview, action observe.Action,
) (outcome observe.Outcome, err error) {
	if err := gateway.SendCode(ctx, action); err != nil {
		return outcome, err
	}
	warn("the gateway's notifier has sent you a code; check that it names what you mean to do")
	if action.Code, err = person.askHidden("Code"); err != nil {
		return outcome, err
	}
	return gateway.Perform(ctx, action)
}
