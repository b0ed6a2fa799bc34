package broker

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
)

const (
	workers    = 4 // grants carried at once
	retryAfter = 2 * time.Second
)

// A Connector carries grants from a broker to the gates of a private network. It
// alone holds their addresses and SSH keys, and it listens on nothing.
type Connector struct {
	// URL leads to [Broker.ServeConnector]. It must be https, or on this computer.
	URL string
	// Client sends the messages. Nil means a default one. Redirects are not followed.
	Client *http.Client
	// IdentityFile holds the connector's private key. [Connector.Enrol] writes it.
	// It is read for each message, so a rotation needs no restart.
	IdentityFile string
	// Targets says how to reach each target, by its name in the project. Each
	// must pin or know its host key.
	Targets map[string]targethost.Config
	// Logger gets the failures, with the detail that the broker is not told.
	// Nil discards them.
	Logger *slog.Logger
}

// Run carries grants until ctx ends, and then returns nil. It fails at once if the
// identity is unusable or refused. All later trouble, and a broker that cannot be
// reached, is logged and tried again.
func (c Connector) Run(ctx context.Context) error {
	if _, err := c.send(ctx, message{Verb: verbHello}); err != nil && !mayPass(err) && ctx.Err() == nil {
		return err
	}
	log := cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			for ctx.Err() == nil {
				if err := c.serveOne(ctx, log); err != nil && ctx.Err() == nil {
					log.Warn("the exchange with the gateway failed", "error", err)
					select {
					case <-time.After(retryAfter):
					case <-ctx.Done():
					}
				}
			}
		})
	}
	group.Wait()
	return nil
}

func (c Connector) serveOne(ctx context.Context, log *slog.Logger) error {
	answer, err := c.send(ctx, message{Verb: verbWork})
	if err != nil || answer.Job == nil {
		return err
	}
	rep, _, err := c.carry(ctx, *answer.Job)
	if err != nil {
		log.Warn("a grant was not carried out", "request", rep.Request, "target", rep.Target, "error", err)
	}
	ctx, cancel := context.WithTimeout(ctx, 2*grant.Lifetime) // past the request's end, for the sake of the audit
	defer cancel()
	_, err = c.deliver(ctx, message{Verb: verbResult, Report: rep})
	return err
}

// A Finding is the doctor's word on one target.
type Finding struct {
	Target  string `json:"target"`
	Ready   bool   `json:"ready"`
	Message string `json:"message"` // what is missing and what to do; it may name the server
}

// Doctor checks the whole way to each target: the broker, the identity, the clocks,
// the host key, the sign-in, the forced gate and its authority. It sends the broker
// a signed probe of each gate, which is one half of a target's enrolment.
func (c Connector) Doctor(ctx context.Context) ([]Finding, error) {
	if _, err := c.send(ctx, message{Verb: verbHello}); err != nil {
		return nil, err
	}
	findings := []Finding{}
	for _, name := range slices.Sorted(maps.Keys(c.Targets)) {
		finding := Finding{Target: name, Ready: true, Message: "The gate answers and holds the current authority."}
		if err := c.probe(ctx, name); err != nil {
			finding = Finding{Target: name, Message: fault.From(err).Error()}
		}
		findings = append(findings, finding)
	}
	return findings, nil
}

func (c Connector) probe(ctx context.Context, name string) error {
	answer, err := c.send(ctx, message{Verb: verbVerify, Target: name})
	if err != nil {
		return err
	}
	if answer.Job == nil {
		return errNoGrant()
	}
	rep, held, failed := c.carry(ctx, *answer.Job)
	answer, err = c.send(ctx, message{Verb: verbProbe, Report: rep})
	switch {
	case failed != nil || err != nil:
		return cmp.Or(failed, err)
	case answer.State != enabled:
		return ErrTargetDisabled.Errorf("the gate answers, but the target's state is %s", answer.State).
			Next("Have an owner confirm the host key, as read on the server, and run the doctor again")
	case held != answer.Number:
		return explain(grant.ErrAuthority)
	}
	return nil
}
