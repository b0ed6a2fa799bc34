// Package handshake makes one SSH connection within a time limit. It has the
// host key judged first, and only then signs in.
package handshake

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/sshkey"
)

// A Request describes one connection.
type Request struct {
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
	Address string // host:port
	User    string

	// Limit bounds all but the time spent in CheckKey, which may ask a person, the
	// person's time for a question or a banner, and the wait for a turn with the
	// password, which the others' limits bound.
	Limit time.Duration

	Weak          ssh.Algorithms // the weak ones to offer too
	KeyAlgorithms []string
	CheckKey      func(ctx context.Context, key ssh.PublicKey) error

	Credentials Credentials
}

// Do connects and signs in. An error of CheckKey is returned as it is.
func Do(ctx context.Context, request Request) (conn *Conn, err error) {
	guard := cmp.Or(request.Credentials.Guard, NewPasswordGuard())
	if err := guard.check(); err != nil {
		return nil, err
	}
	request.Credentials.Guard = guard
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	clock := startClock(request.Limit, cancel)
	a := &attempt{Request: request, clock: clock, offers: newOffers(ctx, request, clock)}
	defer func() {
		a.offers.endWait()
		clock.stop()
		switch {
		case a.offers.passwordPassed, a.offers.passwordSent && a.offers.asked && guard.hasWorked():
			// A server that judges the password and a code together does not say which was
			// wrong. After a password that has worked, it is the code.
			guard.release(nil)
		case a.offers.passwordSent:
			guard.release(err)
		}
	}()

	transport, err := request.Dial(ctx, "tcp", request.Address)
	if err != nil {
		return nil, a.explain(ctx, cmp.Or(context.Cause(ctx), err))
	}
	// The handshake takes no context, so it is ended by closing what it reads.
	release := context.AfterFunc(ctx, func() { _ = transport.Close() })
	conn, err = a.signIn(ctx, transport)
	if !release() && err == nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		_ = transport.Close()
		return nil, a.explain(ctx, err)
	}
	return conn, nil
}

type attempt struct {
	Request
	clock  *clock
	offers *offers
	wire   *wire // nil until the dial has succeeded

	mu         sync.Mutex
	key        ssh.PublicKey // the one that CheckKey accepted
	keyRefusal error
}

func (a *attempt) signIn(ctx context.Context, transport net.Conn) (*Conn, error) {
	a.wire = newWire(transport)
	w, offers := a.wire, a.offers
	conn, channels, requests, err := ssh.NewClientConn(w, a.Address, &ssh.ClientConfig{
		User:              a.User,
		Config:            transportAlgorithms(offers.weak),
		HostKeyAlgorithms: hostKeyAlgorithms(a.KeyAlgorithms, offers.weak),
		BannerCallback:    offers.banner,
		HostKeyCallback:   func(_ string, _ net.Addr, key ssh.PublicKey) error { return a.checkKey(ctx, key) },
		AuthCallback: func(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
			if w.broken.Load() || ctx.Err() != nil {
				return nil, io.ErrUnexpectedEOF // no refusal, though the library reports it as one
			}
			return offers.next(state)
		},
	})
	if err != nil {
		return nil, offers.explain(err)
	}
	client := ssh.NewClient(conn, channels, requests)
	return &Conn{
		Client:     client,
		Method:     strings.Join(offers.accepted(), "+"),
		NeedsTouch: offers.needsTouch,
		Prompted:   offers.tookPerson(),
		Weak:       weakInUse(conn, offers.signature),
		wire:       w,
	}, nil
}

func (a *attempt) checkKey(ctx context.Context, key ssh.PublicKey) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.key != nil { // a later key exchange on this connection
		if !sshkey.Same(key, a.key) {
			return errors.New("the host key changed during the connection")
		}
		return nil
	}
	defer a.clock.stop()()
	if a.keyRefusal = a.CheckKey(ctx, key); a.keyRefusal == nil {
		a.key = key
	}
	return a.keyRefusal
}

func (a *attempt) explain(ctx context.Context, err error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.keyRefusal != nil {
		return a.keyRefusal
	}
	if coded, ok := errors.AsType[*fault.Error](err); ok {
		return coded
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if errors.Is(err, context.Canceled) {
		return fault.From(err)
	}
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return a.noCommonAlgorithm(mismatch)
	}
	return a.unreachable(err, ctx.Err() != nil)
}

// unreachable tells by how far the handshake got why it may have ended.
func (a *attempt) unreachable(cause error, timedOut bool) error {
	o := a.offers
	switch {
	case o.bannerPending && o.Person == nil && timedOut:
		return fault.SignInMissing.Errorf("%s sent a message and then waited, perhaps for a person to visit a link, "+
			"and there is nobody to show it to", a.Address).
			Next("Start where a person can see it, such as at a terminal")
	case o.resumeClock != nil && timedOut:
		return fault.SignInMissing.
			Errorf("%s may be waiting for a person, and gave no verdict within %s%w",
				a.Address, personLimit, o.spent()).
			Next("Try again, and do what it asks, such as to visit a link or to approve a push")
	case len(o.answers) > 0: // not Unreachable, which is tried again unasked
		return fault.SignInMissing.Errorf("%s ended the sign-in after its question: %w%w",
			a.Address, o.redact(cause), o.spent()).
			Next("Try again, and answer sooner: most servers wait two minutes")
	}
	err := fault.Unreachable.Errorf("no SSH connection to %s: %w%w", a.Address, o.redact(cause), o.spent())
	if a.wire != nil && a.wire.hungUpUngreeted() && !timedOut {
		return err.Next("It took the connection and hung up before its greeting. OpenSSH does that for a while " +
			"after failed or unfinished sign-ins from one address (PerSourcePenalties), and when it is busy " +
			"(MaxStartups): wait a few minutes, or see its log. Otherwise check the port")
	}
	return err.Next("Check the address and the port, and that the server is up")
}
