package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/live"
)

// queues are all that this user can answer: those of their own runs, and a gateway's.
type queues struct {
	registry live.Registry
	gateway  *api.Client // nil if there is none
	space    api.Space   // unless zero, leaves out all but a part of the gateway
}

// atQueues makes run the work of cmd, and returns cmd. space may be nil.
func atQueues(desk intake.Desk, cmd *cobra.Command, space *api.Space,
	run func(context.Context, *queues, []string) error,
) *cobra.Command {
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if slices.Contains(args, "") { // as an unset variable leaves it
			return usageError(cmd, "an argument is empty")
		}
		home, err := desk.HomeDir()
		if err != nil {
			return err
		}
		q := &queues{registry: live.In(home), space: *cmp.Or(space, new(api.Space))}
		if q.gateway, err = q.findGateway(cmd.Context(), desk); err != nil {
			return err
		}
		if q.gateway != nil {
			defer q.gateway.Close()
		}
		return run(cmd.Context(), q, args)
	}
	return cmd
}

// findGateway returns nil if no gateway was asked for, and none runs on this computer.
func (q *queues) findGateway(ctx context.Context, desk intake.Desk) (*api.Client, error) {
	gateway, err := gatewayClient(desk)
	if os.Getenv("HOSTLINK_GATEWAY") != "" || q.space != (api.Space{}) {
		return gateway, err
	}
	if err == nil {
		if _, absent := gateway.Approvals(ctx, q.space); !errors.Is(absent, api.ErrNoGateway) {
			return gateway, nil
		}
		gateway.Close()
	} else if !errors.Is(err, api.ErrNoGateway) {
		return nil, err
	}
	return nil, nil //nolint:nilnil // having none is no failure
}

// local returns what waits in the user's own runs, in the form of a gateway's.
func (q *queues) local(runs []live.Run) (waiting []api.Approval, questions []approval.Question) {
	if q.space != (api.Space{}) {
		return nil, nil
	}
	for _, run := range runs {
		for _, pending := range run.Waiting {
			var servers []string
			for id := range strings.SplitSeq(pending.Host, ",") {
				servers = append(servers, run.Servers[id])
			}
			pending.Run = cmp.Or(pending.Run, run.Name())
			waiting = append(waiting, api.Approval{Pending: pending, Connection: strings.Join(servers, ",")})
		}
		questions = append(questions, run.Questions...)
	}
	return waiting, questions
}

func (q *queues) list(ctx context.Context) ([]api.Approval, []approval.Question, error) {
	waiting, questions := q.local(q.registry.Runs(ctx))
	if q.gateway == nil {
		return waiting, questions, nil
	}
	more, err := q.gateway.Approvals(ctx, q.space)
	return append(waiting, more...), questions, err
}

func (q *queues) standing(ctx context.Context) (answers []approval.Standing, _ error) {
	for _, run := range q.registry.Runs(ctx) {
		for _, answer := range run.Standing {
			answer.Run = cmp.Or(answer.Run, run.Name())
			answers = append(answers, answer)
		}
	}
	if q.gateway == nil {
		return answers, nil
	}
	more, err := q.gateway.Standing(ctx)
	return append(answers, more...), err
}

func (q *queues) answer(ctx context.Context, id string, answer approval.Answer) error {
	answer.By = "hostlink approvals" // a gateway goes by the token's name instead
	err := q.registry.Answer(ctx, id, answer)
	if q.gateway != nil && errors.Is(err, live.ErrNotFound) {
		return q.gateway.Answer(ctx, id, answer)
	}
	return err
}

func (q *queues) withdraw(ctx context.Context, id string) error {
	err := q.registry.Withdraw(ctx, id)
	if q.gateway != nil && errors.Is(err, live.ErrNotFound) {
		return q.gateway.Withdraw(ctx, id)
	}
	return err
}
