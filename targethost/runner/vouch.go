package runner

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
)

// firstTryLimit is how long a call waits to learn whether its host's key is known.
const firstTryLimit = 10 * time.Second

// unknownKeys carries a host key from the handshake that it failed to the next call,
// which can wait for a person as no handshake can.
type unknownKeys struct {
	tried chan struct{} // closed when the first connection has been made or refused

	mu       sync.Mutex
	refused  *knownhosts.Offer
	accepted map[knownhosts.Offer]bool
}

func newUnknownKeys() *unknownKeys {
	return &unknownKeys{tried: make(chan struct{}), accepted: map[knownhosts.Offer]bool{}}
}

// watch returns config with u as the judge of each hop's unknown keys.
func (u *unknownKeys) watch(config targethost.Config) targethost.Config {
	if config.Jump != nil {
		config.Jump = new(u.watch(*config.Jump))
	}
	if config.HostKeys.Ask == nil {
		config.HostKeys.Ask = u.judge
	}
	return config
}

func (u *unknownKeys) judge(_ context.Context, offer knownhosts.Offer) (bool, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.accepted[offer] {
		return true, nil
	}
	u.refused = &offer
	return false, knownhosts.ErrUnknown.
		Errorf("%s showed the host key %s %s, which is in no list", serverOf(offer), offer.Type, offer.Fingerprint).
		Next("Check that fingerprint with the server's owner, then pin it").
		Suggest(hostlink.SetFingerprint, offer.Fingerprint)
}

func serverOf(offer knownhosts.Offer) targethost.Address {
	return targethost.Address{Host: offer.Host, Port: offer.Port}
}

// open returns the key that was last refused, unless it has been accepted since.
func (u *unknownKeys) open() (knownhosts.Offer, bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.refused == nil || u.accepted[*u.refused] {
		return knownhosts.Offer{}, false
	}
	return *u.refused, true
}

func (u *unknownKeys) accept(offer knownhosts.Offer) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.accepted[offer] = true
}

// vouch has a person accept each unknown key on the way to the host. After a denial
// it returns nil too: the call then fails at the key, and says how else to trust it.
func (h *host) vouch(ctx context.Context, ask func(approval.Request) (bool, error)) error {
	link := h.link.Load()
	if link.Info().HostKey.Key != nil {
		return nil
	}
	select {
	case <-h.keys.tried:
	case <-time.After(firstTryLimit):
	case <-ctx.Done():
	}
	for link.Info().HostKey.Key == nil {
		offer, open := h.keys.open()
		if !open {
			break
		}
		accepted, err := ask(approval.Request{
			Tool: "hostkey accept", OnlyOnce: true,
			Call: fmt.Sprintf("Trust %s %s as the host key of %s from now on. It is in no list, so check it "+
				"with the server's owner first.", offer.Type, offer.Fingerprint, serverOf(offer)),
		})
		if !accepted {
			return err
		}
		h.keys.accept(offer)
		if h.answer.Link.Jump == nil {
			break
		}
		// Only now does the next hop show its key.
		err = link.Connect(ctx)
		if _, another := h.keys.open(); !another {
			return err
		}
	}
	return nil
}
