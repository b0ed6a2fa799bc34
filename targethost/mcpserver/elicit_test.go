package mcpserver_test

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/mcpserver"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

const withSessions, stateless = "2025-11-25", "2026-07-28"

// An askingRun has the hosts web, whose writes wait for a person, and lab, whose do not.
type askingRun struct {
	*runner.Run
	t        *testing.T
	web, lab *hosttest.Fake
	queue    approval.Queue
	heard    atomic.Bool // someone listens, apart from the client
	server   *mcpserver.Server
	session  *mcp.ClientSession
}

func newAskingRun(t *testing.T) *askingRun {
	t.Helper()
	r := &askingRun{t: t, web: hosttest.NewFake(t), lab: hosttest.NewFake(t)}
	for _, line := range []string{"restart", "reload"} {
		r.web.On(line, hosttest.Reply{})
		r.lab.On(line, hosttest.Reply{})
	}
	r.queue.Heard = r.heard.Load
	var err error
	r.Run, err = runner.Start(t.Context(), runner.Config{
		Links: map[string]tools.Link{"web": r.web, "lab": r.lab}, Dir: t.TempDir(),
		Approval: approval.Policy{Approver: &r.queue}, AskByHost: map[string]approval.Classes{"web": approval.AskWrite},
	})
	require.NoError(t, err)
	r.server = mcpserver.New(r.Tools().Definitions(), mcpserver.Options{Approvals: &r.queue})
	t.Cleanup(func() {
		assert.NoError(t, r.server.Close())
		assert.NoError(t, r.Close())
	})
	return r
}

type person func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error)

// withClient runs test on a fake clock, with a client at which p sits, unless p is nil.
func withClient(t *testing.T, version string, p person, test func(*askingRun)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := newAskingRun(t)
		r.session = connect(t, stdio(t, r.server), version, &mcp.ClientOptions{ElicitationHandler: p})
		test(r)
	})
}

// picks returns a person who takes the choices at these places, one for each question.
func picks(seen *[]string, places ...int) person {
	return func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		var form struct {
			Properties struct{ Answer struct{ Enum []string } }
		}
		schema, _ := json.Marshal(request.Params.RequestedSchema)
		if err := json.Unmarshal(schema, &form); err != nil {
			return nil, err
		}
		choice := form.Properties.Answer.Enum[places[len(*seen)]]
		*seen = append(*seen, request.Params.Message+"\n"+choice)
		return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"answer": choice}}, nil
	}
}

// run returns the failure of a host_run on web, which is empty if there was none.
func (r *askingRun) run(arguments map[string]any) (failure tools.Failure) {
	r.t.Helper()
	if arguments["hosts"] == nil {
		arguments["host"] = "web"
	}
	result, err := r.session.CallTool(r.t.Context(), &mcp.CallToolParams{Name: "host_run", Arguments: arguments})
	require.NoError(r.t, err)
	require.NoError(r.t, json.Unmarshal([]byte(result.Content[0].(*mcp.TextContent).Text), &failure))
	return failure
}

func restart() map[string]any { return map[string]any{"command": "restart"} }

func TestAWriteIsApprovedInsideTheClient(t *testing.T) {
	for _, version := range []string{withSessions, stateless} {
		var seen []string
		withClient(t, version, picks(&seen, 0, 3), func(r *askingRun) {
			t := r.t
			assert.Zero(t, r.run(map[string]any{"command": "restart", "intent": "it hangs"}))
			assert.Equal(t, "approval_denied", r.run(restart()).Code, "an answer is good for one call")
			assert.Len(t, r.web.History(), 1)
			require.Len(t, seen, 2)
			assert.Equal(t, `host_run (write) on web
{"host":"web","command":"restart"}
intent: it hangs
Allow once`, seen[0])
		})
	}
}

func TestAnAnswerForAClassStandsForItsTimeAndLeavesOutSudo(t *testing.T) {
	for _, version := range []string{withSessions, stateless} {
		var seen []string
		withClient(t, version, picks(&seen, 2, 3, 3, 3, 3, 3), func(r *askingRun) {
			t := r.t
			assert.Zero(t, r.run(restart()))
			assert.Contains(t, seen[0], "Allow 15 min, no sudo: write calls on web")
			assert.Zero(t, r.run(map[string]any{"command": "reload"}))
			id := r.queue.Standing()[0].ID
			for _, uncovered := range []map[string]any{
				{"command": "restart", "sudo": true}, {"command": "restart", "user": "postgres"},
				{"command": "env sudo restart"}, {"command": "restart", "stdin": "sudo reload"},
			} {
				assert.Equal(t, "approval_denied", r.run(uncovered).Code, uncovered)
			}
			time.Sleep(approval.AWhile)
			assert.Equal(t, "approval_denied", r.run(restart()).Code)

			var answers []string
			for call, err := range receipt.Calls(r.Dir(), "web") {
				require.NoError(t, err)
				if call.Approval != nil && call.Approval.Allowed {
					answers = append(answers, call.Approval.Standing)
				}
			}
			assert.Equal(t, []string{id, id}, answers)
		})
	}
}

func TestOnlyAChoiceAllows(t *testing.T) {
	for _, version := range []string{withSessions, stateless} {
		for _, action := range []string{"decline", "cancel", "accept"} {
			withClient(t, version, func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				return &mcp.ElicitResult{Action: action}, nil
			}, func(r *askingRun) {
				t := r.t
				assert.Equal(t, "approval_denied", r.run(restart()).Code, action)
			})
		}
	}
}

