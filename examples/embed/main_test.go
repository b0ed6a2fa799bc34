package main

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

func TestAnAgentRunsACommand(t *testing.T) {
	server, err := hosttest.Start(hosttest.Options{})
	require.NoError(t, err)
	defer server.Close()
	reach, home, dir := server.Config(), t.TempDir(), t.TempDir()
	address := reach.Address.WithDefaults()
	require.NoError(t, os.Mkdir(filepath.Join(home, ".ssh"), 0o700))
	for name, content := range map[string]string{
		"id_ed25519":  server.SignIn().Keys[0].PEM.Reveal(),
		"known_hosts": knownhosts.Line([]string{net.JoinHostPort(address.Host, strconv.Itoa(int(address.Port)))}, server.HostKeys()[0]),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(home, ".ssh", name), []byte(content), 0o600))
	}
	desk := intake.Desk{
		UserSetup: true, Home: home, UserHome: home, Policy: reach.Policy, Dial: reach.Dial,
		LookupEnv: func(string) (string, bool) { return "", false },
	}

	in, toRunner := io.Pipe()
	fromRunner, out := io.Pipe()
	served := make(chan error, 1)
	go func() {
		err := serve(t.Context(), desk, []string{"agent.yaml", dir, address.String()}, in, out)
		in.CloseWithError(err)
		served <- err
	}()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(t.Context(), &mcp.IOTransport{Reader: fromRunner, Writer: toRunner}, nil)
	require.NoError(t, err)
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "host_run", Arguments: map[string]string{"command": "echo hello"}})
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"exit_status": 0.0, "stdout": "hello\n", "stderr": ""}, result.StructuredContent)
	require.NoError(t, session.Close())
	require.NoError(t, <-served)

	left, err := receipt.Verify(dir, nil)
	require.NoError(t, err)
	assert.Equal(t, 1, left.Hosts[0].Calls)
	assert.Equal(t, "user_file", left.Hosts[0].HostKey.AcceptedIn)
}
