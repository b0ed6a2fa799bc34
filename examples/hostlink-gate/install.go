package main

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/hostlink-sdk/hostlink/targethost/grant"
)

const installedAt = "/usr/local/bin/hostlink-gate"

// installCommand is all of a server's steps: those of setup, what it leaves to root, and apply.
func installCommand(flags *flag.FlagSet) func(grant.Gate) error {
	given := addSetupFlags(flags)
	sshdConfig := flags.String("sshd-config", "/etc/ssh/sshd_config", "sshd's main `file`")
	return func(gate grant.Gate) error {
		self, err := os.Executable()
		if err != nil {
			return err
		}
		typed := bufio.NewScanner(os.Stdin)
		ask := func(question string) string {
			fmt.Fprintln(os.Stderr, question)
			typed.Scan()
			return strings.TrimSpace(typed.Text())
		}
		var key []byte
		if given.keyFile == "" {
			key = []byte(ask(`Paste the public key that "hostlink connector join" printed:`))
		} else if key, err = given.readKey(); err != nil {
			return err
		}
		hostKey, err := gate.Install(context.Background(), grant.Installation{
			Setup: given.setup(gate, installedAt, key), Route: given.route, Fingerprint: given.fingerprint,
			Program: self, SSHDConfig: *sshdConfig,
		})
		if err != nil {
			return err
		}
		fmt.Println("The gate is installed. Give the connector and the owner this host key:", hostKey)
		authority := ask("Paste the authority that the owner then gets:")
		if authority == "" {
			return grant.ErrAuthority.Errorf("no authority was given, so the gate answers probes alone").
				Next("Within the hour, give it to hostlink-gate apply")
		}
		return applyDocument(gate, []byte(authority))
	}
}
