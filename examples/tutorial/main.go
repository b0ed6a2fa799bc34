// Tutorial is the runner that docs/tutorial.md builds. A scripted model works on
// an SSH server inside this process, with a tool of the runner's own and an approval.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
)

func main() {
	if err := play(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "tutorial:", err)
		os.Exit(1)
	}
}

func play(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "tutorial")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) // a real runner keeps it, for the receipt

	server, err := hosttest.Start(hosttest.Options{})
	if err != nil {
		return err
	}
	defer server.Close()
	config := runner.Config{Answers: intake.Answers{{ID: "web", Link: server.Config()}}, Dir: dir}

	config.Approval = approval.Policy{Ask: approval.AskWrite, Approver: approval.ApproverFunc(onCall)}
	run, err := start(ctx, config, slog.Default())
	if err != nil {
		return err
	}
	work(ctx, &script{
		{"app_release", `{"version":"2.0"}`},
		{"host_run", `{"command":"cat live"}`},
		{"host_run", `{"command":"rm live"}`},
	}, run.Tools())
	return run.Close() // ends the link and completes the receipt
}

// onCall stands for a person, who allows what is not destructive.
func onCall(_ context.Context, request approval.Request) (approval.Decision, error) {
	fmt.Printf("asked about a %s call on %s: %s\n", request.Class, request.Host, request.Call)
	if request.Class == approval.Write {
		return approval.Decision{Allowed: true, By: "on-call"}, nil
	}
	return approval.Decision{By: "on-call", Reason: "not during a release"}, nil
}
