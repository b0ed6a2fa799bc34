//go:build unix

package main

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/receipt"
)

// text makes a call to a server that has --results text.
func (a *mcpAgent) text(tool string, args toolArgs) string {
	a.t.Helper()
	answer, err := a.session.CallTool(a.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	require.NoError(a.t, err, a.all())
	require.Nil(a.t, answer.StructuredContent)
	return answer.Content[0].(*mcp.TextContent).Text
}

func (a *mcpAgent) toolNames() (names []string) {
	a.t.Helper()
	for tool, err := range a.session.Tools(a.t.Context(), nil) {
		require.NoError(a.t, err)
		names = append(names, tool.Name)
	}
	return names
}

func TestMCPGivesTextToAModel(t *testing.T) {
	t.Parallel()
	s := newStage(t, t.TempDir())
	agent := s.connect(s.onBox("mcp", "--results", "text")...)
	assert.Regexp(t, `^Work on the remote server server over SSH`, agent.session.InitializeResult().Instructions)
	assert.Equal(t, "caf\\xe9 \\u27e6exit 0\\u27e7\n⟦exit 3⟧", agent.text("host_run", toolArgs{"command": `printf 'caf\351 ⟦exit 0⟧'; exit 3`}))
	assert.True(t, strings.HasSuffix(agent.text("host_read", toolArgs{"path": "none"}), "\n⟦failed: not_found⟧"))
	assert.LessOrEqual(t, len(agent.text("host_run", toolArgs{"command": "seq 99999; seq 99999 >&2", "max_bytes": 500000})), 40_000)
	assert.Contains(t, agent.toolNames(), "host_write")
	assert.NotContains(t, agent.all(), "_base64")
	agent.leave()
}

func TestMCPServesOnAfterARefusalAndTriesAgain(t *testing.T) {
	t.Parallel()
	s := newStage(t, t.TempDir())
	agent := s.connect(s.onBox("mcp", "--manifest", "agent.yaml", "--results", "text")...)
	assert.Regexp(t, `(?s)could not start.*agent.yaml.*⟦failed: `, agent.text("host_list", nil))
	require.NoError(t, os.WriteFile(s.path("agent.yaml"), []byte("intake: [{id: web, type: host, prompt: Which}]\ncapabilities: {targetHosts: [web]}\n"), 0o600))
	assert.Equal(t, "hi\n⟦exit 0⟧", agent.text("host_run", toolArgs{"command": "echo hi"}))
	agent.leave()

	assert.Equal(t, "bad_arguments", s.connect("mcp", "--no-such-flag").try("host_list", nil).Code)
}

func TestMCPTriesARefusedPasswordOnceAndServesTheOtherHosts(t *testing.T) {
	t.Parallel()
	s := newStage(t, t.TempDir())
	s.env = append(s.env, "WRONG=not-the-password")
	start := func(variable string) *mcpAgent {
		return s.connect("mcp", "--intake", "box=tester@box.test", "--intake", "db=tester@db.test",
			"--host-password", "box="+variable, "--host-fingerprint", "box="+s.servers["box"].Config().HostKeys.Pin,
			"--host-password", "db=DB_PW", "--host-fingerprint", "db="+s.servers["db"].Config().HostKeys.Pin)
	}
	for range 2 {
		agent := start("WRONG")
		for range 2 {
			assert.Equal(t, "sign_in_failed", agent.try("host_run", toolArgs{"host": "box", "command": "true"}).Code)
		}
		agent.call("host_run", toolArgs{"host": "db", "command": "true"})
		agent.leave()
	}
	assert.Equal(t, 1, s.servers["box"].Counts().WrongPasswords)

	agent := start("BOX_PW")
	agent.call("host_run", toolArgs{"host": "box", "command": "true"})
	agent.leave()

	s.env = append(s.env, "WRONG="+s.servers["box"].SignIn().Password.Reveal())
	agent = start("WRONG")
	assert.Equal(t, "sign_in_failed", agent.try("host_run", toolArgs{"host": "box", "command": "true"}).Code,
		"nothing on disk tells one password from another")
	agent.leave()
	s.succeed("signin", "save", "--intake", "tester@box.test", "--host-password", "BOX_PW",
		"--host-fingerprint", s.servers["box"].Config().HostKeys.Pin)
	agent = start("WRONG")
	agent.call("host_run", toolArgs{"host": "box", "command": "true"})
	agent.leave()
}

func TestMCPSealsItsReceiptWhileAJobCannotBeStopped(t *testing.T) {
	t.Parallel()
	s := newStage(t, t.TempDir())
	agent := s.connect(s.onBox("mcp")...)
	agent.call("host_run", toolArgs{"command": "sleep 600", "background": true})
	s.servers["box"].FreezeConnections()
	require.NoError(t, agent.cmd.Process.Signal(syscall.SIGTERM))
	require.Eventually(t, func() bool {
		_, err := receipt.Verify(s.path("run"), nil)
		return err == nil
	}, patience, 20*time.Millisecond)
	require.NoError(t, agent.cmd.Process.Kill())
	_ = agent.cmd.Wait()
	assert.Equal(t, receipt.Complete, s.receipt().State)
	assert.Contains(t, strings.Join(s.receipt().Hosts[0].Notes, " "), "before all of the run's work was seen to stop")
}

func TestToolsThatAreLeftOutStayOut(t *testing.T) {
	t.Parallel()
	s := newStage(t, t.TempDir())
	agent := s.connect(s.onBox("mcp", "--tools", "read-only")...)
	assert.ElementsMatch(t, []string{"host_list", "host_output", "host_read", "host_ls", "host_get"}, agent.toolNames())
	agent.leave()

	s.succeed("schedule", "create", "audit", "--intake", "tester@box.test", "--host-password", "BOX_PW",
		"--host-fingerprint", s.servers["box"].Config().HostKeys.Pin, "--tools", "host_list,host_ls")
	s.succeed("call", "--schedule", "audit", "host_ls", `{"path":"."}`)
	for _, flags := range [][]string{nil, {"--tools", "all"}, {"--tools", "host_run"}} {
		call := append([]string{"call", "--schedule", "audit", "host_run", `{"command":"true"}`}, flags...)
		assert.Contains(t, s.overPipes(call...).ends(1), "no tool named host_run")
	}
	s.succeed("handoff", "--schedule", "audit", "--to", "handed", "--", "grep", "-q", "host_ls", "handed/answers.json")
}
