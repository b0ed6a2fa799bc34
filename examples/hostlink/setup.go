package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hostlink-sdk/hostlink/examples/hostlink/internal/clients"
	"github.com/hostlink-sdk/hostlink/intake"
)

// forModels are the flags that an entry gets unless others are given.
var forModels = []field{{"results", "text"}, {"mask-found", "true"}, {"record", "all"}}

func setupCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "setup CLIENT RUN-FLAGS [--print]",
		Short: "Give Claude Code, Codex, Cursor or VS Code a server",
		Long: `Give an MCP client a server. CLIENT is claude, codex, cursor or vscode.

It has the host key accepted, signs in, saves any password in the system keychain,
and adds an entry for "hostlink mcp" through the client's own command. Where there
is none, it prints the entry. An entry never holds a secret.`,
		Example: "  hostlink setup claude --intake admin@box.example.com",
		Args:    cobra.ExactArgs(1),
	}
	name := cmd.Flags().String("name", "hostlink", "the entry's `NAME` in the client")
	onlyPrint := cmd.Flags().Bool("print", false, "print the entry, and leave the client's settings alone")
	flags := addAgentFlags(cmd, desk)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		all := clients.All()
		i := slices.IndexFunc(all, func(c clients.Client) bool { return strings.EqualFold(c.Name, args[0]) })
		if i < 0 {
			return usageError(cmd, "the client is none of claude, codex, cursor and vscode")
		}
		if !regexp.MustCompile(`^\w[\w-]{0,31}$`).MatchString(*name) {
			return usageError(cmd, "--name takes up to 32 letters, digits, dashes and underscores")
		}
		entry, err := flags.prepare(cmd.Context())
		if err != nil {
			return err
		}
		entry.Name = *name
		return install(cmd.Context(), all[i], entry, *onlyPrint)
	}
	return cmd
}

func install(ctx context.Context, client clients.Client, entry clients.Entry, onlyPrint bool) error {
	if _, absent := exec.LookPath(client.Program); onlyPrint || absent != nil {
		if !onlyPrint && client.Program != "" {
			warn(client.Program + " is not on the PATH")
		}
		warn("the link works. Add this to " + client.File)
		return sayLines(client.Text(entry))
	}
	if err := client.Add(ctx, entry); err != nil {
		return err
	}
	return say("The link works. From its next start, %s has the server as %s, %s.", client.Name, entry.Name,
		client.Scope)
}

// prepare settles all that "hostlink mcp" cannot ask, and returns the entry that starts it.
func (f *agentFlags) prepare(ctx context.Context) (entry clients.Entry, err error) {
	m, err := f.loadManifest()
	if err != nil {
		return entry, err
	}
	if f.values, err = attended(f.desk).Prepare(ctx, m, f.values); err != nil {
		return entry, err
	}
	forgetRefusals(f.desk)
	for _, preset := range forModels {
		if !f.cmd.Flag(preset[0]).Changed {
			err = errors.Join(err, f.cmd.Flags().Set(preset[0], preset[1]))
		}
	}
	command, noCommand := os.Executable()
	home, noHome := f.desk.HomeDir()
	if err := errors.Join(err, noCommand, noHome); err != nil {
		return entry, err
	}
	entry = clients.Entry{Command: command, Args: f.spell(), Env: map[string]string{"HOSTLINK_HOME": absolute(home)}}
	err = f.rehearse(ctx)
	entry.PassOn = f.passedOn()
	return entry, err
}

// spell returns the arguments of "hostlink mcp" with the flags' values as they are now.
func (f *agentFlags) spell() []string {
	args := []string{"mcp"}
	f.cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		} else if !flag.Changed || flag.Name == "name" || flag.Name == "print" {
			return
		}
		kind, _ := pflag.UnquoteUsage(flag)
		for _, value := range values {
			switch {
			case flag.Name == "on-approval": // a client has another folder and another PATH
				path, _ := f.program(f.cmd)
				args = append(args, "--"+flag.Name, cmp.Or(path, value))
			case flag.NoOptDefVal != "" && flag.NoOptDefVal == value:
				args = append(args, "--"+flag.Name)
			case flag.NoOptDefVal != "":
				args = append(args, "--"+flag.Name+"="+value)
			case (kind == "FILE" || kind == "DIR") && value != ".": // which is to mean the client's folder
				args = append(args, "--"+flag.Name, absolute(value))
			default:
				args = append(args, "--"+flag.Name, value)
			}
		}
	})
	return args
}

// rehearse starts the run as the client will, and ends it, so that a wrong flag is
// found now. Only a schedule's link has not been tried yet.
func (f *agentFlags) rehearse(ctx context.Context) (err error) {
	if f.dir, err = os.MkdirTemp("", "hostlink-setup"); err != nil {
		return err
	}
	defer os.RemoveAll(f.dir)
	f.desk.Lazy = f.values.Schedule == ""
	run, _, err := f.open(ctx, f.desk)
	if err != nil {
		return err
	}
	return run.Close()
}

// passedOn names the variables that the run needs from the client's environment.
func (f *agentFlags) passedOn() []string {
	secrets := slices.Clone(f.variables)
	for _, value := range slices.Concat(f.values.Password, f.values.Passphrase, f.values.SudoPassword) {
		_, variable, _ := strings.Cut(value, "=")
		secrets = append(secrets, variable)
	}
	slices.Sort(secrets)
	if secrets = slices.Compact(secrets); len(secrets) > 0 {
		warn(fmt.Sprintf("the client must start with %s set, where its agent's own shell can read that too",
			commaList(secrets)))
	}
	// the agent, the keychain
	return append([]string{"SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"}, secrets...)
}

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}
