package main

import (
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/receipt"
)

func receiptListCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Short: "List this computer's runs that made a call, newest first", Args: cobra.NoArgs,
		Example: "  hostlink receipt list --host box.example.com --since 7d",
	}
	host := cmd.Flags().String("host", "", "only runs on `HOST`: its id, its name or its address")
	since := cmd.Flags().String("since", "", "only runs that were going after `WHEN`: 7d, 90m or 2026-03-01")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		from, ok := parseSince(*since)
		if !ok {
			return usageError(cmd, "--since takes an age such as 7d or 90m, or a date such as 2026-03-01")
		}
		dir, err := runsDir(desk)
		if err != nil {
			return err
		}
		runs, unread := receipt.List(dir)
		runs = slices.DeleteFunc(runs, func(run receipt.Run) bool {
			return run.State != receipt.Open && run.Ended.Before(from) || *host != "" && !hasHost(run, *host)
		})
		header := []string{"STARTED", "STATE", "HOSTS", "CALLS", "FOLDER"}
		return errors.Join(printList(*asJSON, runs, header, receiptRow), unread)
	}
	return cmd
}

func runsDir(desk intake.Desk) (string, error) {
	home, err := desk.HomeDir()
	return filepath.Join(home, "runs"), err
}

// parseSince reads an age or a local date. The empty text is the zero time.
func parseSince(text string) (_ time.Time, ok bool) {
	if count, inDays := strings.CutSuffix(text, "d"); inDays {
		days, err := strconv.ParseUint(count, 10, 16)
		return time.Now().AddDate(0, 0, -int(days)), err == nil
	}
	if age, err := time.ParseDuration(text); err == nil {
		return time.Now().Add(-age), age >= 0
	}
	date, err := time.ParseInLocation(time.DateOnly, text, time.Local)
	return date, err == nil || text == ""
}

func hasHost(run receipt.Run, name string) bool {
	return slices.ContainsFunc(run.Hosts, func(host receipt.Host) bool {
		return strings.EqualFold(host.ID, name) || strings.EqualFold(host.Server, name) || host.Address == name
	})
}

func receiptRow(run receipt.Run) []string {
	var hosts []string
	for _, host := range run.Hosts {
		hosts = append(hosts, host.ID+"="+host.Server)
	}
	return []string{localTime(run.Started), string(run.State), commaList(hosts), strconv.Itoa(run.Calls()), run.Dir}
}
