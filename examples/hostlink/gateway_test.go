//go:build unix

package main

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/gateway"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

// operatorStage returns a stage with a gateway in its usual place, and that gateway's address.
func operatorStage(t *testing.T) (*stage, string) {
	t.Helper()
	dir, err := os.MkdirTemp("", "hl") //nolint:usetesting // its paths are too long for a socket
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	s := newStage(t, dir)
	box := s.servers["box"].Config()
	g, err := gateway.Open(t.Context(), gateway.Config{Dir: s.path("own/gateway"), Policy: box.Policy, Dial: box.Dial})
	require.NoError(t, err)
	listener, err := gateway.Listen("unix:"+filepath.Join(s.path("own/gateway"), api.SocketFile), gateway.ListenOptions{})
	require.NoError(t, err)
	served := make(chan error, 1)
	go func() { served <- g.Serve(t.Context(), listener) }()
	t.Cleanup(func() {
		assert.NoError(t, <-served)
		assert.NoError(t, g.Close())
	})
	return s, listener.Address()
}

// gatewayAgent returns a real MCP client of the tools behind transport.
func gatewayAgent(t *testing.T, url string, transport http.RoundTripper) *mcpAgent {
	t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(context.WithoutCancel(t.Context()),
		&mcp.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: transport}, MaxRetries: -1}, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() }) // the run may be gone
	return &mcpAgent{t: t, session: session}
}

// startRun starts a run as an operator does, and gives its token to an agent.
func (s *stage) startRun(address string, flags ...string) (api.StartedRun, *mcpAgent) {
	s.t.Helper()
	var run api.StartedRun
	require.NoError(s.t, json.Unmarshal([]byte(s.succeed(append([]string{"runs", "start", "--json"}, flags...)...)), &run))
	client, err := api.NewClient(api.Endpoint{Address: address, Token: run.Token})
	require.NoError(s.t, err)
	return run, gatewayAgent(s.t, client.URL(api.MCPPath), client)
}

// meanwhile begins a command that may have to wait, and gives its result's text.
func (a *mcpAgent) meanwhile(args toolArgs) <-chan string {
	done := make(chan string, 1)
	go func() {
		answer, err := a.session.CallTool(a.t.Context(), &mcp.CallToolParams{Name: "host_run", Arguments: args})
		if err != nil {
			done <- err.Error()
			return
		}
		done <- answer.Content[0].(*mcp.TextContent).Text
	}()
	return done
}

// refuses runs hostlink with no terminal, and returns what it printed as it failed.
func (s *stage) refuses(status int, args ...string) string {
	s.t.Helper()
	return s.overPipes(args...).ends(status)
}

// asHolderOf returns the stage of someone who has only this token.
func (s *stage) asHolderOf(token string) *stage {
	other := *s
	other.env = append([]string{"HOSTLINK_GATEWAY_TOKEN=" + token}, s.env...)
	return &other
}

const pendingID = `id: +(\w+)\r?\n`

func TestOperatorSavesAndPinsAHostAtATerminal(t *testing.T) {
	t.Parallel()
	s, address := operatorStage(t)
	box := s.servers["box"]
	password, pin := box.SignIn().Password.Reveal(), box.Config().HostKeys.Pin
	add := []string{"hosts", "add", "box", "tester@box.test"}
	assert.Contains(t, s.refuses(1, add...), "--host-fingerprint "+pin)
	assert.Contains(t, s.refuses(1, append(add, "--host-fingerprint", pin)...), "sign_in_missing")
	declined := s.atTerminal(add...)
	declined.answer(`confirms that: `, "no")
	assert.Contains(t, declined.ends(1), "host_key_unknown")
	assert.Zero(t, box.Counts().SignIns)

	adding := s.atTerminal(add...)
	adding.answer(regexp.QuoteMeta(pin)+`.*: `, "yes")
	adding.answer(`Password for tester@box.test`, password)
	adding.answer(`Password for sudo`, "")
	assert.NotContains(t, adding.ends(0), password)

	require.NoError(t, box.ChangeHostKeys())
	_, agent := s.startRun(address)
	assert.Equal(t, "host_key_changed", agent.try("host_run", toolArgs{"command": "true"}).Code)
	assert.Contains(t, s.succeed("hosts", "list"), "key changed")
	pinning := s.atTerminal("hosts", "pin", "box")
	pinning.answer(`(?s)`+regexp.QuoteMeta(pin)+`.*confirms that: `, "yes")
	pinning.ends(0)
	agent.call("host_run", toolArgs{"command": "true"})

	s.succeed("hosts", "signin", "box", "--host-key", s.path("box.key"))
	assert.Contains(t, s.refuses(1, "hosts", "rm", "box", "--environment", "live"), "not_found")
	assert.Contains(t, s.refuses(1, "hosts", "rm", ".."), "not_found")
	s.succeed("hosts", "rm", "box")
	assert.Equal(t, "[]\n", s.succeed("hosts", "list", "--json"))
}

