package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/examples/hostlink/internal/clients"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

func runRow(r api.Run) []string {
	return []string{
		r.ID, string(r.State), localTime(r.LastUsed), commaList(r.Hosts), changedSettings(r.Settings),
		strconv.Itoa(len(allOf(r.Shells))), strconv.Itoa(len(allOf(r.Jobs))), r.Dir,
	}
}

// printStarted takes the address by which the operator reached the gateway. Over a
// network, that is the one known to work.
func printStarted(reached string) func(api.StartedRun) error {
	return func(run api.StartedRun) error {
		address := strings.TrimSuffix(reached, "/")
		if strings.HasPrefix(address, "unix:") && len(run.Addresses) > 0 {
			address = run.Addresses[0]
		}
		if !strings.HasPrefix(address, "unix:") {
			address += api.MCPPath
		}
		return printFields(field{"run", run.ID}, field{"hosts", commaList(run.Hosts)}, field{"folder", run.Dir},
			field{"token", run.Token.Reveal()}, field{"mcp", address},
			field{"entry", clients.RemoteEntry(address, run.Token.Reveal())})
	}
}

func printRemoved(run api.Run) error {
	return say("Removed the run %s. %s", run.ID, cmp.Or(run.Problem, "Its receipt is in "+run.Dir))
}

func printRun(run api.Run) error {
	fields := slices.Concat([]field{{"run", run.ID},
		{"state", strings.TrimSpace(string(run.State) + " " + run.Problem)}},
		settingFields(run.Settings), []field{
			{"hosts", commaList(run.Hosts)}, {"secrets", commaList(run.Secrets)},
			{"shells", commaList(allOf(run.Shells))}, {"jobs", commaList(allOf(run.Jobs))},
			{"started", localTime(run.Started)}, {"last used", localTime(run.LastUsed)}, {"folder", run.Dir},
		})
	return errors.Join(printFields(fields...), say(""),
		printList(false, run.Activity, []string{"TIME", "HOST", "TOOL", "EXIT", "IN", "OUT", "HOST KEY", "TARGET"},
			callRow))
}

func callRow(call api.Call) []string {
	outcome := cmp.Or(call.Error, call.Stopped, "-")
	if call.ExitStatus != nil {
		outcome = strconv.Itoa(*call.ExitStatus)
	}
	if call.Sudo {
		call.Tool += " (sudo)"
	}
	return []string{
		localTime(call.Time), cmp.Or(call.Host, call.AskedHost, "-"), call.Tool, outcome, fmt.Sprint(call.BytesIn),
		fmt.Sprint(call.BytesOut),
		cmp.Or(call.HostKey, "-"), cmp.Or(call.Command, call.Path, call.Detail),
	}
}

func printNetwork(network api.Network) error {
	fields := []field{
		{"mode", string(network.Mode)}, {"allow", commaList(network.Allow)}, {"missing", commaList(network.Missing)},
	}
	return errors.Join(printFields(fields...), say(""),
		printList(false, network.Events, []string{"TIME", "DECISION", "HOST", "CONNECTION", "SECRETS"},
			func(e api.Call) []string {
				return []string{localTime(e.Time), e.Network, e.Host, e.Connection, commaList(e.StandIns)}
			}))
}

// settingFields names each setting as its flag does.
func settingFields(s api.RunSettings) []field {
	allow, ask := "all", []string{cmp.Or(s.Ask.String(), "none")}
	if s.Allow != nil {
		allow = commaList(s.Allow)
	}
	for _, host := range slices.Sorted(maps.Keys(s.AskByHost)) {
		ask = append(ask, host+"="+cmp.Or(s.AskByHost[host].String(), "none"))
	}
	return []field{
		{"label", cmp.Or(s.Label, "-")}, {"workspace", cmp.Or(s.Workspace, "default")},
		{"environment", string(cmp.Or(s.Environment, api.Test))},
		{"network", string(cmp.Or(s.Mode, api.Enforce))}, {"allow", allow}, {"ask", strings.Join(ask, ";")},
		{"ask-timeout", cmp.Or(time.Duration(s.AskSeconds)*time.Second, approval.DefaultTimeout).String()},
		{"mask-found", strconv.FormatBool(s.MaskFound)}, {"record", string(cmp.Or(s.Record, receipt.KeepChanges))},
	}
}

func changedSettings(s api.RunSettings) string {
	var changed []string
	defaults := settingFields(api.RunSettings{})
	for _, setting := range settingFields(s) {
		if !slices.Contains(defaults, setting) {
			changed = append(changed, setting[0]+"="+setting[1])
		}
	}
	return cmp.Or(strings.Join(changed, " "), "-")
}

// allOf returns the names on all hosts.
func allOf(byHost map[string][]string) []string {
	return slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(byHost))...)))
}
