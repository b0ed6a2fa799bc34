package main

import (
	"context"
	"crypto"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/intake/tty"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/process"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
)

// runFlags are all the flags of a run.
type runFlags struct {
	*hostFlags
	ask     []string
	dir     string
	scratch string
	signKey string
	// terminalBusy says that a protocol is spoken there, so no call can be put to a person.
	terminalBusy bool
}

func addRunFlags(cmd *cobra.Command, desk intake.Desk) *runFlags {
	f := &runFlags{hostFlags: addHostFlags(cmd, desk).addStart()}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.ask, "ask", nil,
		"the `CLASSES` of call that wait for you: read,write,destructive; ID=CLASSES for one host")
	flags.StringVar(&f.dir, "run-dir", "", "the `DIR` for scratch/ and receipts/")
	flags.StringVar(&f.scratch, "scratch", "", "the local `DIR` of host_put and host_get, such as . for your project")
	addSignKeyFlag(cmd, &f.signKey)
	return f
}

func addSignKeyFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "sign-key", "", "sign the receipt with the Ed25519 private key in `FILE`")
}

// signingKey returns nil if the receipt is to stay unsigned.
func signingKey(path string) (crypto.Signer, error) {
	if path == "" {
		return nil, nil
	}
	return receipt.LoadSigningKey(path)
}

// configure turns the flags into a run. What can be wrong with them is found
// before a person is asked anything.
func (f *runFlags) configure(ctx context.Context, desk intake.Desk) (config runner.Config, err error) {
	config = runner.Config{Dir: f.dir, Hosted: f.desk.Hosted, Lazy: f.desk.Lazy, Warn: warn}
	config.Scratch, config.Private = f.scratch, []string{f.signKey, f.manifest}
	if config.Approval.Ask, config.AskByHost, err = approval.ParseAsk(f.ask); err != nil {
		return config, err
	}
	if config.SigningKey, err = signingKey(f.signKey); err != nil {
		return config, err
	}
	if config.Manifest, config.Answers, err = f.collect(ctx, desk); err != nil {
		return config, err
	}
	config.Approval.Approver = f.approver()
	return config, nil
}

// approver returns the terminal, which stays open until the program ends, or
// nil if no call is to wait or nobody could answer there.
func (f *runFlags) approver() approval.Approver {
	if len(f.ask) == 0 {
		return nil
	}
	if !f.terminalBusy && f.values.Schedule == "" && process.InForeground() {
		if terminal, err := tty.Open(); err == nil {
			return approval.NewTerminal(terminal.Streams())
		}
	}
	warn("there is nobody to ask, so the calls that --ask names will be denied")
	return nil
}

// start connects. Without --run-dir it picks a new folder, and says which.
func (f *runFlags) start(ctx context.Context, config runner.Config) (*runner.Run, error) {
	if config.Dir != "" {
		return runner.Start(ctx, config)
	}
	var err error
	if config.Dir, err = f.desk.NewRunDir(); err != nil {
		return nil, err
	}
	run, err := runner.Start(ctx, config)
	if err == nil {
		warn("the run's folder is " + run.Dir())
	}
	return run, err
}
