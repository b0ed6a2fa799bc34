package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
)

func scheduleCommand(desk intake.Desk) *cobra.Command {
	remove := func(_ context.Context, name string) error { return desk.RemoveSchedule(name) }
	return parent("schedule", "Keep the answers for runs that nobody attends", scheduleCreateCommand(desk),
		listing("List the schedules", desk.Schedules, []string{"NAME", "CREATED", "HOSTS"}, scheduleRow),
		leaf("rm NAME", "Remove a schedule, and leave its sign-ins in the keychain", remove))
}

func scheduleCreateCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use: "create NAME [--intake SERVER]", Short: "Take the server, the sign-in and the host key once", Args: cobra.ExactArgs(1),
		Example: "  hostlink schedule create nightly --intake admin@box.example.com",
	}
	flags := addHostFlags(cmd, desk).addManifest().addTools().addOptions()
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if _, err := flags.chooseTools(); err != nil {
			return err
		}
		m, err := flags.loadManifest()
		if err != nil {
			return err
		}
		schedule, err := attended(flags.desk).CreateSchedule(cmd.Context(), args[0], m, flags.values)
		if err != nil {
			return err
		}
		return say("Created. Give any run --schedule %s, from cron or a systemd timer.", schedule.Name)
	}
	return cmd
}

func scheduleRow(s intake.Schedule) []string {
	var hosts []string
	for _, host := range s.Hosts {
		hosts = append(hosts, host.ID+"="+host.Address)
	}
	return []string{s.Name, s.Created.Local().Format(time.DateOnly), strings.Join(hosts, " ")}
}
