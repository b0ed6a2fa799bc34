package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
)

// linkFlags are the flags of a person's own use of one link.
type linkFlags struct {
	*runFlags
	host string
	// recorded leaves a receipt even if no flag asks for one.
	recorded bool
}

func addLinkFlags(cmd *cobra.Command, desk intake.Desk) *linkFlags {
	f := &linkFlags{runFlags: addRunFlags(cmd, desk)}
	cmd.Flags().StringVar(&f.host, "on", "", "the `ID` of the host to use, if the run has several")
	return f
}

// use connects to the one host, once --ask allows the request, and calls work.
func (f *linkFlags) use(ctx context.Context, request approval.Request, work func(*targethost.Link) error) error {
	f.values.Direct = !f.recorded && f.dir == "" && f.signKey == ""
	if len(f.ask) > 0 {
		defer f.enter(places{terminal: true, registry: true})()
	}
	config, err := f.configure(ctx, attended(f.desk))
	if err != nil {
		return err
	}
	answer, err := f.pick(config)
	if err != nil {
		return err
	}
	request.Host, request.Tool = answer.ID, f.cmd.Name()
	request.OnlyOnce = true // the process ends with this request, and its answers with it
	if f.values.Sudo {
		request.Tool += " --sudo"
	}
	if _, err := config.Approval.For(answer.ID, config.AskByHost).Decide(ctx, request); err != nil {
		return err
	}
	if f.values.Direct {
		link, err := answer.Connect(ctx)
		if err != nil {
			return err
		}
		return errors.Join(work(link), link.Close())
	}
	run, err := f.start(ctx, runner.Config{Answers: intake.Answers{answer}, Dir: config.Dir,
		SigningKey: config.SigningKey})
	if err != nil {
		return err
	}
	link, _ := run.Link(answer.ID)
	return errors.Join(work(link), run.Close())
}

func (f *linkFlags) pick(config runner.Config) (intake.Answer, error) {
	if err := checkAskedHosts(f.cmd, config.Answers, config.AskByHost); err != nil {
		return intake.Answer{}, err
	}
	ids := hostIDs(config.Answers)
	i := slices.Index(ids, f.host)
	if f.host == "" && len(ids) == 1 {
		i = 0
	}
	if i < 0 {
		return intake.Answer{}, usageError(f.cmd, "--on must name one of the run's hosts, [%s]",
			strings.Join(ids, ", "))
	}
	return config.Answers[i], nil
}
