// Embed is a complete runner. It reads an agent's manifest, signs in to the
// servers as ssh would, and serves the tools over MCP on standard input and output.
//
//	embed agent.yaml RUN-DIR [ID=][user@]host[:port]...
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/manifest"
	"github.com/hostlink-sdk/hostlink/targethost/mcpserver"
	"github.com/hostlink-sdk/hostlink/targethost/process"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
)

func main() {
	if len(os.Args) < 4 {
		fmt.Fprintln(os.Stderr, "usage: embed agent.yaml RUN-DIR [ID=][user@]host[:port]...")
		os.Exit(2)
	}
	ctx, stop := process.Context(context.Background())
	err := serve(ctx, intake.Desk{UserSetup: true}, os.Args[1:], os.Stdin, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "embed:", err)
		os.Exit(1)
	}
}

func serve(ctx context.Context, desk intake.Desk, args []string, in io.Reader, out io.Writer) error {
	if err := process.Guard(); err != nil { // the agent may run as the same user
		return err
	}
	agent, err := manifest.Load(args[0])
	if err != nil {
		return err
	}
	answers, err := desk.Collect(ctx, &agent, intake.Flags{Server: args[2:]})
	if err != nil {
		return err
	}
	run, err := runner.Start(ctx, runner.Config{
		Manifest: &agent,
		Answers:  answers,
		Dir:      args[1],
		Warn:     func(message string) { fmt.Fprintln(os.Stderr, "embed:", message) },
	})
	if err != nil {
		return err
	}
	err = mcpserver.New(run.Tools().Definitions(), mcpserver.Options{}).Serve(ctx, in, out)
	return errors.Join(err, run.Close()) // ends the links and completes the receipt
}
