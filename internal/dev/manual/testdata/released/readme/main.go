package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
)

func main() {
	ctx := context.Background()
	server, err := hosttest.Start(hosttest.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer server.Close()
	answers := intake.Answers{{ID: "server", Link: server.Config()}} // or from intake.Desk.Collect

	run, err := runner.Start(ctx, runner.Config{Answers: answers, Dir: "run"})
	if err != nil {
		log.Panic(err)
	}
	defer run.Close() // ends the links and completes the receipt
	result, err := run.Tools().Call(ctx, "host_run", json.RawMessage(`{"command":"echo hello"}`))
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(string(result))
}
