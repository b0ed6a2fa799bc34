package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/handshake"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/targethost"
)

const sudoLimit = 30 * time.Second

// An unknown host key is shown to the person before they type any secret, but
// it is the run's own connection that must accept it, or the receipt would say
// that the key had been on our list all along. So a trial only notes the
// person's yes, and config gives it again.

// config returns the hop as the run gets it.
func (h *hop) config() targethost.Config {
	config := h.link
	if accepted := h.accepted; accepted != "" {
		config.HostKeys.Ask = func(_ context.Context, offer knownhosts.Offer) (bool, error) {
			return offer.Fingerprint == accepted, nil
		}
	} else if h.desk.Prompter != nil {
		config.HostKeys.Ask = h.askHostKey
	}
	if h.before != nil {
		config.Jump = new(h.before.config())
	}
	return config
}

// trial returns the hop for a connection that leaves our list as it is.
func (h *hop) trial() targethost.Config {
	config := h.link
	config.Lazy = false
	if h.accepted != "" {
		config.HostKeys.Pin = h.accepted
	}
	if h.before != nil {
		config.Jump = new(h.before.trial())
	}
	return config
}

// meet settles the host keys of the way to h, asking about those that are unknown.
func (h *hop) meet(ctx context.Context) error {
	if _, err := h.before.tryGuesses(ctx); err != nil {
		h.refusal = err
		return err
	}
	for _, next := range h.path() {
		if next.refusal != nil {
			return next.refusal
		}
		if next.met {
			continue
		}
		config := next.trial()
		if h.desk.Prompter != nil {
			config.HostKeys.Ask = next.noteHostKey
		}
		if _, err := targethost.Probe(ctx, config); err != nil && next.accepted == "" {
			next.refusal = err
			return err
		}
		next.met = true
	}
	return nil
}

func (h *hop) noteHostKey(ctx context.Context, offer knownhosts.Offer) (bool, error) {
	yes, err := h.askHostKey(ctx, offer)
	if yes {
		h.accepted = offer.Fingerprint
	}
	return false, err
}

func (h *hop) askHostKey(ctx context.Context, offer knownhosts.Offer) (bool, error) {
	h.desk.Prompter.Tell(fmt.Sprintf("The host key of %s is not known. It is %s %s.", h.name(), offer.Type, offer.Fingerprint))
	return h.confirm(ctx, Question{
		Topic: TopicHostKey, HostKey: offer,
		Text: "Accept it only if it matches what the server's owner gave you. Accept? (yes/no)",
	})
}

// open makes a connection that stays. If a sign-in that was only guessed is
// refused there, the person is asked after all.
func (h *hop) open(ctx context.Context) (*targethost.Link, error) {
	link, err := targethost.Connect(ctx, h.config())
	if !isAny(err, fault.SignInFailed, fault.SignInMissing) || errors.Is(err, handshake.ErrPasswordSpent) {
		return link, err
	}
	if tried, failure := h.tryGuesses(ctx); !tried || failure != nil {
		return nil, cmp.Or(failure, err)
	}
	return targethost.Connect(ctx, h.config())
}

// try signs in once, and does nothing there.
func (h *hop) try(ctx context.Context, signIn targethost.SignIn) error {
	link, err := h.connect(ctx, signIn)
	if err == nil {
		_ = link.Close() // it has shown what it was for
	}
	return err
}

// trySudo fails if sudo says that the password is wrong. One that was saved
// untried would count against the account at every run.
func (h *hop) trySudo(ctx context.Context, signIn targethost.SignIn) error {
	if signIn.SudoPassword.Reveal() == "" {
		return nil
	}
	link, err := h.connect(ctx, signIn)
	if err != nil {
		return err
	}
	defer link.Close()
	ctx, cancel := context.WithTimeout(ctx, sudoLimit)
	defer cancel()
	h.triedSudo = true
	if _, err := link.Run(ctx, targethost.Command{Line: "true", Sudo: true}); errors.Is(err, fault.SudoPasswordWrong) {
		return fault.SudoPasswordWrong.Errorf("sudo refused the password for %s", h.name()).
			Next("Give the one that sudo asks for there, which is usually the account's own")
	}
	return nil // sudo may well allow this account other commands than ours
}

func (h *hop) connect(ctx context.Context, signIn targethost.SignIn) (*targethost.Link, error) {
	if h.before != nil { // so that a jump host's refusal is not taken for this one's
		if err := h.meet(ctx); err != nil {
			return nil, err
		}
	}
	config := h.trial()
	config.SignIn, config.Workdir = signIn, ""
	link, err := targethost.Connect(ctx, config)
	if errors.Is(err, fault.HostKeyUnknown) && !h.met {
		if err := h.meet(ctx); err != nil {
			return nil, err
		}
		return h.connect(ctx, signIn)
	}
	h.met = h.met || err == nil
	return link, err
}
