// Command hostlink-gate is the forced command of an observation account: it reads
// one signed grant, runs the operation that the grant names, and does nothing else.
//
// Build it with CGO_ENABLED=0 for a static binary.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/hostlink-sdk/hostlink/targethost/grant"
)

const usage = `usage: hostlink-gate COMMAND [FLAGS]

  install as root: all of setup and apply, with the account and sshd's reload
  setup   as root: trust a signing key for an hour, and print sshd's configuration
  apply   as root: install the signed authority that is on standard input
  serve   answer one grant; sshd runs this

"hostlink-gate COMMAND -h" lists the flags.`

// sessionLimit is past any grant's own limit. It ends a client that never finishes sending.
const sessionLimit = 45 * time.Second

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	if len(args) == 0 {
		fmt.Fprintln(os.Stderr, usage)
		return 2
	}
	var gate grant.Gate
	flags := flag.NewFlagSet("hostlink-gate "+args[0], flag.ExitOnError)
	flags.StringVar(&gate.TrustFile, "authority", "/etc/hostlink-gate/authority.json",
		"the `file` that holds what the gate trusts")
	flags.StringVar(&gate.UsedDir, "used", "/var/lib/hostlink-gate", "the `folder` where used grants are noted")
	var command func(grant.Gate) error
	switch args[0] {
	case "install":
		command = installCommand(flags)
	case "setup":
		command = setupCommand(flags)
	case "apply":
		command = apply
	case "serve":
		command = serve
	default:
		return run(nil)
	}
	if flags.Parse(args[1:]) != nil || flags.NArg() > 0 {
		return run(nil)
	}
	if err := command(gate); err != nil {
		fmt.Fprintln(os.Stderr, "hostlink-gate:", err)
		return 1
	}
	return 0
}

func serve(gate grant.Gate) error {
	// A read of standard input cannot be interrupted, so the limit ends the process.
	defer time.AfterFunc(sessionLimit, func() { os.Exit(1) }).Stop()
	return gate.Serve(context.Background(), os.Getenv("SSH_ORIGINAL_COMMAND"), os.Stdin, os.Stdout)
}

func apply(gate grant.Gate) error {
	document, err := io.ReadAll(io.LimitReader(os.Stdin, grant.MaxSize))
	if err != nil {
		return err
	}
	return applyDocument(gate, document)
}

func applyDocument(gate grant.Gate, document []byte) error {
	authority, err := gate.Apply(document)
	if err != nil {
		return err
	}
	fmt.Printf("Authority %d is in force for %q. It allows %q.\n", authority.Number,
		authority.Route.Target, authority.Operations)
	return nil
}

// setupFlags are those that setup and install share.
type setupFlags struct {
	route                         grant.Route
	fingerprint, account, keyFile string
}

func addSetupFlags(flags *flag.FlagSet) *setupFlags {
	f := new(setupFlags)
	flags.StringVar(&f.route.Project, "project", "", "the project's `name`")
	flags.StringVar(&f.route.Connector, "connector", "", "the connector's `name`")
	flags.StringVar(&f.route.Target, "target", "", "this server's `name` in the project")
	flags.StringVar(&f.fingerprint, "fingerprint", "", "the `fingerprint` of the project's signing key")
	flags.StringVar(&f.account, "account", "hostlink-gate", "the `account` that the connector signs in to")
	flags.StringVar(&f.keyFile, "key", "", "the `file` with the connector's SSH public key")
	return f
}

func (f *setupFlags) readKey() ([]byte, error) {
	key, err := os.ReadFile(f.keyFile)
	if err != nil {
		return nil, grant.ErrBadArguments.Errorf("cannot read the connector's key: %w", err).
			Next("Give its .pub file with --key")
	}
	return key, nil
}

func (f *setupFlags) setup(gate grant.Gate, program string, key []byte) grant.Setup {
	return grant.Setup{
		Account:   f.account,
		Command:   []string{program, "serve", "--authority=" + gate.TrustFile, "--used=" + gate.UsedDir},
		PublicKey: key,
		KeysFile:  filepath.Join(filepath.Dir(gate.TrustFile), "authorized_keys"),
	}
}

func setupCommand(flags *flag.FlagSet) func(grant.Gate) error {
	given := addSetupFlags(flags)
	return func(gate grant.Gate) error {
		self, err := os.Executable()
		if err != nil {
			return err
		}
		key, err := given.readKey()
		if err != nil {
			return err
		}
		setup := given.setup(gate, self, key)
		line, block, err := setup.Lines()
		if err != nil {
			return err
		}
		if err := gate.Bootstrap(given.route, given.fingerprint); err != nil {
			return err
		}
		fmt.Printf("# Put this line in %s, owned by root with mode 644:\n%s\n", setup.KeysFile, line)
		fmt.Printf("# Put this block at the end of sshd_config, and reload sshd:\n%s", block)
		return nil
	}
}
