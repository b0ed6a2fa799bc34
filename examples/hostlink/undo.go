package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/undo"
)

func undoCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "undo RUN-FLAGS RUN-DIR [--yes] [--key FILE]",
		Short: "Take back a finished run's changes to files",
		Long: `Take back what a finished run's file tools changed, newest first, from the diffs
in its receipt. It shows its plan and asks. A file that cannot come back byte
for byte is named and left alone, and the exit status is then 1.

What commands and shells did is not undone.`,
		Example: "  hostlink undo --intake admin@box RUN-DIR",
		Args:    cobra.ExactArgs(1),
	}
	yes := cmd.Flags().Bool("yes", false, "do not ask")
	key := addKeyFlag(cmd)
	flags := addRunFlags(cmd, desk)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		signer, err := key()
		if err != nil {
			return err
		}
		changes, err := undo.Open(args[0], signer)
		if err != nil {
			return err
		}
		desk := attended(flags.desk)
		flags.values.Sudo = changes.NeedsSudo()
		config, err := flags.configure(cmd.Context(), desk)
		if err != nil {
			return err
		}
		config.Tools = changes.Tools()
		run, err := flags.start(cmd.Context(), config)
		if err != nil {
			return err
		}
		confirm := func(planned int) error {
			switch {
			case *yes || planned == 0:
				return nil
			case desk.Prompter == nil:
				return usageError(cmd, "nothing was changed, as there is no terminal to ask at; give --yes")
			}
			return confirmUndo(cmd.Context(), desk.Prompter, planned)
		}
		return errors.Join(takeBack(cmd.Context(), changes, run, confirm), run.Close())
	}
	return cmd
}

func confirmUndo(ctx context.Context, person intake.Prompter, planned int) error {
	answer, err := person.Ask(ctx, intake.Question{Text: "Undo " + counted(planned, "change") + "? (yes/no)"})
	if err != nil {
		return err
	}
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "yes" && answer != "y" {
		return exitError{exitFailure, say("Nothing was changed.")}
	}
	return nil
}

// takeBack shows the plan, and applies it unless confirm fails.
func takeBack(ctx context.Context, changes *undo.Undo, run *runner.Run, confirm func(planned int) error) error {
	plan, err := changes.Plan(ctx, run)
	if err != nil {
		return err
	}
	if err := plan.Show(os.Stdout); err != nil {
		return err
	}
	if err := confirm(plan.Possible()); err != nil {
		return err
	}
	before := slices.Clone(plan.Steps)
	err = plan.Apply(ctx)
	done := 0
	for i, step := range plan.Steps {
		if step.Done && !step.OwnerLost {
			done++
		}
		if step.OwnerLost {
			warn(step.String())
		} else if !step.Done && before[i].Obstacle == nil {
			warn("not done: " + step.String())
		}
	}
	err = errors.Join(err, say("Undone: %d of %s.", done, counted(len(plan.Steps), "change")))
	if done < len(plan.Steps) {
		return exitError{exitFailure, err}
	}
	return err
}
