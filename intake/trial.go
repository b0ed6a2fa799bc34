package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/handshake"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/linkevent"
)

// Firewalls lock out whoever connects a few times in a row. So one connection
// settles the host key, tries the sign-in and the sudo password, and then becomes
// the run's link. Another is made only to show the host key before a secret is
// typed, or after a refusal.

const (
	sudoLimit = 30 * time.Second
	// holdLimit is a firewall's usual window, past which a new connection is free.
	holdLimit = 30 * time.Second
	// attendedHoldLimit is for a link that took a person, who may have other hosts to answer.
	attendedHoldLimit = 15 * time.Minute
)

// A trialLink is a connection on which a sign-in has worked.
type trialLink struct {
	link     *targethost.Link
	observer atomic.Pointer[func(linkevent.Event)] // the run's, once it has the link
	expiry   *time.Timer                           // set by hold; whoever stops it owns the link
}

func (t *trialLink) observe(event linkevent.Event) {
	if observe := t.observer.Load(); observe != nil && *observe != nil {
		(*observe)(event)
	}
}

// hold keeps the link open for [trialLink.take], for a while.
func (t *trialLink) hold() {
	if t == nil || t.expiry != nil {
		return
	}
	limit := holdLimit
	if t.tookPerson() {
		limit = attendedHoldLimit
	}
	t.expiry = time.AfterFunc(limit, func() { _ = t.link.Close() })
}

// tookPerson reports whether the same link again would cost the person, say, another code.
func (t *trialLink) tookPerson() bool { return t != nil && t.link.Info().NeedsPerson }

// take reports whether the link was held, and now belongs to the caller.
func (t *trialLink) take() bool { return t != nil && t.expiry != nil && t.expiry.Stop() }

// close ends the link, unless a run has taken it.
func (t *trialLink) close() {
	if t != nil && (t.expiry == nil || t.take()) {
		_ = t.link.Close() // it has shown what it was for
	}
}

// config returns the hop as a connection needs it.
func (h *hop) config() targethost.Config {
	config := h.link
	config.Person = h.person()
	if accepted := h.accepted; accepted != "" {
		// The key is on our list by now, but the receipt should say that a person accepted it.
		config.HostKeys.OwnFile = ""
		config.HostKeys.Ask = func(_ context.Context, offer knownhosts.Offer) (bool, error) {
			return offer.Fingerprint == accepted, nil
		}
	} else if h.desk.Prompter != nil {
		config.HostKeys.Ask = h.askHostKey
	}
	if h.before != nil {
		config.Jump = new(h.before.config())
		if trial := h.before.trial; trial != nil {
			config.Via = trial.link
		}
	}
	return config
}

func (h *hop) askHostKey(ctx context.Context, offer knownhosts.Offer) (bool, error) {
	h.desk.Prompter.Tell(fmt.Sprintf("The host key of %s is not known. It is %s %s.",
		h.name(), offer.Type, offer.Fingerprint))
	yes, err := h.confirm(ctx, Question{
		Topic: TopicHostKey, HostKey: offer,
		Text: "Accept it only if it matches what the server's owner gave you. Accept? (yes/no)",
	})
	if yes {
		h.accepted = offer.Fingerprint
	}
	return yes, err
}

// openRoute signs in to the jump hosts, once for all the connections to h.
func (h *hop) openRoute(ctx context.Context) error {
	if h.refusal == nil {
		_, h.refusal = h.before.tryGuesses(ctx)
	}
	if jump := h.before; h.refusal == nil && jump != nil && jump.trial == nil {
		signIn, err := jump.link.SignIn.Load(ctx)
		if err == nil {
			err = jump.try(ctx, signIn)
		}
		if err != nil {
			h.refusal = fault.AtJumpHost(jump.link.Address.String(), err)
		}
	}
	return h.refusal
}

// leaveRoute lets go of the jump hosts' links, which last while h's own goes through
// them. With more to come, one that took a person is held for that.
func (h *hop) leaveRoute(moreToCome bool) {
	for _, jump := range h.before.path() {
		if moreToCome && jump.trial.tookPerson() {
			jump.trial.hold()
		} else {
			jump.trial.close()
			jump.trial = nil
		}
	}
}

