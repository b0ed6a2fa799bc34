package tools_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// awaitGo is a part of a line that waits for [testRun.letGo].
const awaitGo = "until [ -e go ]; do sleep 0.02; done"

func (r *testRun) letGo() {
	r.tb.Helper()
	for _, server := range r.servers {
		require.NoError(r.tb, os.WriteFile(filepath.Join(server.Dir(), "go"), nil, 0o600))
	}
}

// callWithin calls as a client with limits does, whose context ends with the call.
func (r *testRun) callWithin(limits tools.Limits, name string, args object) (result object, size int) {
	r.tb.Helper()
	ctx, cancel := context.WithCancel(tools.WithLimits(r.tb.Context(), limits))
	defer cancel()
	raw, err := json.Marshal(args)
	require.NoError(r.tb, err)
	raw, err = r.Call(ctx, name, raw)
	require.NoError(r.tb, err)
	require.NoError(r.tb, json.Unmarshal(raw, &result))
	return result, len(raw)
}

// asText makes a call in the text form.
func (r *testRun) asText(name string, args object) string {
	r.tb.Helper()
	raw, err := json.Marshal(args)
	require.NoError(r.tb, err)
	text, err := r.CallText(tools.WithLimits(r.tb.Context(), tools.Limits{Size: 40_000}), name, raw)
	require.NoError(r.tb, err)
	return text
}

var impatient = tools.Limits{Wait: 50 * time.Millisecond}

// recordAsked makes every write wait for an approver, who notes it and allows it.
func recordAsked(asked *[]approval.Request) func(*tools.Config) {
	return func(c *tools.Config) {
		c.Approval = approval.Policy{Ask: approval.AskWrite, Approver: approval.ApproverFunc(
			func(_ context.Context, request approval.Request) (approval.Decision, error) {
				*asked = append(*asked, request)
				return approval.Decision{Allowed: true}, nil
			})}
	}
}

func TestACommandThatOutlastsTheClientBecomesAJob(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	result, _ := r.callWithin(impatient, "host_run", object{"command": "echo one; " + awaitGo + "; echo two; echo oops >&2; exit 3"})
	assert.Subset(t, result, object{"running": true, "output_id": "out-1"})
	assert.NotContains(t, result, "exit_status")
	result, _ = r.callWithin(impatient, "host_output", object{"output_id": "out-1", "until_exit": true})
	assert.Equal(t, true, result["running"])
	assert.Subset(t, r.call("host_list", nil)["jobs"].([]any)[0], object{"output_id": "out-1", "running": true})

	r.letGo()
	assert.Equal(t, object{"content": "one\ntwo\n", "stderr": "oops\n", "running": false, "exit_status": 3.0},
		r.call("host_output", object{"output_id": "out-1", "until_exit": true}))
	assert.Equal(t, "out-1", r.log("server")[0].OutputID)
	assert.Contains(t, r.asText("host_list", nil), "job out-1 on server, exit 3: echo one; until")
}

func TestAJobComesWithItsOutputSoFar(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	assert.Equal(t, "one\n⟦running: host_output out-1, offset 4⟧",
		r.asText("host_run", object{"command": "echo one; sleep 600", "wait_seconds": 3}))
	assert.Equal(t, "one\n⟦stopped: host_stop⟧", r.asText("host_stop", object{"output_id": "out-1"}))
}

func TestWaitSecondsOutlastsTheClientsLimit(t *testing.T) {
	t.Parallel()
	result, _ := newRun(t, setup{}).callWithin(impatient, "host_run", object{"command": "sleep 0.3; echo done", "wait_seconds": 60})
	assert.Equal(t, object{"exit_status": 0.0, "stdout": "done\n", "stderr": ""}, result)
}

func TestAJobKeepsItsTimeout(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	r.callWithin(impatient, "host_run", object{"command": "sleep 600", "timeout_seconds": 0.5})
	assert.Subset(t, r.call("host_output", object{"output_id": "out-1", "until_exit": true}), object{"timed_out": true})
}

// A slowLink starts no command until it is opened.
type slowLink struct {
	tools.Link
	opened chan struct{}
}

