package connector

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/service/relay"
	"github.com/hostlink-sdk/hostlink/internal/wait"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
)

const (
	workers    = 4 // grants carried at once
	retryAfter = 2 * time.Second
	lastWord   = 2 * time.Second // for the reports of a connector that is being stopped
)

// A Broker answers a connector's signed messages. The Client of package api is
// one, for a gateway, and so is the Broker of package broker, in this process.
type Broker interface {
	Exchange(ctx context.Context, message string) (json.RawMessage, error)
}

// A Connector works for one project of one broker.
type Connector struct {
	// Broker is required.
	Broker Broker
	// IdentityFile holds the connector's private key, and is required. [Connector.Enrol]
	// writes it. It is read for each message, so a rotation needs no restart.
	IdentityFile string
	// Targets says how to reach each target, by its name in the project. Each
	// must pin or know its host key. Nil reaches none.
	Targets map[string]targethost.Config
	// Reload, unless nil, reads the targets again, for a job whose target is not
	// in Targets or is pinned there to another key than the one confirmed.
	Reload func(context.Context) (map[string]targethost.Config, error)
	// Log gets the failures, with the detail that the broker is not told.
	// Nil discards them.
	Log *slog.Logger
}

// Run carries grants until ctx ends, and then returns nil. It fails at once if the
// identity is unusable or refused. All later trouble, and a broker that cannot be
// reached, is logged and tried again.
func (c Connector) Run(ctx context.Context) error {
	if _, err := c.send(ctx, relay.Message{Verb: relay.Hello}); err != nil && !mayPass(err) {
		return err
	}
	log := cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			for ctx.Err() == nil {
				if err := c.serveOne(ctx, log); err != nil && ctx.Err() == nil {
					log.Warn("the exchange with the gateway failed", "error", err)
					wait.For(ctx, retryAfter)
				}
			}
		})
	}
	group.Wait()
	return nil
}

func (c Connector) serveOne(ctx context.Context, log *slog.Logger) error {
	answer, err := c.send(ctx, relay.Message{Verb: relay.Work})
	if err != nil || answer.Job == nil {
		return err
	}
	rep, _, err := c.carry(ctx, *answer.Job)
	if err != nil {
		log.Warn("a grant was not carried out", "request", rep.Request, "target", rep.Target, "error", err)
	}
	// For the sake of the audit, a report outlasts its request, and briefly ctx.
	reporting, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*grant.Lifetime)
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		wait.For(reporting, lastWord)
		cancel()
	})()
	_, err = c.deliver(reporting, relay.Message{Verb: relay.Result, Report: rep})
	return err
}
