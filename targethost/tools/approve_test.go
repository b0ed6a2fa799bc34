package tools_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

func TestAPersonSeesTheCallThatWouldRun(t *testing.T) {
	t.Parallel()
	var asked []approval.Request
	r := newRun(t, setup{config: func(c *tools.Config) {
		c.Name = "nightly"
		c.StandIns = []tools.StandIn{{Secret: mask.NewSecret("pg", "s3cret-of-the-db"), Hosts: []string{"server"}}}
		c.Approval = approval.Policy{Ask: approval.AskWrite, Approver: approval.ApproverFunc(
			func(_ context.Context, request approval.Request) (approval.Decision, error) {
				asked = append(asked, request)
				return approval.Decision{Allowed: !strings.Contains(request.Call, "rm "), By: "ops"}, nil
			})}
	}})
	r.call("host_run", object{"command": "ls"})
	require.Empty(t, asked)

	_, err := r.Call(t.Context(), "host_run", json.RawMessage(`{"command":"ls","command":"t\u006fuch kept","intent":"mark it","env":{"P":"[secret:pg]"}}`))
	require.NoError(t, err)
	assert.Equal(t, []approval.Request{{
		Run: "nightly", RunKey: asked[0].RunKey, Host: "server", Tool: "host_run", Class: approval.Write, Intent: "mark it",
		Call: `{"intent":"mark it","command":"touch kept","env":{"P":"[secret:pg]"}}`,
	}}, asked)

	r.fails("approval_denied", "host_run", object{"command": "rm kept"})
	assert.FileExists(t, filepath.Join(r.server.Dir(), "kept"))
	log := r.log("server")
	assert.Nil(t, log[0].Approval)
	assert.Equal(t, &receipt.Approval{Class: "write", Allowed: true, By: "ops"}, log[1].Approval)
	assert.Equal(t, &receipt.Approval{Class: "destructive", By: "ops"}, log[2].Approval)

	r.call("host_run", object{"command": "ls", "env": object{"PATH": "."}})
	assert.Len(t, asked, 3, "a variable can turn a read into anything")
}

func TestAnApprovalDoesNotOutlastTheGate(t *testing.T) {
	t.Parallel()
	var shut error
	r := newRun(t, setup{config: func(c *tools.Config) {
		c.Gate = func(context.Context, string) (tools.Decision, error) { return tools.Allowed, shut }
		c.Approval = approval.Policy{Ask: approval.AskAll, Approver: approval.ApproverFunc(
			func(context.Context, approval.Request) (approval.Decision, error) {
				shut = errors.New("the host key changed meanwhile")
				return approval.Decision{Allowed: true}, nil
			})}
	}})
	r.fails("failed", "host_run", object{"command": "touch ran"})
	assert.NoFileExists(t, filepath.Join(r.server.Dir(), "ran"))
}

func TestCloseEndsAWaitForApproval(t *testing.T) {
	t.Parallel()
	var queue approval.Queue
	r := newRun(t, setup{config: func(c *tools.Config) { c.Approval = approval.Policy{Ask: approval.AskAll, Approver: &queue} }})
	go func() { _, _ = r.try("host_run", object{"command": "ls"}) }()
	for range queue.Watch(t.Context()) {
		break
	}
	require.NoError(t, r.Close())
	assert.Equal(t, "approval_denied", r.log("server")[0].Error)
}

func TestAnAnswerStandsForOneRunOfThoseThatShareAQueue(t *testing.T) {
	t.Parallel()
	queue := &approval.Queue{Heard: func() bool { return false }}
	shared := setup{config: func(c *tools.Config) { c.Approval = approval.Policy{Ask: approval.AskAll, Approver: queue} }}
	first, second, touch := newRun(t, shared), newRun(t, shared), object{"command": "touch made"}
	for _, scope := range []approval.Scope{approval.SameCall, approval.SameClass} {
		stop := queue.Relay(func(_ context.Context, pending approval.Pending) {
			assert.NoError(t, queue.Answer(pending.ID, pending.AllowFor(scope, time.Hour)))
		})
		first.call("host_run", touch)
		stop()
		first.call("host_run", touch)
		second.fails("approval_denied", "host_run", touch)
		require.NoError(t, queue.Withdraw(queue.Standing()[0].ID))
	}
}

func TestACallThatReachedAHostIsNotToBeRepeatedWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		web, router := hosttest.NewFake(t), hosttest.NewFake(t)
		web.On("uptime", hosttest.Reply{})
		run, err := runner.Start(t.Context(), runner.Config{
			Links: map[string]tools.Link{"web": web, "router": otherShell{router}}, Dir: t.TempDir(),
			Approval: approval.Policy{Ask: approval.AskWrite, Approver: new(approval.Queue)},
			Middleware: []tools.Middleware{func(next tools.Handler) tools.Handler {
				return func(ctx context.Context, call *tools.Call) (tools.Result, error) {
					_, err := next(ctx, call)
					return tools.Result{}, cmp.Or(err, errors.New("the result is withheld"))
				}
			}},
		})
		require.NoError(t, err)
		defer run.Close()
		result, err := run.Tools().Call(tools.WithLimits(t.Context(), tools.Limits{Wait: time.Second}),
			"host_run", json.RawMessage(`{"hosts":["*"],"command":"uptime"}`))
		require.Len(t, web.History(), 1)
		require.NoError(t, err)
		assert.Contains(t, string(result), "not for those that it reached")
	})
}
