package main

import (
	"context"
	"crypto"
	"os"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
)

// runFlags are all the flags of a run.
type runFlags struct {
	*hostFlags
	askFlags
	dir     string
	scratch string
	signKey string
	// variables are those that held the stand-ins' values.
	variables []string

	// askAt says where calls may be put to a person, and presence is how. It is nil until [runFlags.enter].
	askAt    places
	presence *presence
}

// places are where a person can answer.
type places struct{ terminal, registry, client bool }

// enter makes the run that is to start known to this user's other programs. Defer leave.
func (f *runFlags) enter(at places) (leave func()) {
	f.askAt, f.presence = at, newPresence(f.desk, f.cmd.Name(), at.registry)
	return f.presence.leave
}

func addRunFlags(cmd *cobra.Command, desk intake.Desk) *runFlags {
	f := &runFlags{hostFlags: addHostFlags(cmd, desk).addStart()}
	flags := cmd.Flags()
	f.addAsk(cmd)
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
	if config.Approval.Ask, config.AskByHost, err = approval.ParseAsk(f.ask); err != nil {
		return config, err
	}
	program, err := f.program(f.cmd)
	if err != nil {
		return config, err
	}
	// An agent that could replace the program would have it answer.
	config.Scratch, config.Private = f.scratch, []string{f.signKey, f.manifest, program}
	if config.SigningKey, err = signingKey(f.signKey); err != nil {
		return config, err
	}
	if config.Manifest, config.Answers, err = f.collect(ctx, desk); err != nil {
		return config, err
	}
	if f.presence != nil {
		config.AskHostKeys = f.askAt.client
		config.Approval.Approver = f.approver(program, config.Answers)
		f.presence.describe("", config.Answers, terminate)
	}
	return config, nil
}

// approver returns the run's queue with its listeners in place, or nil if nobody could answer.
func (f *runFlags) approver(program string, answers intake.Answers) approval.Approver {
	atTerminal := f.askAt.terminal && len(f.ask) > 0 && f.values.Schedule == "" && f.presence.askAtTerminal()
	if !atTerminal && !f.askAt.registry {
		if len(f.ask) > 0 {
			warn("there is nobody to ask, so the calls that --ask names will be denied; see --join-approvals")
		}
		return nil
	}
	f.presence.tell(program, answers.Environ(os.Environ(), f.variables...))
	if len(f.ask) > 0 && !f.askAt.client && !f.presence.queue.WouldBeHeard() {
		warn("there is nobody to ask, so the calls that --ask names are denied until hostlink approvals watch runs")
	}
	return f.presence.queue
}

// start connects. Without --run-dir it picks a new folder, and says which.
func (f *runFlags) start(ctx context.Context, config runner.Config) (_ *runner.Run, err error) {
	picked := config.Dir == ""
	if picked {
		if config.Dir, err = f.desk.NewRunDir(); err != nil {
			return nil, err
		}
	}
	run, err := runner.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	if picked {
		warn("the run's folder is " + run.Dir())
	} else if runs, err := runsDir(f.desk); err == nil {
		_ = receipt.Enlist(runs, run.Dir()) // such a run needs no home that can be written
	}
	if f.presence != nil {
		f.presence.describe(run.Dir(), config.Answers, func() { go f.stop(run) })
	}
	return run, nil
}

// stop ends a run on a person's word. An MCP client is served on, and told so at each
// call, since it would start a server that exits again.
func (f *runFlags) stop(run *runner.Run) {
	_ = run.Close() // the command's own Close returns the same
	f.presence.leave()
	if !f.askAt.client {
		terminate()
	}
}