func TestAClosedDialogLeavesTheAnswerToWhoeverElseListens(t *testing.T) {
	for _, version := range []string{withSessions, stateless} {
		var shown atomic.Int32
		withClient(t, version, func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			shown.Add(1)
			return &mcp.ElicitResult{Action: "cancel"}, nil
		}, func(r *askingRun) {
			t := r.t
			r.heard.Store(true)
			assert.Equal(t, "approval_pending", r.run(restart()).Code)
			time.AfterFunc(time.Second, func() { assert.NoError(t, r.queue.Allow(r.queue.List()[0].ID, "ops")) })
			assert.Zero(t, r.run(restart()))
			assert.EqualValues(t, 1, shown.Load())
		})
	}
}

// A client with nobody at it closes each dialog, and the program is then how the person hears.
func TestAClosedDialogLeavesTheAnswerToWhoeverWasTold(t *testing.T) {
	for _, version := range []string{withSessions, stateless} {
		withClient(t, version, func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "cancel"}, nil
		}, func(r *askingRun) {
			defer r.queue.Relay(func(_ context.Context, pending approval.Pending) {
				time.Sleep(time.Second)
				assert.NoError(r.t, r.queue.Allow(pending.ID, "ops"))
			})()
			assert.Zero(r.t, r.run(restart()))
		})
	}
}

func TestEqualCallsAtOnceHaveADialogEach(t *testing.T) {
	const calls = 8
	withClient(t, withSessions, func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		time.Sleep(time.Second)
		return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"answer": "Allow once"}}, nil
	}, func(r *askingRun) {
		var all sync.WaitGroup
		for range calls {
			all.Go(func() { assert.Zero(r.t, r.run(restart())) })
		}
		all.Wait()
		assert.Len(r.t, r.web.History(), calls)
	})
}

func TestADialogThatWasInterruptedComesAgain(t *testing.T) {
	var shown atomic.Int32
	withClient(t, stateless, func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		if shown.Add(1) == 1 {
			return nil, context.Canceled // so the client never repeats the call with a reply
		}
		return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"answer": "Allow once"}}, nil
	}, func(r *askingRun) {
		_, err := r.session.CallTool(r.t.Context(),
			&mcp.CallToolParams{Name: "host_run", Arguments: map[string]any{"host": "web", "command": "restart"}})
		require.Error(r.t, err)
		assert.Zero(r.t, r.run(restart()))
	})
}

func TestAnAnswerFromElsewhereClosesTheDialog(t *testing.T) {
	var closed atomic.Bool
	withClient(t, withSessions, func(ctx context.Context, _ *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		<-ctx.Done()
		closed.Store(true)
		return nil, ctx.Err()
	}, func(r *askingRun) {
		t := r.t
		began := time.Now()
		assert.Equal(t, "approval_pending", r.run(restart()).Code)
		assert.Equal(t, 45*time.Second, time.Since(began))
		assert.False(t, closed.Load())
		require.NoError(t, r.queue.Deny(r.queue.List()[0].ID, "ops", "not today"))
		synctest.Wait()
		assert.True(t, closed.Load())
		assert.Contains(t, r.run(restart()).Message, "not today")
	})
}

func TestARepeatedCallFindsTheDecisionAndRunsOnce(t *testing.T) {
	withClient(t, withSessions, nil, func(r *askingRun) {
		t := r.t
		r.heard.Store(true)
		call := func(intent string) string {
			return r.run(map[string]any{"command": "restart", "hosts": []string{"*"}, "intent": intent}).Code
		}
		assert.Equal(t, "approval_pending", call("restart it"))
		assert.Equal(t, "approval_pending", call("try again"))
		require.Len(t, r.queue.List(), 1)
		require.NoError(t, r.queue.Allow(r.queue.List()[0].ID, "ops"))
		time.Sleep(time.Minute)
		assert.Empty(t, r.web.History(), "nothing runs until it is called for")

		assert.Empty(t, call("it is approved now"))
		assert.Equal(t, "approval_pending", call("once more"))
		assert.Len(t, r.web.History(), 1)
		assert.Len(t, r.lab.History(), 1, "a host that does not ask must not get each try")
	})
}

func TestADecisionThatNoCallTookUpLapses(t *testing.T) {
	for name, answer := range map[string]func(*askingRun, string){
		"in time": func(r *askingRun, id string) {
			require.NoError(r.t, r.queue.Allow(id, "ops"))
			time.Sleep(approval.DefaultTimeout + time.Second)
		},
		"with its standing answer": func(r *askingRun, id string) {
			require.NoError(r.t, r.queue.Answer(id, approval.Answer{Allow: true, Covers: approval.SameCall, For: time.Hour}))
			require.NoError(r.t, r.queue.Withdraw(id))
			synctest.Wait()
		},
	} {
		withClient(t, withSessions, nil, func(r *askingRun) {
			t := r.t
			r.heard.Store(true)
			r.run(restart())
			answer(r, r.queue.List()[0].ID)
			assert.Equal(t, "approval_pending", r.run(restart()).Code, name)
		})
	}
}

func TestNobodyIsAskedOverHTTP(t *testing.T) {
	for _, version := range []string{withSessions, stateless} {
		r, seen := newAskingRun(t), []string(nil)
		r.session = connect(t, web(t, r.server), version, &mcp.ClientOptions{ElicitationHandler: picks(&seen, 0)})
		assert.Contains(t, r.run(restart()).Message, "nobody would hear")
		assert.Empty(t, seen)
	}
}
