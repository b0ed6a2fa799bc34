package broker

import (
	"context"
	"encoding/json"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/service/relay"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

// messageAge is how far a connector's clock may be from the broker's.
const messageAge = 2 * time.Minute

// Exchange answers one message of a connector, within 25 seconds. It needs no
// guard, since it checks the message's signature. The transport must be
// encrypted, and need take no message longer than 1 MiB.
func (b *Broker) Exchange(ctx context.Context, document string) (json.RawMessage, error) {
	answer, err := b.receive(ctx, document)
	if err != nil {
		return nil, err
	}
	return json.Marshal(answer)
}

func (b *Broker) receive(ctx context.Context, document string) (relay.Reply, error) {
	m, signer, err := relay.Messages.Open(document)
	if err != nil {
		return relay.Reply{}, err
	}
	if time.Since(m.Sent).Abs() > messageAge {
		return relay.Reply{}, observe.ErrConnectorRefused.Errorf("the connector's clock and the gateway's " +
			"differ by minutes").Next("Set them right")
	}
	if m.Verb == relay.Enrol {
		return relay.Reply{}, b.enrol(m.Token, m.NewKey, signer)
	}
	caller, name, err := b.identify(signer)
	if err != nil {
		return relay.Reply{}, err
	}
	v := connectorCall{broker: b, caller: caller, connector: name, key: signer}
	switch {
	case m.Verb == relay.Hello:
		return v.run(b.view, func(*ledger) (relay.Reply, error) { return relay.Reply{}, nil })
	case m.Verb == relay.Work:
		return v.work(ctx)
	case m.Verb == relay.Grant:
		return v.grant(m.Request)
	case m.Verb == relay.Verify:
		return v.verify(m.Target)
	case m.Verb == relay.Result && m.Report != nil:
		return v.result(ctx, m.Report)
	case m.Verb == relay.Probe && m.Report != nil:
		return v.probe(m.Report)
	}
	return relay.Reply{}, observe.ErrBadArguments.Errorf("the message asks for nothing that the broker knows").
		Next("Use one release of hostlink on both sides")
}
