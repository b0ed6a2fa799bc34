//go:build unix

package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"hostlinkd": main}) }

func daemon(t *testing.T, home string, args ...string) *exec.Cmd {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "hostlinkd", args...)
	cmd.Dir, cmd.Env = home, []string{"HOSTLINK_HOME=" + home}
	return cmd
}

func newHome(t *testing.T) string {
	t.Helper()
	home, err := os.MkdirTemp("", "hl") //nolint:usetesting // its paths are too long for a socket
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(home)) })
	return home
}

func TestStartsWithNoConfiguration(t *testing.T) {
	for _, name := range []string{"HOSTLINK_GATEWAY", "HOSTLINK_GATEWAY_TOKEN", "HOSTLINK_GATEWAY_CA"} {
		t.Setenv(name, "")
	}
	home := newHome(t)
	cmd := daemon(t, home)
	log, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	var logged strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(log, &logged)); !strings.Contains(lines.Text(), "listening"); {
		require.True(t, lines.Scan(), logged.String())
	}

	endpoint, err := api.Locate(home)
	require.NoError(t, err)
	client, err := api.NewClient(endpoint)
	require.NoError(t, err)
	require.NoError(t, client.Do(t.Context(), "GET", "/v1/hosts", nil, nil))
	assert.NotContains(t, logged.String(), string(endpoint.Token))
	second, _ := daemon(t, home).CombinedOutput()
	assert.Contains(t, string(second), "hostlinkd: store_busy")

	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	require.NoError(t, cmd.Wait())
	require.ErrorIs(t, client.Do(t.Context(), "GET", "/v1/hosts", nil, nil), api.ErrNoGateway)
}

func TestRefusals(t *testing.T) {
	home := newHome(t)
	for args, want := range map[string]struct {
		status int
		text   string
	}{
		"--listen 0.0.0.0:0":             {1, "needs TLS"},
		"--tls-cert none.pem":            {1, "cannot_listen: the certificate cannot be loaded"},
		"--sign-key none":                {1, "hostlinkd: bad_key"},
		"--handoff none":                 {1, "not_found: none holds no handoff"},
		"--handoff none --public-only":   {2, "--public-only has no effect"},
		"--handoff= --socket agent.sock": {2, "has no effect"},
		"--allow-network 10.0.0.0":       {2, "invalid value"},
		"serve":                          {2, "takes only flags"},
	} {
		cmd := daemon(t, home, strings.Fields(args)...)
		out, _ := cmd.CombinedOutput()
		assert.Contains(t, string(out), want.text, args)
		assert.Equal(t, want.status, cmd.ProcessState.ExitCode(), args)
	}
}