func (l slowLink) Start(ctx context.Context, command targethost.Command) (targethost.Process, error) {
	select {
	case <-l.opened:
		return l.Link.Start(ctx, command)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func slowLastHost(opened chan struct{}) func(*tools.Config) {
	return func(c *tools.Config) {
		last := &c.Hosts[len(c.Hosts)-1]
		last.Link = slowLink{last.Link, opened}
	}
}

func TestATimeoutRunsOnlyFromTheStart(t *testing.T) {
	t.Parallel()
	opened := make(chan struct{})
	r := newRun(t, setup{config: slowLastHost(opened)})
	result, _ := r.callWithin(impatient, "host_run", object{"command": "touch ran; sleep 600", "timeout_seconds": 0.001})
	assert.Equal(t, true, result["running"])
	assert.Contains(t, result["note"], "has not started")
	close(opened)
	assert.Subset(t, r.call("host_output", object{"output_id": "out-1", "until_exit": true}), object{"timed_out": true})
}

func TestAHostThatIsDownDoesNotHoldUpTheOthers(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{hosts: []string{"a", "b", "c"}, config: slowLastHost(nil)})
	result, _ := r.callWithin(tools.Limits{Wait: time.Hour}, "host_run", object{"command": "echo up", "hosts": []string{"*"}})
	results := result["results"].([]any)
	require.Len(t, results, 2)
	assert.Equal(t, object{"hosts": []any{"a", "b"}, "exit_status": 0.0, "stdout": "up\n", "stderr": ""}, results[0])
	assert.Subset(t, results[1], object{"hosts": []any{"c"}, "running": true})
}

func TestOneIDFollowsAJobOnManyHosts(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{hosts: []string{"a", "b", "c"}})
	assert.Equal(t, "⟦on a, b⟧\n⟦running: host_output out-1, offset 0⟧",
		r.asText("host_run", object{"command": awaitGo + "; echo built", "hosts": []string{"a", "b"}, "background": true}))
	r.letGo()
	assert.Equal(t, "⟦on a, b⟧\nbuilt\n⟦exit 0⟧", r.asText("host_output", object{"output_id": "out-1", "until_exit": true}))
	assert.Equal(t, "built\n⟦exit 0⟧", r.asText("host_output", object{"output_id": "out-1", "host": "b"}))
	r.fails("not_found", "host_output", object{"output_id": "out-1", "host": "c"})
}

func TestAnyCallThatOutlastsTheClientBecomesAJob(t *testing.T) {
	t.Parallel()
	outcomes := make(chan error)
	slow := tools.New(tools.Spec[struct{}]{Name: "slow"}, func(ctx context.Context, _ *tools.Call, _ struct{}) (object, error) {
		select {
		case err := <-outcomes:
			return object{"files": 2}, err
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	})
	r := newRun(t, setup{config: func(c *tools.Config) { c.Tools = append(tools.All(), slow) }})
	start := func() object {
		result, _ := r.callWithin(impatient, "slow", nil)
		require.Equal(t, true, result["running"])
		return object{"output_id": result["output_id"], "until_exit": true}
	}

	follow := start()
	assert.Empty(t, r.log("server"), "it is logged when it ends")
	outcomes <- nil
	assert.Equal(t, object{"content": `{"files":2}`, "running": false, "exit_status": 0.0}, r.call("host_output", follow))
	assert.Equal(t, "slow", r.log("server")[0].Tool)

	follow = start()
	outcomes <- tools.ErrNotFound.Errorf("no %s", r.password)
	assert.Equal(t, "no [masked:server.password].", r.fails("not_found", "host_output", follow))

	assert.Equal(t, "host_stop", r.call("host_stop", object{"output_id": start()["output_id"]})["stopped"])

	text, err := r.CallText(tools.WithLimits(t.Context(), impatient), "slow", []byte("{}"))
	require.NoError(t, err)
	assert.Contains(t, text, "⟦running: host_output out-4. slow goes on as a job")
	outcomes <- nil
	assert.Equal(t, "files: 2\n⟦ok⟧", r.asText("host_output", object{"output_id": "out-4", "until_exit": true}))

	start() // the end of the run ends it
}

func TestNotesSayWhyALineMayHaveFailed(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{})
	const refuse = "sudo() { return 1; }; "
	for line, want := range map[string]string{
		"no-such-program": "no profile is read", refuse + "sudo nginx -t": "set sudo",
		refuse + "sudo nginx -t; exit 2": "", "echo sudo: a password is required; false": "",
	} {
		note, _ := r.call("host_run", object{"command": line})["note"].(string)
		assert.Contains(t, note, want, line)
		assert.Equal(t, want == "", note == "", line)
	}
}

