package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/intake/tty"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/live"
)

func approvalsCommand(desk intake.Desk) *cobra.Command {
	return parent("approvals", "Decide on the calls that wait, in your own runs or a gateway's",
		approvalsListCommand(desk), approvalsWatchCommand(desk), approvalsAllowCommand(desk),
		approvalsDenyCommand(desk), approvalsStandingCommand(desk), approvalsWithdrawCommand(desk),
		approvalsReplyCommand(desk))
}

func approvalsListCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "Show the calls that wait, each in full", Args: cobra.NoArgs}
	asJSON, space := jsonFlag(cmd), anySpaceFlags(cmd)
	return atQueues(desk, cmd, space, func(ctx context.Context, q *queues, _ []string) error {
		waiting, questions, err := q.list(ctx)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(append([]api.Approval{}, waiting...)) // [], not null
		case len(waiting)+len(questions) == 0:
			return say("No call waits.")
		}
		for _, pending := range waiting {
			err = cmp.Or(err, printPending(pending))
		}
		for _, question := range questions {
			err = cmp.Or(err, printQuestion(question))
		}
		return err
	})
}

func approvalsAllowCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{Use: "allow ID", Short: "Let a call go ahead, once or for a while", Args: cobra.ExactArgs(1)}
	answer := approval.Answer{Allow: true}
	cmd.Flags().DurationVar(&answer.For, "for", 0, "also allow this exact call for a `TIME`, such as 15m")
	class := cmd.Flags().Bool("class", false, "with --for: all calls of its class on that host, but for sudo")
	cmd.Flags().BoolVar(&answer.Sudo, "sudo", false, "with --class: also under sudo or as another user")
	return atQueues(desk, cmd, nil, func(ctx context.Context, q *queues, args []string) error {
		switch stands := cmd.Flags().Changed("for"); {
		case *class && !stands, answer.Sudo && !*class:
			return usageError(cmd, "--sudo needs --class, and --class needs --for")
		case *class:
			answer.Covers = approval.SameClass
		case stands:
			answer.Covers = approval.SameCall
		}
		if err := q.answer(ctx, args[0], answer); err != nil {
			return err
		}
		if answer.Covers == approval.Once {
			return say("Allowed once.")
		}
		return say("Allowed until %s. To end that sooner: hostlink approvals withdraw %s",
			localTime(time.Now().Add(answer.For)), args[0])
	})
}

func approvalsDenyCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{Use: "deny ID", Short: "Refuse a call", Args: cobra.ExactArgs(1)}
	reason := cmd.Flags().String("reason", "", "`TEXT` for the agent")
	return atQueues(desk, cmd, nil, func(ctx context.Context, q *queues, args []string) error {
		if err := q.answer(ctx, args[0], approval.Answer{Reason: *reason}); err != nil {
			return err
		}
		return say("Denied.")
	})
}

func approvalsStandingCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{Use: "standing", Short: "Show the answers that allow calls for a while", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	return atQueues(desk, cmd, nil, func(ctx context.Context, q *queues, _ []string) error {
		answers, err := q.standing(ctx)
		if err != nil {
			return err
		}
		return printList(*asJSON, answers, []string{"ID", "RUN", "UNTIL", "BY", "ALLOWS"}, standingRow)
	})
}

func standingRow(s approval.Standing) []string {
	allows := s.String()
	if s.Covers == approval.SameCall {
		allows += ": " + ansi.Truncate(tty.Printable(s.Call), 120, "…")
	}
	return []string{s.ID, s.Run, localTime(s.Until), s.By, allows}
}

func approvalsWithdrawCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{Use: "withdraw ID", Short: "End a standing answer", Args: cobra.ExactArgs(1)}
	return atQueues(desk, cmd, nil, func(ctx context.Context, q *queues, args []string) error {
		if err := q.withdraw(ctx, args[0]); err != nil {
			return err
		}
		return say("Withdrawn.")
	})
}

func approvalsReplyCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use: "reply ID", Short: "Type what a sign-in asks for, such as a one-time code", Args: cobra.ExactArgs(1),
	}
	return atQueues(desk, cmd, nil, func(ctx context.Context, q *queues, args []string) error {
		_, questions := q.local(q.registry.Runs(ctx))
		i := slices.IndexFunc(questions, func(question approval.Question) bool { return question.ID == args[0] })
		if i < 0 {
			return live.ErrNotFound.Errorf("no question with that id is waiting").Next("List the approvals again")
		}
		terminal, err := tty.Open()
		if err != nil {
			return err
		}
		reply, err := terminal.Ask(ctx, intake.Question{Text: questions[i].Text, Hidden: questions[i].Hidden})
		if err = errors.Join(err, terminal.Close()); err != nil {
			return err
		}
		return q.registry.Reply(ctx, args[0], reply)
	})
}

// printPending puts the server and the id last, so that they stand by the end of a long call. A
// request makes its own text visible.
func printPending(pending api.Approval) error {
	_, err := fmt.Printf("%sserver: %s\nuntil:  %s\nid:     %s\n\n", pending.Request, tty.Printable(serverOf(pending)),
		localTime(pending.Expires), tty.Printable(pending.ID))
	return err
}

func serverOf(pending api.Approval) string {
	if pending.Space == (api.Space{}) {
		return pending.Connection
	}
	return pending.Connection + " in " + spaceName(pending.Space)
}

func printQuestion(question approval.Question) error {
	text := question.Text + "\n"
	if !question.Notice {
		text += "Answer with: hostlink approvals reply " + question.ID + "\n"
	}
	return sayLines(text + "\n")
}