// checkHostKey settles the hop's host key, unless a connection has, and asks about it if it is unknown.
func (h *hop) checkHostKey(ctx context.Context) error {
	if h.openRoute(ctx) == nil && !h.keyChecked {
		_, h.refusal = targethost.Probe(ctx, h.config())
		h.keyChecked = h.refusal == nil
	}
	return h.refusal
}

// try signs in, and starts nothing there. It leaves no trial if a question was put off.
func (h *hop) try(ctx context.Context, signIn targethost.SignIn) error {
	h.trial.close()
	h.trial = nil
	if err := h.openRoute(ctx); err != nil {
		return err
	}
	trial, config, known := new(trialLink), h.config(), h.accepted
	config.SignIn, config.Lazy, config.Observe, config.Person = signIn, false, trial.observe, h.trialPerson()
	link, err := targethost.Connect(ctx, config)
	switch {
	case err == nil:
		trial.link, h.trial, h.keyChecked = link, trial, true
	case errors.Is(err, errAskLater):
		h.keyChecked = true
		return nil
	case isAny(err, fault.SignInFailed, handshake.ErrNothingToOffer):
		h.keyChecked = true
	case errors.Is(err, fault.Unreachable) && h.accepted != known: // the server did not wait for the person
		return h.try(ctx, signIn)
	}
	return err
}

// trySudo fails if sudo says that the password is wrong. One that was saved
// untried would count against the account at every run.
func (h *hop) trySudo(ctx context.Context, signIn targethost.SignIn) error {
	if signIn.SudoPassword.Reveal() == "" || !h.hasShell() || h.trial == nil {
		return nil
	}
	h.trial.link.SetSudoPassword(signIn.SudoPassword)
	ctx, cancel := context.WithTimeout(ctx, sudoLimit)
	defer cancel()
	h.triedSudo = true
	_, err := h.trial.link.Run(ctx, targethost.Command{Line: "true", Dir: "/", Sudo: true})
	if errors.Is(err, fault.SudoPasswordWrong) {
		return fault.SudoPasswordWrong.Errorf("sudo refused the password for %s", h.name()).
			Next("Give the one that sudo asks for there, which is usually the account's own")
	}
	return nil // sudo may well allow this account other commands than ours
}

// hasShell is false where a command of ours could start a forced one.
func (h *hop) hasShell() bool {
	return !h.isJump && cmp.Or(h.link.Shell, targethost.ShellPOSIX) == targethost.ShellPOSIX
}

// open returns the run's link. If a sign-in that was only guessed is refused on
// it, the person is asked after all.
func (h *hop) open(ctx context.Context, config targethost.Config) (*targethost.Link, error) {
	defer h.leaveRoute(false)
	if link := h.adopt(ctx, config); link != nil {
		return link, nil
	}
	link, err := targethost.Connect(ctx, config)
	if !isAny(err, fault.SignInFailed, fault.SignInMissing) || errors.Is(err, handshake.ErrPasswordSpent) {
		return link, err
	}
	if h.before == nil && h.untried != nil { // it was this hop's guess, which need not be tried again
		h.keyChecked, h.guessRefused = true, err
	}
	if tried, failure := h.tryGuesses(ctx); !tried || failure != nil {
		return nil, cmp.Or(failure, err)
	}
	again := h.config()
	again.Observe = config.Observe
	return h.open(ctx, again)
}

// adopt returns the trial's link as if config had just made it, or nil if that is gone.
func (h *hop) adopt(ctx context.Context, config targethost.Config) *targethost.Link {
	if config.Lazy && !h.trial.tookPerson() {
		h.trial.close()
	}
	if !h.trial.take() {
		return nil
	}
	if signIn, err := h.link.SignIn.Load(ctx); err == nil { // it is in memory
		h.trial.link.SetSudoPassword(signIn.SudoPassword)
	}
	h.trial.observer.Store(&config.Observe)
	h.trial.observe(linkevent.Event{Kind: linkevent.Connected})
	return h.trial.link
}
