package gateway

import (
	"cmp"
	"context"
	"crypto"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"

	"github.com/hostlink-sdk/hostlink/intake/handoff"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/mcpserver"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
)

// A Handoff describes one run whose answers [handoff.Write] left in a
// folder. From, RunDir and Socket are required.
type Handoff struct {
	// From is that folder.
	From string
	// RunDir is the folder for scratch/ and receipts/. A scratch/ that exists
	// keeps its owner and mode, which is how to share it with the agent.
	RunDir string
	// Socket is the path of the Unix socket on which the agent finds its tools.
	Socket string
	// Group is the id of a group whose members may connect to it. With nil,
	// only this user may.
	Group *int
	// Token must come with each request as a bearer token. With none, the
	// socket's mode alone says who the agent is.
	Token mask.Secret
	// SigningKey signs the receipt. With nil it is unsigned.
	SigningKey crypto.Signer
	// Log hears when the socket is ready, and of warnings. Nil logs nothing.
	Log *slog.Logger
}

// Format names the folder, and so never the token or the signing key.
func (h Handoff) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "handoff in "+h.From) }

// ServeHandoff makes the socket, deletes the handoff's files, connects, and serves
// the run's tools at [api.MCPPath] until ctx ends. It then completes the receipt.
// A request waits until every host that is not lazy has been reached.
func ServeHandoff(ctx context.Context, config Handoff) (err error) {
	if err := os.MkdirAll(config.RunDir, 0o700); err != nil { // the socket may be in it
		return fault.ReceiptFailed.Errorf("the run's folder cannot be made: %w", err).
			Next("Choose one that this user can write")
	}
	listener, err := Listen("unix:"+config.Socket, ListenOptions{Group: config.Group})
	if err != nil {
		return err
	}
	defer listener.Close()
	answers, err := handoff.Read(config.From)
	if err != nil {
		return err
	}
	log := cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	started, err := runner.Start(ctx, runner.Config{
		Answers: answers, Dir: config.RunDir, SigningKey: config.SigningKey,
		Approval: approval.Policy{Approver: handoff.Approver(config.From)},
		Warn:     func(message string) { log.Warn(message) },
	})
	if err != nil {
		return err
	}
	agent := newAgentServer(started.Tools().Definitions(), "")
	defer agent.close()
	defer func() { err = errors.Join(err, started.Close()) }()
	mux := http.NewServeMux()
	if config.Token.Reveal() == "" {
		mux.Handle(api.MCPPath, agent)
	} else {
		mux.Handle(api.MCPPath, mcpserver.RequireToken(config.Token.Reveal(), agent))
	}
	log.Info("listening", "address", listener.Address())
	return serve(ctx, mux, log, []*Listener{listener})
}
