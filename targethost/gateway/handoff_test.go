package gateway_test

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"errors"
	"io"
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/intake/handoff"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/gateway"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

// A handoff cannot carry an embedded server's dialer, so this link is lazy and
// gets only a call that sends nothing. The lab has the whole way.
func TestHandoffServesOneRunBehindItsToken(t *testing.T) {
	dir := shortDir(t)
	server := hosttest.Serve(t, hosttest.Options{})
	link := server.Config()
	link.Lazy = true
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	lines, log := io.Pipe()
	config := gateway.Handoff{
		From: filepath.Join(dir, "handoff"), RunDir: dir, Socket: filepath.Join(dir, "s"), Token: mask.NewSecret("token", "the token"),
		SigningKey: private, Log: slog.New(slog.NewTextHandler(log, nil)),
	}
	written, err := handoff.Write(t.Context(), config.From, intake.Answers{{ID: "web", Link: link}}, nil)
	require.NoError(t, err)
	defer written.Close()

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	mistyped := config
	mistyped.Socket = filepath.Join(dir, "missing", "s")
	require.ErrorIs(t, gateway.ServeHandoff(ctx, mistyped), gateway.ErrListen, "which leaves the answers for the next try")
	served := make(chan error, 1)
	go func() { served <- errors.Join(gateway.ServeHandoff(ctx, config), log.Close()) }()
	line, _ := bufio.NewReader(lines).ReadString('\n')
	require.Contains(t, line, "listening")
	mistyped.Socket = filepath.Join(dir, "other")
	require.ErrorIs(t, gateway.ServeHandoff(ctx, mistyped), api.ErrNotFound, "the files are gone")

	s, agent := &site{t: t, address: "unix:" + config.Socket}, &visitor{t: t}
	agent.connect(s.client("the token"))
	assert.Len(t, agent.call("host_list", fields{}).Hosts, 1)
	require.ErrorContains(t, s.client("another").Do(ctx, "POST", api.MCPPath, nil, nil), "401")
	require.ErrorContains(t, agent.client.Do(ctx, "GET", "/v1/hosts", nil, nil), "404")

	stop()
	require.NoError(t, <-served)
	_, err = receipt.Verify(dir, public)
	require.NoError(t, err)
}
