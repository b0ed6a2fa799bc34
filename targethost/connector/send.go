package connector

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/service/relay"
	"github.com/hostlink-sdk/hostlink/internal/service/signed"
	"github.com/hostlink-sdk/hostlink/internal/wait"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

const (
	replyLimit = relay.LongPoll + 15*time.Second
	// A grant that takes longer to come may have been revoked on its way. It is
	// dropped and asked for again, so that the broker looks at its request anew.
	grantLimit = 5 * time.Second
)

// deliver sends a message that is safe to repeat until the broker takes or
// refuses it, or ctx ends.
func (c Connector) deliver(ctx context.Context, m relay.Message) (relay.Reply, error) {
	for delay := 50 * time.Millisecond; ; delay = min(2*delay, retryAfter) {
		answer, err := c.send(ctx, m)
		if err == nil || !mayPass(err) || !wait.For(ctx, delay) {
			return answer, err
		}
	}
}

// mayPass tells a broker that is away, crowded or short of disk from one that refuses.
func mayPass(err error) bool {
	return slices.Contains([]fault.Code{api.ErrNoGateway, fault.Failed, fault.Cancelled, observe.ErrBusy,
		observe.ErrControl}, fault.CodeOf(err))
}

// send signs a message with the connector's identity and returns the reply.
func (c Connector) send(ctx context.Context, m relay.Message) (relay.Reply, error) {
	id, err := readIdentity(c.IdentityFile)
	if err != nil {
		return relay.Reply{}, err
	}
	if id.Seed == nil {
		return relay.Reply{}, observe.ErrConnectorRefused.Errorf("%s holds no identity", c.IdentityFile).
			Next("Enrol the connector first")
	}
	return c.sendAs(ctx, id.Seed, m)
}

func (c Connector) sendAs(ctx context.Context, seed signed.Seed, m relay.Message) (answer relay.Reply, err error) {
	if c.Broker == nil {
		return answer, observe.ErrBadArguments.Errorf("the connector has no broker").Next("Set Connector.Broker")
	}
	key, err := seed.Key()
	if err != nil {
		return answer, err
	}
	m.Sent = time.Now().UTC()
	document, err := relay.Messages.Sign(key, m)
	if err != nil {
		return answer, err
	}
	limit := replyLimit
	if m.Verb == relay.Grant {
		limit = grantLimit
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	data, err := c.Broker.Exchange(ctx, document)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return answer, err
	}
	if json.Unmarshal(data, &answer) != nil {
		return relay.Reply{}, api.ErrNoGateway.Errorf("what answered is no broker").Next("Check its address")
	}
	return answer, nil
}
