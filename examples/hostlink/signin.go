package main

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
)

func signinCommand(desk intake.Desk) *cobra.Command {
	remove := &cobra.Command{
		Use: "rm SERVER", Short: "Take a sign-in out of the keychain", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return desk.RemoveSignIn(cmd.Context(), args[0]) },
	}
	return parent("signin", "Keep sign-ins in the system keychain", signinSaveCommand(desk), signinListCommand(desk), remove)
}

func signinSaveCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use: "save [--intake SERVER]", Short: "Sign in, and save the sign-in once it has worked", Args: cobra.NoArgs,
		Example: "  hostlink signin save --intake admin@box.example.com",
	}
	flags := addHostFlags(cmd, desk)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		defer flags.attend()()
		saved, err := flags.desk.SaveSignIns(cmd.Context(), flags.values)
		for _, entry := range saved {
			err = errors.Join(err, say("Saved the sign-in for %s.", entry.Name))
		}
		return err
	}
	return cmd
}

func signinListCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the saved sign-ins, without their secrets", Args: cobra.NoArgs}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		saved, err := desk.SignIns()
		if err != nil {
			return err
		}
		return printList(*asJSON, saved, []string{"SERVER", "SAVED", "HOLDS"}, func(s intake.SavedSignIn) []string {
			var holds []string
			for _, path := range s.KeyFiles {
				holds = append(holds, "key "+path)
			}
			if s.Password {
				holds = append(holds, "password")
			}
			if s.Sudo {
				holds = append(holds, "sudo password")
			}
			return []string{s.Name, s.Saved.Local().Format(time.DateOnly), strings.Join(holds, ", ")}
		})
	}
	return cmd
}