func TestOperatorFollowsARunAndSeesWhatItsAgentWrote(t *testing.T) {
	t.Parallel()
	s, address := operatorStage(t)
	s.succeed("hosts", "add", "box", "tester@box.test", "--host-key", s.path("box.key"), "--host-fingerprint", s.servers["box"].Config().HostKeys.Pin)
	assert.NotContains(t, s.refuses(2, "secrets", "add", "db", "--host", "box", "--from", "hunter2"), "hunter2")
	assert.Contains(t, s.succeed("secrets", "add", "db", "--host", "box", "--from", "DB_PW"), "[secret:db]")
	run, agent := s.startRun(address, "--ask", "write", "--network", "log-only")
	assert.Equal(t, "No call waits.\n", s.succeed("approvals", "list"))

	const hostile = "\x1b[2J\u009b\u202e\nid:     forged"
	watching := s.overPipes("approvals", "watch")
	waiting := agent.meanwhile(toolArgs{"command": `echo "$P" '` + hostile + `'`, "intent": hostile, "env": toolArgs{"P": "[secret:db]"}})
	id := watching.expect(`\nserver: tester@box.test:22 in default/test\nuntil:.*\n` + pendingID)
	shown := []string{s.succeed("approvals", "list"), s.succeed("approvals", "list", "--json")}
	assert.Contains(t, s.asHolderOf(run.Token.Reveal()).refuses(1, "approvals", "allow", id), "forbidden")
	s.asHolderOf(s.succeed("tokens", "add", "ann", "--operator")).succeed("approvals", "allow", id)
	assert.Contains(t, <-waiting, "[masked:db]")
	require.NoError(t, watching.cmd.Process.Signal(syscall.SIGINT))

	shown = append(shown, watching.ends(0), s.succeed("runs", "show", run.ID), s.succeed("runs", "show", run.ID, "--json"))
	for _, text := range shown {
		assert.Contains(t, text, "forged")
		assert.NotContains(t, text, "\nid:     forged")
		assert.False(t, strings.ContainsAny(text, "\x1b\u009b\u202e"), "%q", text)
	}
	assert.Contains(t, shown[4], `"by": "ann"`)
	assert.Regexp(t, run.ID+` +open .* box +network=log-only allow=- ask=write\S* +0 +0 +`+regexp.QuoteMeta(run.Dir), s.succeed("runs", "list"))
	assert.Regexp(t, `(?s)mode: +enforce.*missing: +box.*unlisted +box +tester@box.test:22 +db`, s.succeed("runs", "network", run.ID, "enforce"))
	assert.Contains(t, s.refuses(2, "runs", "network", run.ID, "off"), "Use enforce or log-only")

	assert.Contains(t, s.refuses(2, "approvals", "allow", ""), "empty")
	assert.Contains(t, s.refuses(2, "runs", "start", "--ask", ""), "none")
	assert.Contains(t, s.refuses(2, "runs", "start", "--ask", "box="), "none")

	assert.Regexp(t, `ask: +write,destructive;box=none\n`, s.succeed("runs", "ask", run.ID, "box=none"))
	s.succeed("runs", "stop", run.ID)
	s.succeed("receipt", "verify", run.Dir)
	assert.Contains(t, s.refuses(1, "runs", "ask", run.ID, "all"), "has ended")
	s.succeed("secrets", "rm", "db")
	s.succeed("runs", "rm", run.ID)
	s.succeed("tokens", "rm", "ann")
	assert.NotContains(t, s.succeed("tokens", "list")+s.succeed("secrets", "list"), "ann")
}
