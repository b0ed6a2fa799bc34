package undo_test

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"path/filepath"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/undo"
)

func Example() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "runs"))
	defer os.RemoveAll(dir)
	server := must(hosttest.Start(hosttest.Options{}))
	defer server.Close()
	config := runner.Config{Answers: intake.Answers{{ID: "web", Link: server.Config()}}, Dir: filepath.Join(dir, "agent")}
	agent := must(runner.Start(ctx, config))
	must(agent.Tools().Call(ctx, "host_write", json.RawMessage(`{"path":"app.conf","content":"port 80\n"}`)))
	_ = agent.Close()

	changes := must(undo.Open(agent.Dir(), nil))
	config.Dir, config.Tools = filepath.Join(dir, "undo"), changes.Tools()
	run := must(runner.Start(ctx, config))
	defer run.Close()
	plan := must(changes.Plan(ctx, run))
	_ = plan.Show(os.Stdout)
	if err := plan.Apply(ctx); err != nil {
		log.Panic(err)
	}
	// Output:
	// To be undone, newest first:
	//   web: delete "app.conf"
	// Commands and shells are not undone. The run had 0.
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}
