//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/live"
)

// watchAtTerminal returns "approvals watch", once calls would wait for it.
func (s *stage) watchAtTerminal() *dialogue {
	s.t.Helper()
	watch := s.atTerminal("approvals", "watch")
	s.t.Cleanup(func() { _ = watch.cmd.Wait() })
	watch.expect(`Waiting for calls`)
	return watch
}

func TestAHostKeyAndAWriteAreApprovedInsideTheClient(t *testing.T) {
	t.Parallel()
	s, asked := newStage(t, t.TempDir()), make(chan string, 2)
	s.client = &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		asked <- r.Params.Message
		choice := map[int]string{1: "Allow", 2: "Allow once"}[len(asked)]
		return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"answer": choice}}, nil
	}}
	agent := s.connect("mcp", "--intake", "tester@box.test", "--host-password", "BOX_PW", "--ask", "write")
	agent.call("host_write", toolArgs{"path": "motd", "content": "hello\n"})
	pin := s.servers["box"].Config().HostKeys.Pin
	assert.Contains(t, <-asked, "hostkey accept on server\nTrust ssh-ed25519 "+pin)
	assert.Contains(t, <-asked, "+hello")
	assert.FileExists(t, s.servers["box"].Dir()+"/motd")
	assert.Contains(t, s.succeed("hostkey", "show", "box.test"), pin)
	agent.leave()
}

func TestWatchAnswersTheUsersOwnRunAndItsTerminalDoesNot(t *testing.T) {
	t.Parallel()
	s := newStage(t, t.TempDir())
	terminal, tty, err := pty.Open()
	require.NoError(t, err)
	defer terminal.Close()
	defer tty.Close()
	cmd := s.command(s.onBox("mcp", "--ask", "write")...)
	cmd.ExtraFiles, cmd.SysProcAttr.Setctty, cmd.SysProcAttr.Ctty = []*os.File{tty}, true, 3
	agent, sum := s.connectTo(cmd), toolArgs{"command": "echo $((6*7))"}
	assert.Regexp(t, `nobody would hear.*approvals watch`, agent.try("host_run", sum).Message)

	watch, done := s.watchAtTerminal(), agent.meanwhile(sum)
	id := watch.expect(`server: tester@box.test:22\s+` + pendingID)
	watch.answer(`Allow this call`, "call")
	assert.Contains(t, <-done, `42\n`)
	assert.Equal(t, "42\n", agent.call("host_run", sum).Stdout)
	assert.Contains(t, s.succeed("approvals", "standing"),
		`this exact host_run call on server: {"command":"echo $((6*7))"}`)
	assert.Equal(t, "Withdrawn.\n", s.succeed("approvals", "withdraw", id))

	done = agent.meanwhile(sum)
	assert.Equal(t, "Denied.\n", s.succeed("approvals", "deny", watch.expect(pendingID), "--reason", "twice is enough"))
	assert.Contains(t, <-done, "twice is enough")
	watch.expect(`waits no more`)
	agent.leave()
	assert.Contains(t, s.succeed("receipt", "show", "run"), "write allowed by hostlink approvals under the answer "+id)
}

func TestAProgramHearsOfACallAndAPersonStopsTheRun(t *testing.T) {
	t.Parallel()
	s := newStage(t, t.TempDir())
	s.env = append(s.env, "API=correct-horse-battery")
	registry := live.In(s.path("own"))
	console, err := registry.Listen("http://127.0.0.1:1/card/")
	require.NoError(t, err)
	defer console.Close()
	require.NoError(t, os.WriteFile(s.path("tell"),
		[]byte("#!/bin/sh\n{ env; cat; } >told; echo noise; exec "+s.program+" approvals allow $HOSTLINK_APPROVAL_ID\n"), 0o700))
	agent := s.connect(s.onBox("mcp", "--ask", "write", "--on-approval", "./tell", "--stand-in", "api=API")...)
	agent.call("host_run", toolArgs{"command": "touch made"})
	told, err := os.ReadFile(s.path("told"))
	require.NoError(t, err)
	assert.Regexp(t, `(?s)HOSTLINK_APPROVAL_URL=http://127.0.0.1:1/card/\w{12}\n.*touch made`, string(told))
	assert.NotRegexp(t, `BOX_PW=|API=`, string(told))

	runs := registry.Runs(t.Context())
	require.Len(t, runs, 1)
	assert.Equal(t, s.path("run"), runs[0].Dir)
	require.NoError(t, registry.Stop(t.Context(), runs[0].ID))
	require.Eventually(t, func() bool { return len(registry.Runs(t.Context())) == 0 }, patience, 10*time.Millisecond)
	assert.Equal(t, receipt.Complete, s.receipt().State)
	assert.Equal(t, "cancelled", agent.try("host_list", nil).Code)
	agent.leave()
	assert.NotContains(t, agent.all(), "noise")
}

