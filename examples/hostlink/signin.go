package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
)

func signinCommand(desk intake.Desk) *cobra.Command {
	return parent("signin", "Keep sign-ins in the system keychain", signinSaveCommand(desk),
		listing("List the saved sign-ins, without their secrets", desk.SignIns, []string{"SERVER", "SAVED", "HOLDS"},
			signinRow),
		leaf("rm SERVER", "Take a sign-in out of the keychain", desk.RemoveSignIn))
}

func signinSaveCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use: "save [--intake SERVER]", Short: "Sign in, and save the sign-in once it has worked", Args: cobra.NoArgs,
		Example: "  hostlink signin save --intake admin@box.example.com",
	}
	flags := addHostFlags(cmd, desk)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		saved, err := attended(flags.desk).SaveSignIns(cmd.Context(), flags.values)
		if len(saved) > 0 {
			forgetRefusals(desk)
		}
		for _, entry := range saved {
			err = errors.Join(err, say("Saved the sign-in for %s.", entry.Name))
		}
		return err
	}
	return cmd
}

// refusalsDir returns where runs note a refused password, or "" if there is no such place.
func refusalsDir(desk intake.Desk) string {
	home, err := desk.HomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, "refusals")
}

// forgetRefusals lets the next run try a sign-in that has just been put right.
func forgetRefusals(desk intake.Desk) { _ = os.RemoveAll(refusalsDir(desk)) } // the notes lapse in any case

func signinRow(s intake.SavedSignIn) []string {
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
}
