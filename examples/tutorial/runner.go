package main

import (
	"context"
	"log/slog"

	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

type releaseArgs struct {
	Version string `json:"version" jsonschema:"the version to put live"`
}

type releaseResult struct {
	Live string `json:"live"`
}

var release = tools.New(
	tools.Spec[releaseArgs]{Name: "app_release", Description: "Put a version of the app live.", Effect: tools.Writes},
	func(ctx context.Context, call *tools.Call, args releaseArgs) (releaseResult, error) {
		live, err := targethost.Output(ctx, call.Host(), targethost.Command{
			Line: `echo "$VERSION" >live && cat live`,
			Env:  map[string]string{"VERSION": args.Version}, // so that the model's text stays text
		})
		return releaseResult{Live: live}, err
	})

func trace(log *slog.Logger) tools.Middleware {
	return func(next tools.Handler) tools.Handler {
		return func(ctx context.Context, call *tools.Call) (tools.Result, error) {
			result, err := next(ctx, call)
			record := call.Record()
			log.InfoContext(ctx, "call", "tool", record.Tool, "host", record.Host, "error", record.Error)
			return result, err
		}
	}
}

func start(ctx context.Context, config runner.Config, log *slog.Logger) (*runner.Run, error) {
	chosen, err := tools.Except("host_delete", "host_move")
	if err != nil {
		return nil, err
	}
	chosen = append(chosen, release)
	config.Tools, config.Middleware = chosen, []tools.Middleware{trace(log)}
	return runner.Start(ctx, config)
}