func TestRunJoinsTheQueueOnlyOnRequest(t *testing.T) {
	t.Parallel()
	s := newStage(t, t.TempDir())
	watch, touch := s.watchAtTerminal(), []string{"--", "agent", "host_run", `{"command": "touch made"}`}
	assert.Contains(t, s.succeed(s.onBox("run", append([]string{"--ask", "write"}, touch...)...)...), "approval_denied")

	run := s.overPipes(s.onBox("run", append([]string{"--ask", "write", "--join-approvals"}, touch...)...)...)
	watch.answer(`(?s)Request 1\s.*Allow this call`, "y")
	run.ends(0)
	assert.FileExists(t, s.servers["box"].Dir()+"/made")
}

func TestWatchAnswersAGatewaysRun(t *testing.T) {
	t.Parallel()
	s, address := operatorStage(t)
	s.succeed("hosts", "add", "web", "tester@box.test", "--host-password", "BOX_PW", "--host-fingerprint", s.servers["box"].Config().HostKeys.Pin)
	run, agent := s.startRun(address, "--ask", "write")
	done := agent.meanwhile(toolArgs{"command": "touch one"})
	watch := s.watchAtTerminal()
	id := watch.expect(pendingID)
	watch.answer(`(?s)write calls on web, without sudo.*Allow this call`, "class")
	assert.NotContains(t, <-done, "approval")
	agent.call("host_run", toolArgs{"command": "touch two"})
	s.succeed("approvals", "withdraw", id)

	done = agent.meanwhile(toolArgs{"command": "touch three"})
	id = watch.expect(pendingID)
	assert.Regexp(t, `^Allowed until .*withdraw `+id,
		s.succeed("approvals", "allow", id, "--for", "1h", "--class", "--sudo"))
	assert.NotContains(t, <-done, "approval")
	assert.Contains(t, s.succeed("approvals", "standing"), "also under sudo")
	s.succeed("runs", "stop", run.ID)
	assert.Equal(t, "[]\n", s.succeed("approvals", "standing", "--json"))
}

func TestASignInsQuestionAndBannerReachWatchAndNotTheClient(t *testing.T) {
	t.Parallel()
	s := emptyStage(t, "hostlink", t.TempDir())
	server := hosttest.Serve(t, hosttest.Options{
		Name: "otp.test", Prompts: []string{"Verification code: "}, Banner: "To sign in, visit\nhttps://login.test/a1\n",
	})
	s.env = append(s.env, "PW=not-the-code", "TEST_KEYCHAIN="+t.TempDir(),
		fmt.Sprintf("TEST_ROUTES=otp.test,%s,%s", server.Addr(), relay(t, server)))
	watch := s.watchAtTerminal()
	agent := s.connect("mcp", "--intake", "tester@otp.test", "--host-password", "PW", "--host-fingerprint", server.Config().HostKeys.Pin)
	reply := s.atTerminal("approvals", "reply", watch.expect(`approvals reply (\w+)\s`))
	code := server.SignIn().Password.Reveal()
	reply.answer("Verification code:", code)
	assert.NotContains(t, reply.ends(0), code)
	agent.call("host_run", toolArgs{"command": "true"})
	watch.next = 0 // the banner may have come before the question or after it
	watch.expect(`visit\s+\S+ says: https://login.test/a1`)
	agent.leave()
	assert.NotRegexp(t, `Verification|login\.test`, agent.all())
}
