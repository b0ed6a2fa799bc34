package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/manifest"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// hostFlags are the run flags that name the servers and their sign-ins.
type hostFlags struct {
	cmd      *cobra.Command
	desk     intake.Desk
	values   intake.Flags
	manifest string
	tools    []string
}

func addHostFlags(cmd *cobra.Command, desk intake.Desk) *hostFlags {
	h := &hostFlags{cmd: cmd, desk: desk, values: intake.Flags{Reuse: true}}
	flags, v := cmd.Flags(), &h.values
	flags.SortFlags = false
	flags.StringArrayVar(&v.Server, "intake", nil, "the server, as `ID=[user@]host[:port]`; "+
		"with one host, ID= may be left out of any flag, and in a --host flag *= stands for every host")
	flags.StringArrayVar(&v.Key, "host-key", nil, "a private key file, as `ID=PATH`")
	flags.StringArrayVar(&v.Password, "host-password", nil, "the variable that holds the password, as `ID=VAR`")
	flags.StringArrayVar(&v.Passphrase, "host-passphrase", nil,
		"the variable that holds the key's passphrase, as `ID=VAR`")
	flags.StringArrayVar(&v.SudoPassword, "host-sudo-password", nil,
		"the variable that holds the sudo password, as `ID=VAR`")
	flags.StringArrayVar(&v.Fingerprint, "host-fingerprint", nil, "the only host key to accept, as `ID=SHA256:...`")
	flags.StringArrayVar(&v.Workdir, "host-workdir", nil, "where commands and relative paths start, as `ID=DIR`")
	flags.StringArrayVar(&v.Shell, "host-shell", nil, "what the account offers, as `ID=posix|raw|sftp`")
	flags.StringArrayVar(&v.Settings, "host-settings", nil, "a YAML or JSON block of the above, as `ID=FILE`")
	flags.StringArrayVar(&v.Networks, "allow-network", nil, "reach only this `CIDR` block; repeatable")
	addTunnelFlag(cmd, &h.desk)
	flags.BoolVar(&h.desk.Hosted, "hosted", false, "this is not the person's own computer: refuse every target host")
	return h
}

func addTunnelFlag(cmd *cobra.Command, desk *intake.Desk) {
	cmd.Flags().BoolVar(&desk.AllowTunnel, "allow-tunnel", false,
		"trust a route that cannot be judged: a ProxyCommand, a jump host's names and loopback, a local VM")
}

func (h *hostFlags) addManifest() *hostFlags {
	h.cmd.Flags().StringVar(&h.manifest, "manifest", "",
		"the agent's agent.yaml `FILE`; without it, each --intake declares a host")
	return h
}

// addTools adds --tools, for a command whose answers an agent will get.
func (h *hostFlags) addTools() *hostFlags {
	h.cmd.Flags().StringArrayVar(&h.tools, "tools", nil,
		"the only tools that the agent gets, as a `LIST`: names, read-only or all; -NAME leaves one out")
	return h
}

// chooseTools reads --tools.
func (h *hostFlags) chooseTools() ([]tools.Tool, error) {
	if h.tools == nil {
		return tools.All(), nil
	}
	chosen, err := tools.Parse(strings.Join(h.tools, ","))
	h.values.Tools = tools.Names(chosen)
	return chosen, err
}

const maskFoundUsage = "also mask the secrets that the run finds on the server, such as those in a .env file"

const recordUsage = "the `LEVEL` of the log: calls; changes, the default, adds input and diffs; all adds output"

// addOptions adds --mask-found and --record.
func (h *hostFlags) addOptions() *hostFlags {
	h.cmd.Flags().BoolVar(&h.values.MaskFound, "mask-found", false, maskFoundUsage)
	h.cmd.Flags().TextVar(&h.values.Record, "record", h.values.Record, recordUsage)
	return h
}

// addStart adds the flags that only the start of a run has.
func (h *hostFlags) addStart() *hostFlags {
	h.addManifest()
	h.cmd.Flags().StringVar(&h.values.Schedule, "schedule", "",
		"take the answers of the schedule `NAME`, and ask nothing")
	h.cmd.Flags().BoolVar(&h.desk.Lazy, "lazy", false, "connect at the first use, not at the start")
	return h
}

// loadManifest returns nil if the flags are to declare the hosts.
func (h *hostFlags) loadManifest() (*manifest.Manifest, error) {
	if h.manifest == "" {
		return nil, nil
	}
	m, err := manifest.Load(h.manifest)
	for _, finding := range m.Warnings {
		warn(h.manifest + ": " + finding.String())
	}
	return &m, err
}

// collect returns the manifest, if any, and the answers for its hosts.
func (h *hostFlags) collect(ctx context.Context, desk intake.Desk) (*manifest.Manifest, intake.Answers, error) {
	if _, err := h.chooseTools(); err != nil {
		return nil, nil, err
	}
	m, err := h.loadManifest()
	if err != nil {
		return nil, nil, err
	}
	answers, err := desk.Collect(ctx, m, h.values)
	return m, answers, err
}