func TestProgressCountsWhatTheMaskerStillHolds(t *testing.T) {
	t.Parallel()
	var last tools.Progress
	_, err := newRun(t, setup{}).Call(tools.WithProgress(t.Context(), func(p tools.Progress) { last = p }),
		"host_run", []byte(`{"command":"echo hi"}`))
	require.NoError(t, err)
	assert.Equal(t, tools.Progress{Done: 3}, last)
}

func TestUserIsAWriteThatTheLogAndTheApproverSee(t *testing.T) {
	t.Parallel()
	var asked []approval.Request
	r := newRun(t, setup{config: func(c *tools.Config) {
		recordAsked(&asked)(c)
		c.Hosts[0].Link = userLink{c.Hosts[0].Link}
	}})
	assert.Equal(t, "postgres\n", r.call("host_run", object{"command": "ls", "user": "postgres"})["stdout"])
	require.Len(t, asked, 1)
	assert.Equal(t, approval.Write, asked[0].Class)
	assert.Contains(t, asked[0].Call, `"user":"postgres"`)
	assert.Equal(t, "as postgres", r.log("server")[0].Detail)
	assert.True(t, r.log("server")[0].Sudo)
	r.fails("bad_arguments", "host_run", object{"command": "ls", "user": "-s root"})
}

// A userLink prints the account that a command asks for.
type userLink struct{ tools.Link }

func (l userLink) Start(ctx context.Context, command targethost.Command) (targethost.Process, error) {
	return l.Link.Start(ctx, targethost.Command{Line: "echo " + command.User, Stdout: command.Stdout})
}

// laterRun returns another run on r's server.
func (r *testRun) laterRun() *testRun {
	r.tb.Helper()
	link, err := targethost.Connect(r.tb.Context(), r.server.Config())
	require.NoError(r.tb, err)
	r.tb.Cleanup(func() { _ = link.Close() })
	return newRun(r.tb, setup{config: func(c *tools.Config) { c.Hosts[0].Link = link }})
}

func TestALaterRunFollowsADetachedJob(t *testing.T) {
	t.Parallel()
	var asked []approval.Request
	first := newRun(t, setup{config: recordAsked(&asked)})
	id := first.call("host_run", object{
		"command": "cat; " + awaitGo + "; echo late >&2; exit 3", "stdin": "pw " + first.password + "\n", "detach": true,
	})["output_id"]
	require.Len(t, asked, 1)
	assert.Equal(t, "detached", first.log("server")[0].Detail)
	require.NoError(t, first.Close())
	first.server.DropConnections()

	r := first.laterRun()
	assert.Contains(t, r.asText("host_list", object{"facts": true}), fmt.Sprintf("detached jobs: %s (running)", id))
	assert.Equal(t, object{"content": "pw [masked:server.password]\n", "next_offset": 28.0, "running": true, "matched": true},
		r.call("host_output", object{"output_id": id, "wait_for": `^pw \[masked`}))
	assert.Subset(t, r.call("host_output", object{"output_id": id, "offset": 6, "limit": 4}), object{"content": "sked"})
	first.letGo()
	assert.Equal(t, object{"content": "", "stderr": "late\n", "running": false, "exit_status": 3.0},
		r.call("host_output", object{"output_id": id, "offset": 28, "until_exit": true}))
	r.leavesNo(first.password)
	r.fails("not_found", "host_output", object{"output_id": "job-aaaaaaaa"})
	assert.Len(t, r.call("host_list", nil)["jobs"], 1)
}

