package tools_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"log/slog"
	"os"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// The agent uses a secret by its stand-in, and never sees the value.
func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "run")
	defer os.RemoveAll(dir)
	server, err := hosttest.Start(hosttest.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer server.Close()

	run, err := runner.Start(ctx, runner.Config{
		Answers:  intake.Answers{{ID: "db", Link: server.Config()}},
		Dir:      dir,
		StandIns: []tools.StandIn{{Secret: mask.NewSecret("pg", "correct horse"), Hosts: []string{"db"}}},
	})
	if err != nil {
		log.Panic(err)
	}
	defer run.Close()
	for _, arguments := range []string{
		`{"command":"echo using $PGPASSWORD","env":{"PGPASSWORD":"[secret:pg]"}}`,
		`{"command":"uptime","host":"web"}`,
	} {
		result, err := run.Tools().Call(ctx, "host_run", json.RawMessage(arguments))
		if err != nil {
			result, _ = json.Marshal(tools.FailureOf(err))
		}
		fmt.Println(string(result))
	}
	// Output:
	// {"exit_status":0,"stdout":"using [masked:pg]\n","stderr":""}
	// {"code":"unknown_host","message":"this run has no host named web. Set host to one of db."}
}

// Middleware sees each call, from its start to its masked outcome. A tracer's
// span fits the same way: start it before next, and pass its context on.
func ExampleMiddleware() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "run")
	defer os.RemoveAll(dir)
	server, err := hosttest.Start(hosttest.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer server.Close()
	logger := slog.New(slog.NewTextHandler(os.Stdout, &slog.HandlerOptions{ReplaceAttr: withoutTime}))

	logged := func(next tools.Handler) tools.Handler {
		return func(ctx context.Context, call *tools.Call) (tools.Result, error) {
			result, err := next(ctx, call)
			record := call.Record()
			logger.InfoContext(ctx, record.Tool, "host", record.Host, "command", record.Command, "error", record.Error)
			return result, err
		}
	}
	run, err := runner.Start(ctx, runner.Config{
		Answers: intake.Answers{{ID: "web", Link: server.Config()}}, Dir: dir,
		Middleware: []tools.Middleware{logged},
	})
	if err != nil {
		log.Panic(err)
	}
	defer run.Close()
	_, _ = run.Tools().Call(ctx, "host_run", json.RawMessage(`{"command":"true"}`))
	_, _ = run.Tools().Call(ctx, "host_read", json.RawMessage(`{"path":"missing"}`))
	// Output:
	// level=INFO msg=host_run host=web command=true error=""
	// level=INFO msg=host_read host=web command="" error=not_found
}

func withoutTime(_ []string, attr slog.Attr) slog.Attr {
	if attr.Key == slog.TimeKey {
		return slog.Attr{}
	}
	return attr
}
