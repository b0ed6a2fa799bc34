package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/live"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
)

// withConsole gives the demo its --console.
func withConsole(cmd *cobra.Command) *cobra.Command {
	inBrowser := cmd.Flags().Bool("console", false, "show it in a browser, where you approve the agent's calls")
	inText := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !*inBrowser {
			return inText(cmd, args)
		}
		server, err := hosttest.Start(hosttest.Options{Name: "shop.test"})
		if err != nil {
			return err
		}
		home, err := os.MkdirTemp("", "hostlink-demo-")
		if err == nil {
			err = errors.Join(shop{server, home}.show(cmd.Context()), os.RemoveAll(home))
		}
		return errors.Join(err, server.Close())
	}
	return cmd
}

// A shop is a server whose uploads fail, and a scripted agent that mends it. All else is real.
type shop struct {
	server *hosttest.Server
	home   string
}

const (
	shopConfig = `server {
    listen 443 ssl;
    server_name shop.test;
    client_max_body_size 1m;

    location / {
        proxy_pass http://127.0.0.1:8080;
    }
}
`
	shopLog = `10:41:07 [notice] worker started
10:52:31 [error] POST /upload: body of 4.2 MB is too large
10:53:02 [error] POST /upload: body of 6.8 MB is too large
`
	shopDeploy = `printf 'Release to deploy? '
read release
for step in fetching unpacking migrating restarting; do echo "  $step $release"; sleep 1; done
echo "deployed $release"
`
)

func (s shop) show(ctx context.Context) error {
	for name, content := range map[string]string{
		"shop.conf": shopConfig, "error.log": shopLog, "deploy.sh": shopDeploy, "uploads.tmp": "half an upload",
		"app.env": "DB_USER=shop\nDB_PASSWORD=" + s.server.SignIn().Password.Reveal() + "\n",
	} {
		if err := os.WriteFile(filepath.Join(s.server.Dir(), name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return serveConsole(ctx, s.home, "you", 0, func() {
			group.Go(func() error { return s.run(ctx, "mend", approval.AskWrite, mendShop) })
			group.Go(func() error { return s.run(ctx, "deploy", 0, deployShop) })
		})
	})
	return group.Wait()
}

// run lets an agent work until it returns, or is stopped.
func (s shop) run(ctx context.Context, name string, ask approval.Classes, work func(context.Context, shopAgent)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	dir, link := filepath.Join(s.home, "runs", name), s.server.Config()
	published, err := live.In(s.home).Publish(
		live.Info{Command: "demo", Dir: dir, Servers: map[string]string{"web": link.Address.String()}}, stop)
	if err != nil {
		return err
	}
	defer published.Close()
	run, err := runner.Start(context.WithoutCancel(ctx), runner.Config{
		Answers: intake.Answers{{ID: "web", Link: link}}, Dir: dir, Record: receipt.KeepAll,
		Approval: approval.Policy{Ask: ask, Approver: published.Queue(), Timeout: time.Hour},
	})
	if err != nil {
		return err
	}
	work(ctx, func(tool, arguments string) {
		// A failure, such as a denial, is for the console to show.
		_, _ = run.Tools().Call(ctx, tool, json.RawMessage(arguments))
	})
	return run.Close()
}

// A shopAgent makes one call.
type shopAgent func(tool, arguments string)

func mendShop(ctx context.Context, call shopAgent) {
	call("host_run", `{"command":"grep error error.log","intent":"Find out why uploads fail"}`)
	call("host_run", `{"command":"cat app.env","intent":"Look for a size limit in the app"}`)
	call("host_run", `{"command":"grep max_body app.env"}`)
	call("host_read", `{"path":"shop.conf","intent":"Look for one in the web server"}`)
	var changes sync.WaitGroup
	changes.Go(func() {
		call("host_edit", `{"path":"shop.conf","old":"size 1m;","new":"size 20m;\n    client_body_timeout 120s;",
			"intent":"Uploads over 1 MB are refused, so raise the limit"}`)
	})
	call("host_run", `{"command":"rm uploads.tmp","intent":"Clear away what the failed uploads left"}`)
	changes.Wait()
	call("host_run", `{"command":"grep client_ shop.conf","intent":"Check the result"}`)
	<-ctx.Done() // so that there is a run to stop
}

func deployShop(_ context.Context, call shopAgent) {
	call("host_shell_open", `{"intent":"Deploy the new release"}`)
	call("host_shell_send", `{"shell":"web-shell-1","text":"sh deploy.sh","keys":["enter"],"wait_for":"deploy\\? "}`)
	call("host_shell_send", `{"shell":"web-shell-1","text":"2.4","keys":["enter"],"wait_for":"deployed 2.4"}`)
	call("host_shell_close", `{"shell":"web-shell-1"}`)
}
