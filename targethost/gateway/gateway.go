package gateway

import (
	"cmp"
	"context"
	"crypto"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/service/store"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/broker"
	"github.com/hostlink-sdk/hostlink/targethost/console"
	"github.com/hostlink-sdk/hostlink/targethost/netpolicy"
)

// A Config describes a gateway. Only Dir is required.
type Config struct {
	// Dir holds the store, its key, the first operator's token and the runs'
	// folders. It is made if need be, for this user alone.
	Dir string
	// ResetToken replaces the token named "operator" and writes its file anew.
	// Otherwise that happens only when the store has no operator.
	ResetToken bool
	// Policy narrows the addresses that hosts may have. The zero value refuses
	// this computer, link-local addresses and cloud metadata.
	Policy netpolicy.Policy
	// Dial connects to a host's checked address. Nil means a [net.Dialer].
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// SigningKey signs the runs' receipts. With nil they are unsigned.
	SigningKey crypto.Signer
	// Notifier brings people the one-use codes of observation. With nil, all
	// that needs a person is refused.
	Notifier broker.Notifier
	// Log hears of operators' changes and of failures that no request waits
	// for. It is given no secret. Nil logs nothing.
	Log *slog.Logger
}

// Format names the gateway's folder, and so never its signing key.
func (c Config) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "gateway in "+c.Dir) }

// A Gateway is safe for concurrent use.
//
// Operators' changes go to the store one at a time, and then to memory. An
// agent's call reads memory alone, so it never waits for the store's disk.
type Gateway struct {
	config    Config
	db        *store.DB
	handler   http.Handler
	keyring   keyring
	approvals approval.Queue
	broker    *broker.Broker
	observers observers
	addresses addresses
	console   *console.Console

	changing sync.Mutex // held for a change, and to read hosts and runs
	hosts    map[string]*host
	runs     map[string]*run

	life  context.Context // ends when Close begins
	end   context.CancelFunc
	tasks sync.WaitGroup // the writes that a call set off and did not wait for
	close func() error
}

// Open opens the gateway in config.Dir, and completes the receipts of runs that
// were cut off there. The gateway outlives ctx, and must be closed.
func Open(ctx context.Context, config Config) (_ *Gateway, err error) {
	if config.Dir == "" {
		return nil, fault.BadArguments.Errorf("the gateway has no folder").Next("Set Dir")
	}
	if config.Dir, err = filepath.Abs(config.Dir); err != nil {
		return nil, fault.From(err)
	}
	if info, err := os.Stat(config.Dir); err == nil && info.Mode().Perm()&0o002 != 0 && runtime.GOOS != "windows" {
		return nil, fault.PermissionDenied.Errorf("every user can write to %s, and so could pose as the gateway",
			config.Dir).Next("Set its mode to 700")
	}
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	g := &Gateway{config: config, hosts: map[string]*host{}, runs: map[string]*run{}}
	if g.db, err = store.Open(ctx, filepath.Join(config.Dir, "gateway.db")); err != nil {
		return nil, err
	}
	g.life, g.end = context.WithCancel(context.Background())
	g.close = sync.OnceValue(g.shutDown)
	for _, step := range []func() error{g.checkVersion, g.loadTokens, g.loadHosts, g.recoverRuns} {
		if err := step(); err != nil {
			return nil, errors.Join(err, g.Close())
		}
	}
	if err := g.openBroker(ctx); err != nil {
		return nil, errors.Join(err, g.Close())
	}
	g.console = g.newConsole()
	g.handler = g.newHandler()
	return g, nil
}

// ServeHTTP answers operators and agents. [Gateway.Serve] adds the limits on
// connections; with a server of your own, those and TLS are yours to set.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) { g.handler.ServeHTTP(w, r) }

// Serve answers on the listeners until ctx ends, the gateway is closed or one
// of them fails. It then cancels their requests, and closes them.
func (g *Gateway) Serve(ctx context.Context, listeners ...*Listener) error {
	defer g.addresses.add(listeners)()
	serving, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(g.life, cancel)()
	defer context.AfterFunc(ctx, func() {
		g.interruptCalls()
		cancel()
	})()
	return serve(serving, g, g.config.Log, listeners)
}

// Close ends every run, completes its receipt, and closes the store. It may be
// called again, and returns the same.
func (g *Gateway) Close() error { return g.close() }

func (g *Gateway) shutDown() error {
	g.interruptCalls()
	g.end()
	err := g.endRuns()
	g.tasks.Wait()
	return errors.Join(err, g.closeBroker(), g.db.Close())
}

// Format names the gateway's folder, and so never a secret.
func (g *Gateway) Format(f fmt.State, verb rune) { g.config.Format(f, verb) }
