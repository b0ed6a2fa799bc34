package knownhosts

import (
	"context"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/sshkey"
)

// A Check follows one server through the handshakes that it takes to trust a
// key: one, unless a pin belongs to a key that the server does not show first.
// The handshakes must follow one another.
type Check struct {
	verifier Verifier
	known    *knowledge

	mu         sync.Mutex // a handshake calls Verify on a goroutine of its own
	algorithms []string   // for the next handshake
	trust      Trust      // zero until a key is trusted
	refusal    error      // of the latest key, until Again reports it
	notPinned  []string   // the keys shown so far in the search for the pin
	searching  bool       // the latest key was refused for the pin alone
	confirmed  bool       // one of those keys is the recorded one
}

// Algorithms returns the HostKeyAlgorithms for the next handshake.
func (c *Check) Algorithms() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.algorithms)
}

// Verify judges the key that a handshake showed, and may wait for
// [Verifier.Ask]. Once it has trusted a key it accepts that key alone, so it
// can serve for the connection's later key exchanges.
func (c *Check) Verify(ctx context.Context, key ssh.PublicKey) (Trust, error) {
	trust, err := c.decide(key)
	if err == nil && trust.Key == nil {
		trust, err = c.ask(ctx, sshkey.Bare(key))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refusal = err
	if err == nil {
		c.trust = trust
	}
	return trust, err
}

// Again takes the error of a failed handshake. Nil means that the pin may
// belong to another of the server's keys: dial again with [Check.Algorithms].
// That happens once for each key type at most. Otherwise it returns the error to
// report, which is handshakeErr if the host key was not the cause.
func (c *Check) Again(handshakeErr error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	refusal, searching := c.refusal, c.searching
	c.refusal, c.searching = nil, false
	if searching {
		return nil
	}
	if refusal != nil {
		return refusal
	}
	if sshkey.TypeMissing(handshakeErr) && len(c.notPinned) > 0 {
		return c.pinNotFound()
	}
	return handshakeErr
}

// decide returns neither trust nor an error for an unknown key.
func (c *Check) decide(key ssh.PublicKey) (Trust, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.searching = false
	if c.trust.Key != nil {
		if err := c.trust.Same(key); err != nil {
			return Trust{}, err
		}
		return c.trust, nil
	}
	v := c.known.judge(key)
	if c.confirmed && v.contradictedBy != nil && v.contradictedBy.Type != sshkey.Bare(key).Type() {
		v.contradictedBy = nil // the server still has its recorded key; this is one more
	}
	if err := v.refusal(c.known.server, key); err != nil {
		return Trust{}, err
	}
	switch {
	case c.verifier.Pin != "":
		return c.matchPin(key, v.vouchedBy != nil)
	case v.vouchedBy != nil:
		return newTrust(key, v.vouchedBy.Source, v.vouchedBy.File), nil
	}
	return Trust{}, nil
}

// matchPin trusts the pinned key, and rules the type of any other out of the
// next handshake. A fingerprint does not tell its key's type.
func (c *Check) matchPin(key ssh.PublicKey, recorded bool) (Trust, error) {
	trust := newTrust(key, Pin, "")
	if trust.Fingerprint == c.verifier.Pin {
		return trust, nil
	}
	c.confirmed = c.confirmed || recorded
	c.notPinned = append(c.notPinned, describe(key))
	left := slices.DeleteFunc(slices.Clone(c.algorithms), func(algorithm string) bool {
		return slices.Contains(trust.Algorithms(), algorithm)
	})
	if c.searching = 0 < len(left) && len(left) < len(c.algorithms); c.searching {
		c.algorithms = left
	}
	return Trust{}, c.pinNotFound()
}

func (c *Check) pinNotFound() error {
	return ErrChanged.Errorf("%s does not have the pinned host key %s; it showed %s", c.known.server.name,
		c.verifier.Pin, strings.Join(c.notPinned, ", ")).
		Next("Someone may be posing as the server. If its owner confirms the new fingerprint, pin that").
		Suggest(hostlink.SetFingerprint, "")
}

func (c *Check) ask(ctx context.Context, key ssh.PublicKey) (Trust, error) {
	s, trust := c.known.server, newTrust(key, Person, c.verifier.OwnFile)
	if c.verifier.Ask == nil {
		return Trust{}, ErrUnknown.Errorf("%s showed the host key %s, which is in no list", s.name, describe(key)).
			Next("Check that fingerprint with the server's owner, then pin it").
			Suggest(hostlink.SetFingerprint, trust.Fingerprint)
	}
	accepted, err := c.verifier.Ask(ctx,
		Offer{Host: s.host, Port: s.port, Type: trust.Type, Fingerprint: trust.Fingerprint})
	if err != nil {
		return Trust{}, fault.From(err)
	}
	if !accepted {
		return Trust{}, ErrUnknown.Errorf("the host key %s of %s was not accepted", describe(key), s.name).
			Next("Check that fingerprint with the server's owner, then start again")
	}
	if c.verifier.OwnFile != "" {
		if err := c.verifier.Accept(ctx, s.host, s.port, key); err != nil {
			return Trust{}, err
		}
	}
	return trust, nil
}
