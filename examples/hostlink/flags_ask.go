package main

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
)

// askFlags say which calls wait, and who hears of them.
type askFlags struct {
	ask        []string
	onApproval string
}

func (f *askFlags) addAsk(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.ask, "ask", nil,
		"the `CLASSES` of call that wait for you: read,write,destructive; ID=CLASSES for one host")
	cmd.Flags().StringVar(&f.onApproval, "on-approval", "", "start this `PROGRAM` for each call that waits")
}

// program returns the path of the program that is told of approvals, or "" if there is none.
func (f *askFlags) program(cmd *cobra.Command) (string, error) {
	if !cmd.Flags().Changed("on-approval") {
		return "", nil
	}
	path, err := exec.LookPath(f.onApproval)
	if err != nil {
		return "", usageError(cmd, "--on-approval names no program that can be run")
	}
	return filepath.Abs(path)
}

// checkAskedHosts refuses a misspelt host, which could leave the real one unguarded.
func checkAskedHosts(cmd *cobra.Command, answers intake.Answers, byHost map[string]approval.Classes) error {
	ids := hostIDs(answers)
	for id := range byHost {
		if !slices.Contains(ids, id) {
			return usageError(cmd, "--ask names a host that is none of [%s]", strings.Join(ids, ", "))
		}
	}
	return nil
}

func hostIDs(answers intake.Answers) (ids []string) {
	for _, answer := range answers {
		ids = append(ids, answer.ID)
	}
	return ids
}