func TestALaterRunStopsADetachedJob(t *testing.T) {
	t.Parallel()
	first := newRun(t, setup{})
	id := first.call("host_run", object{"command": "echo $$; exec sleep 600", "detach": true})["output_id"]
	pid := first.call("host_output", object{"output_id": id, "wait_seconds": 30})["content"].(string)
	assert.Subset(t, first.laterRun().call("host_stop", object{"output_id": id}), object{"stopped": "host_stop", "stdout": pid})
	assert.Subset(t, first.call("host_run", object{"command": goneScript(strings.TrimSpace(pid))}), object{"exit_status": 0.0})
	assert.Subset(t, first.call("host_output", object{"output_id": id}), object{"stopped": "host_stop", "running": false})
}

func TestDetachCanWaitForTheEnd(t *testing.T) {
	t.Parallel()
	assert.Equal(t, "done\n⟦exit 0⟧",
		newRun(t, setup{}).asText("host_run", object{"command": "echo done", "detach": true, "wait_seconds": 60}))
}

// An endingLink runs each command, and lets end say how it ended.
type endingLink struct {
	tools.Link
	end func(line string) (int, error)
}

func (l endingLink) Run(ctx context.Context, command targethost.Command) (int, error) {
	if _, err := l.Link.Run(ctx, command); err != nil {
		return -1, err
	}
	return l.end(command.Line)
}

func TestADetachedJobThatHasStartedNeverSeemsUnstarted(t *testing.T) {
	t.Parallel()
	endingIn := func(end func(line string) (int, error)) *testRun {
		return newRun(t, setup{config: func(c *tools.Config) { c.Hosts[0].Link = endingLink{c.Hosts[0].Link, end} }})
	}
	args := object{"command": "echo done", "detach": true, "wait_seconds": 60}

	r := endingIn(func(line string) (int, error) {
		if strings.Contains(line, "mode=wait") {
			return -1, targethost.ErrLinkLost
		}
		return 0, nil
	})
	started := r.call("host_run", args)
	assert.Equal(t, true, started["running"])
	assert.Subset(t, r.call("host_output", object{"output_id": started["output_id"]}), object{"content": "done\n"})

	r = endingIn(func(string) (int, error) { return 143, nil })
	id := regexp.MustCompile(`job-\w+`).FindString(r.fails("failed", "host_run", args))
	assert.Subset(t, r.laterRun().call("host_output", object{"output_id": id, "until_exit": true}), object{"content": "done\n"})
}

func TestADetachedJobTakesNoStandIn(t *testing.T) {
	t.Parallel()
	var asked []approval.Request
	r := newRun(t, setup{config: func(c *tools.Config) {
		recordAsked(&asked)(c)
		c.StandIns = []tools.StandIn{{Secret: mask.NewSecret("db", "0123456789abcdef"), Hosts: []string{"server"}}}
	}})
	assert.Contains(t, r.fails("bad_arguments", "host_run", object{"command": "cat", "stdin": "[secret:db]", "detach": true}),
		"a later run could not mask")
	assert.Empty(t, asked)
	assert.NoDirExists(t, filepath.Join(r.server.Dir(), ".local"))
}

func TestFacts(t *testing.T) {
	t.Parallel()
	r := newRun(t, setup{hosts: []string{"web", "db"}, config: func(c *tools.Config) {
		c.Gate = func(_ context.Context, host string) (tools.Decision, error) {
			if host == "db" {
				return "", tools.ErrUnknownHost.Errorf("it is shut")
			}
			return tools.Allowed, nil
		}
	}})
	hosts := r.call("host_list", object{"facts": true})["hosts"].([]any)
	assert.Regexp(t, `packages: \w+; init: .+\ndisk [\d.]+[MG] free .*\naccount \S+ \(groups .+\); workdir /.+; sudo `,
		hosts[0].(object)["facts"])
	assert.Equal(t, "unknown_host: it is shut.", hosts[1].(object)["facts"])
	assert.Equal(t, "facts", r.log("web")[0].Detail)
	assert.Equal(t, "denied", r.log("db")[0].Network)
}
