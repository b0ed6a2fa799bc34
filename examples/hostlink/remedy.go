package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// remedies spells each remedy for the command line. The word in braces gives way
// to the remedy's subject, where that is known.
var remedies = map[hostlink.Remedy]string{
	hostlink.SetServer:       "--intake {ID}=SERVER",
	hostlink.SetSignIn:       "--host-key {ID}=PATH or --host-password {ID}=VARIABLE",
	hostlink.SetPassword:     "--host-password {ID}=VARIABLE",
	hostlink.SetPassphrase:   "--host-passphrase {ID}=VARIABLE",
	hostlink.SetSudoPassword: "--host-sudo-password {ID}=VARIABLE",
	hostlink.SetShell:        "--host-shell {ID}=posix|raw|sftp",
	hostlink.SetFingerprint:  "--host-fingerprint {SHA256:...}, with ID= before it if there are several hosts",
	hostlink.SetNetworks:     "--allow-network CIDR",
	hostlink.SetTunnel:       "or --allow-tunnel, if you trust that route to lead to the server",
	hostlink.SetScratch:      "--scratch DIR",
	hostlink.SaveSignIn:      "hostlink signin save --intake {SERVER}",
	hostlink.ListSignIns:     "hostlink signin list",
	hostlink.ShowHostKeys:    "hostlink hostkey show {SERVER}",
	hostlink.AcceptHostKey:   "hostlink hostkey accept {SERVER}",
	hostlink.ForgetHostKey:   "hostlink hostkey forget {SERVER}",
	hostlink.ListSchedules:   "hostlink schedule list",
	hostlink.RemoveSchedule:  "hostlink schedule rm {NAME}",
}

// advise adds to err's next step the flag or the command that it calls for, in a form that
// works after cmd. That is nil if it is not known.
func advise(cmd *cobra.Command, err error) error {
	failure, ok := errors.AsType[*hostlink.Error](err)
	if !ok {
		return err
	}
	remedy, subject := failure.Suggestion()
	spelling := remedies[remedy]
	if cmd != nil {
		spelling = fitted(cmd, remedy, spelling)
	}
	if spelling == "" {
		return err
	}
	if _, rest, found := strings.Cut(spelling, "{"); found {
		word, _, _ := strings.Cut(rest, "}")
		spelling = strings.ReplaceAll(spelling, "{"+word+"}", cmp.Or(subject, word))
	}
	return failure.Next("%s (%s)", cmp.Or(failure.NextStep(), "Start again with another setting"), spelling).
		Suggest("", "")
}

// fitted returns a remedy's spelling as one that works for cmd, or "" if there is none.
func fitted(cmd *cobra.Command, remedy hostlink.Remedy, spelling string) string {
	_, rest, isFlag := strings.Cut(spelling, "--")
	flag := strings.TrimSuffix(strings.Split(rest, " ")[0], ",")
	isFlag = isFlag && !strings.HasPrefix(spelling, "hostlink ")
	if schedule := cmd.Flag("schedule"); schedule != nil && schedule.Changed {
		again := fmt.Sprintf("hostlink schedule rm %s, then hostlink schedule create %[1]s", schedule.Value)
		switch {
		case remedy == hostlink.SaveSignIn: // it may have an entry of its own
			return again
		case isFlag && remedy != hostlink.SetScratch:
			return again + " with --" + rest
		}
	}
	switch {
	case isFlag && cmd.Flag(flag) == nil:
		return ""
	case isFlag && cmd.Flag("intake") == nil: // the command is about one host, which has no id
		spelling, _, _ = strings.Cut(spelling, ", with ID=")
		return strings.ReplaceAll(spelling, "{ID}=", "")
	}
	return spelling
}

// namingFlags has failures name flags, for the model to pass on to the person.
func (f *agentFlags) namingFlags(next tools.Handler) tools.Handler {
	return func(ctx context.Context, call *tools.Call) (tools.Result, error) {
		result, err := next(ctx, call)
		return result, advise(f.cmd, err)
	}
}
