package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hostlink-sdk/hostlink/intake"
)

// usageError says how a command line is wrong. It must quote nothing that was
// typed, since a password in the wrong place is a common way to get one wrong.
func usageError(cmd *cobra.Command, format string, args ...any) error {
	return intake.ErrBadArguments.Errorf(format, args...).Next("See %s --help", cmd.CommandPath())
}

// checkUsage turns cobra's complaints about cmd and the commands below it, which
// quote what was typed, into usage errors.
func checkUsage(cmd *cobra.Command) {
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return tellClient(cmd, flagError(cmd, err)) })
	cmd.DisableFlagsInUseLine = true
	if !cmd.Runnable() {
		cmd.Args, cmd.RunE = cobra.ArbitraryArgs, missingCommand
	}
	positional := cmd.Args
	check := func(cmd *cobra.Command, args []string) error {
		if positional != nil && positional(cmd, args) != nil {
			return usageError(cmd, "the arguments do not fit %q", cmd.UseLine())
		}
		if name := emptyFlag(cmd); name != "" {
			return usageError(cmd, "--%s needs a value", name)
		}
		// These two name flags, and none of their values.
		if err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
			return usageError(cmd, "%w", err)
		}
		return nil
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error { return tellClient(cmd, check(cmd, args)) }
	for _, sub := range cmd.Commands() {
		checkUsage(sub)
	}
}

// emptyFlag names a flag that is empty, as an unset variable leaves it. That must
// not pass for not given, whose default may be another host, folder or key.
func emptyFlag(cmd *cobra.Command) (name string) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if remark := flag.Name == "label" || flag.Name == "reason"; flag.Value.String() == "" && !remark {
			name = flag.Name
		}
	})
	return name
}

func missingCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		cmd.SetOut(cmd.ErrOrStderr())
		return exitError{exitUsage, cmd.Help()}
	}
	cmd.SuggestionsMinimumDistance = 2
	what := fmt.Sprintf("%s has no such command", cmd.CommandPath())
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		what += " (it has " + strings.Join(near, " and ") + ")"
	}
	return usageError(cmd, "%s", what)
}

func flagError(cmd *cobra.Command, err error) error {
	if bare, ok := errors.AsType[*pflag.ValueRequiredError](err); ok {
		return usageError(cmd, "--%s needs a value", bare.GetFlag().Name)
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return usageError(cmd, "--%s cannot take that value", invalid.GetFlag().Name)
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if ok && unknown.GetSpecifiedShortnames() == "" &&
		regexp.MustCompile(`^[a-z-]{1,24}$`).MatchString(unknown.GetSpecifiedName()) {
		return usageError(cmd, "%s has no flag --%s", cmd.CommandPath(), unknown.GetSpecifiedName())
	}
	return usageError(cmd, "%s was given a flag that it does not have", cmd.CommandPath())
}

// parent returns a command that only holds others.
func parent(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short}
	cmd.AddCommand(commands...)
	return cmd
}

// leaf returns a command that has no flags, and takes exactly one argument.
func leaf(use, short string, run func(ctx context.Context, arg string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return run(cmd.Context(), args[0])
		}}
}

// listing returns the command "list", which prints a table or, with --json, an array.
func listing[T any](short string, fetch func() ([]T, error), header []string, row func(T) []string) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: short, Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		items, err := fetch()
		if err != nil {
			return err
		}
		return printList(*asJSON, items, header, row)
	}
	return cmd
}

// jsonFlag gives cmd the flag --json.
func jsonFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print JSON")
}
