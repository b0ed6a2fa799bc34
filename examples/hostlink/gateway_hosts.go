package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

func hostsCommand(desk intake.Desk) *cobra.Command {
	list := spaceList(desk, "List the saved hosts", (*api.Client).Hosts,
		[]string{"NAME", "SPACE", "ADDRESS", "HOST KEY", "STATE"},
		func(h api.Host) []string {
			state := "ok"
			if h.KeyChanged {
				state = "key changed"
			}
			return []string{h.Name, spaceName(h.Space), h.Address, h.HostKey.Fingerprint, state}
		})
	return parent("hosts", "Save servers in the gateway", hostsAddCommand(desk), list, hostsPinCommand(desk),
		hostsSignInCommand(desk),
		spaceRemoval(desk, "Remove a host, from the open runs too", (*api.Client).RemoveHost))
}

func fingerprintFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("host-fingerprint", "",
		"the host key's `SHA256:...`; without it you are asked to confirm the one shown")
}

func hostsAddCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use: "add NAME [user@]host[:port]", Short: "Sign in to a server once, and save it", Args: cobra.ExactArgs(2),
		Example: "  hostlink hosts add web admin@web.example.com --host-key ~/.ssh/web",
	}
	space, fingerprint, signIn := oneSpaceFlags(cmd), fingerprintFlag(cmd), addSignInFlags(cmd, desk)
	workdir := cmd.Flags().String("host-workdir", "", "the `DIR` where commands and relative paths start")
	shell := cmd.Flags().String("host-shell", "", "the `KIND` of account: posix, raw or sftp")
	return atGateway(desk, cmd, func(gateway *api.Client, args []string) error {
		address, err := targethost.ParseAddress(args[1])
		if err != nil {
			return err
		}
		host := api.NewHost{
			Space: *space, Name: args[0], Address: address.WithDefaults().String(),
			Workdir: *workdir, Shell: targethost.ShellKind(*shell),
		}
		if host.Fingerprint, err = confirmedKey(cmd.Context(), gateway, host.Address, *fingerprint); err != nil {
			return err
		}
		if host.SignIn, err = signIn.read(cmd.Context(), host.Name, host.Address); err != nil {
			return err
		}
		saved, err := gateway.AddHost(cmd.Context(), host)
		if err != nil {
			return err
		}
		return say("Saved %s in %s, with the host key %s.", saved.Name, spaceName(saved.Space),
			saved.HostKey.Fingerprint)
	})
}

func hostsPinCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use: "pin NAME", Short: "Trust a host's new key, and void the approvals given under the old",
		Args: cobra.ExactArgs(1),
	}
	fingerprint := fingerprintFlag(cmd)
	return changesHost(desk, cmd, "Pinned the host key of %s.",
		func(gateway *api.Client, host api.Host) (api.HostChange, error) {
			if *fingerprint == "" {
				warn(fmt.Sprintf("%s is pinned to %s %s.", host.Name, host.HostKey.Type, host.HostKey.Fingerprint))
			}
			confirmed, err := confirmedKey(cmd.Context(), gateway, host.Address, *fingerprint)
			return api.HostChange{Fingerprint: confirmed}, err
		})
}

func hostsSignInCommand(desk intake.Desk) *cobra.Command {
	cmd := &cobra.Command{
		Use: "signin NAME", Short: "Replace a host's sign-in; the open runs lose the host", Args: cobra.ExactArgs(1),
	}
	fingerprint := cmd.Flags().String("host-fingerprint", "",
		"also pin the host key `SHA256:...`, for a server that was rebuilt")
	flags := addSignInFlags(cmd, desk)
	return changesHost(desk, cmd, "Replaced the sign-in of %s.",
		func(_ *api.Client, host api.Host) (api.HostChange, error) {
			signIn, err := flags.read(cmd.Context(), host.Name, host.Address)
			return api.HostChange{Fingerprint: *fingerprint, SignIn: signIn}, err
		})
}

// changesHost has cmd make the change that plan returns for the host that it names.
func changesHost(
	desk intake.Desk, cmd *cobra.Command, done string, plan func(*api.Client, api.Host) (api.HostChange, error),
) *cobra.Command {
	space := oneSpaceFlags(cmd)
	return atGateway(desk, cmd, func(gateway *api.Client, args []string) error {
		host, err := gateway.Host(cmd.Context(), *space, args[0])
		if err != nil {
			return err
		}
		change, err := plan(gateway, host)
		if err != nil {
			return err
		}
		if _, err := gateway.ChangeHost(cmd.Context(), *space, args[0], change); err != nil {
			return err
		}
		return say(done, host.Name)
	})
}

// confirmedKey returns the fingerprint that was given, or else the one that the
// gateway sees at address, once the person has confirmed it.
func confirmedKey(ctx context.Context, gateway *api.Client, address, given string) (string, error) {
	if given != "" {
		return given, nil
	}
	key, err := gateway.Scan(ctx, address)
	if err != nil {
		return "", err
	}
	shows := fmt.Sprintf("%s shows the host key %s %s", address, key.Type, key.Fingerprint)
	reply, err := askOperator(ctx,
		intake.Question{Topic: intake.TopicHostKey, Text: shows + `. Type "yes" if its owner confirms that:`})
	if err != nil || !strings.EqualFold(strings.TrimSpace(reply), "yes") {
		return "", knownhosts.ErrUnknown.Errorf("%s, which nobody has confirmed", shows).
			Next("Check that fingerprint with the server's owner, then give --host-fingerprint %s", key.Fingerprint)
	}
	return key.Fingerprint, nil
}
