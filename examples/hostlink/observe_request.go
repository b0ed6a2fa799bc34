package main

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/targethost/broker"
)

// queryCommand returns a command whose arguments are a query.
func queryCommand(name, short string, run func(*cobra.Command, broker.Query) error) *cobra.Command {
	cmd := &cobra.Command{
		Use: name + " TARGET OPERATION [JSON]", Short: short, Args: cobra.RangeArgs(2, 3),
		Example: "  hostlink observe " + name + ` web service.status '{"service":"nginx"}'`,
	}
	reason := cmd.Flags().String("reason", "", "tell the approver `WHY`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query := broker.Query{Target: args[0], Operation: args[1], Reason: *reason}
		parameters := cmp.Or(cmd.Flags().Arg(2), "{}")
		decoder := json.NewDecoder(strings.NewReader(parameters))
		decoder.DisallowUnknownFields()
		if !json.Valid([]byte(parameters)) || decoder.Decode(&query.Parameters) != nil {
			return usageError(cmd, `the parameters are not a JSON object that fits a schema of "hostlink observe operations --json"`)
		}
		return run(cmd, query)
	}
	return cmd
}

func (o observer) previewCommand() *cobra.Command {
	return queryCommand("preview", "Check a request without making it", func(cmd *cobra.Command, query broker.Query) error {
		var preview broker.Preview
		if err := o.do(cmd, http.MethodPost, "previews", query, &preview); err != nil {
			return err
		}
		return printJSON(preview)
	})
}

func (o observer) requestCommand() *cobra.Command {
	var key string
	var view requestView
	cmd := queryCommand("request", "Ask for an operation", func(cmd *cobra.Command, query broker.Query) error {
		var request broker.Request
		if err := o.do(cmd, http.MethodPost, "requests", broker.Submission{Query: query, IdempotencyKey: cmp.Or(key, rand.Text())}, &request); err != nil {
			return err
		}
		return o.follow(cmd, request, view)
	})
	cmd.Flags().StringVar(&key, "key", "", "the idempotency `KEY`, which makes a retry safe; by default a new one")
	view = addRequestView(cmd)
	return cmd
}

func (o observer) pollCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "poll ID", Short: "Show a request's state and result", Args: cobra.ExactArgs(1)}
	view := addRequestView(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var request broker.Request
		if err := o.do(cmd, http.MethodGet, "requests/*", nil, &request); err != nil {
			return err
		}
		return o.follow(cmd, request, view)
	}
	return cmd
}

type requestView struct{ wait, asJSON *bool }

func addRequestView(cmd *cobra.Command) requestView {
	return requestView{cmd.Flags().Bool("wait", false, "wait until the request has ended"), jsonFlag(cmd)}
}

// follow prints a request, and fails if the request did.
func (o observer) follow(cmd *cobra.Command, request broker.Request, view requestView) error {
	if *view.wait && request.State == broker.AwaitingApproval {
		warn("waiting for a person to run: hostlink observe approve " + request.ID)
	}
	for *view.wait && !request.State.Ended() {
		if err := o.do(cmd, http.MethodGet, "requests/"+request.ID+"?wait=25", nil, &request); err != nil {
			return err
		}
	}
	var err error
	if *view.asJSON {
		err = printJSON(request)
	} else {
		err = printRequest(request)
	}
	if request.Failure != nil {
		warn(request.Failure.Code + ": " + request.Failure.Message)
		return exitError{exitFailure, err}
	}
	return err
}

func printRequest(request broker.Request) error {
	err := say("%s %s", request.ID, request.State)
	if r := request.Result; r != nil {
		err = errors.Join(err, say("exit status %d, truncated: %t, timed out: %t", r.ExitStatus, r.Truncated, r.TimedOut),
			say("%s", r.Label), sayLines(r.Output))
	}
	return err
}

func sayLines(text string) error {
	for line := range strings.Lines(text) {
		if err := say("%s", strings.TrimSuffix(line, "\n")); err != nil {
			return err
		}
	}
	return nil
}

func (o observer) requestsCommand() *cobra.Command {
	header := []string{"ID", "STATE", "BY", "TARGET", "OPERATION", "PARAMETERS", "REASON"}
	return observeListing(o, "requests", "List the unfinished requests", "requests", header, func(r broker.Request) []string {
		parameters, _ := json.Marshal(r.Parameters) // strings and a number
		return []string{r.ID, string(r.State), r.Requester, r.Target, r.Operation, string(parameters), r.Reason}
	})
}

// ending returns a command that ends a request.
func (o observer) ending(verb, short string) *cobra.Command {
	return &cobra.Command{Use: verb + " ID", Short: short, Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, _ []string) error {
		var request broker.Request
		if err := o.do(cmd, http.MethodPost, "requests/*/"+verb, nil, &request); err != nil {
			return err
		}
		return printRequest(request)
	}}
}

// personal returns a command for an action that needs a person's one-use code.
// The words of use after the first are its subject and its host key.
func (o observer) personal(use, short string, kind broker.ActionKind) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short + " (a person, with a code)", Args: cobra.ExactArgs(strings.Count(use, " "))}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		action := broker.Action{Kind: kind, Subject: cmd.Flags().Arg(0), HostKey: cmd.Flags().Arg(1)}
		if err := o.do(cmd, http.MethodPost, "codes", action, nil); err != nil {
			return err
		}
		warn("the gateway's notifier has sent you a code; check that it names what you mean to do")
		var err error
		if action.Code, err = askHidden(cmd, "Code"); err != nil {
			return err
		}
		var outcome broker.Outcome
		if err := o.do(cmd, http.MethodPost, "actions", action, &outcome); err != nil {
			return err
		}
		return sayLines(outcome.Text)
	}
	return cmd
}
