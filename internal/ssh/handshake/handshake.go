// Package handshake makes one SSH connection within a time limit. It has the
// host key judged first, and only then signs in.
package handshake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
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
	Address netip.AddrPort
	User    string

	// Limit bounds all but the time spent in CheckKey, which may ask a person, and
	// the wait for a turn with the password, which the others' limits bound.
	Limit time.Duration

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
	a := &attempt{Request: request, spent: silent{}, deadline: time.Now().Add(request.Limit)}
	a.timer = time.AfterFunc(request.Limit, func() { cancel(fmt.Errorf("no answer within %s", request.Limit)) })
	defer a.timer.Stop()
	defer func() {
		if errors.Is(a.spent, ErrPasswordSpent) {
			guard.release(err)
		}
	}()

	transport, err := request.Dial(ctx, "tcp", request.Address.String())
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
	timer    *time.Timer
	deadline time.Time
	spent    error // see offers.spent

	mu         sync.Mutex
	key        ssh.PublicKey // the one that CheckKey accepted
	keyRefusal error
}

func (a *attempt) signIn(ctx context.Context, transport net.Conn) (*Conn, error) {
	w := newWire(transport)
	offers := newOffers(ctx, a.Credentials, a.User, a.takePassword)
	conn, channels, requests, err := ssh.NewClientConn(w, a.Address.String(), &ssh.ClientConfig{
		User:              a.User,
		HostKeyAlgorithms: a.KeyAlgorithms,
		HostKeyCallback:   func(_ string, _ net.Addr, key ssh.PublicKey) error { return a.checkKey(ctx, key) },
		AuthCallback: func(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
			if w.broken.Load() || ctx.Err() != nil {
				return nil, io.ErrUnexpectedEOF // no refusal, though the library reports it as one
			}
			return offers.next(state)
		},
	})
	a.spent = offers.spent()
	if err != nil {
		return nil, offers.explain(err)
	}
	client := ssh.NewClient(conn, channels, requests)
	return &Conn{
		Client:     client,
		Method:     strings.Join(offers.accepted(), "+"),
		NeedsTouch: offers.needsTouch,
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
	defer a.stopClock()()
	if a.keyRefusal = a.CheckKey(ctx, key); a.keyRefusal == nil {
		a.key = key
	}
	return a.keyRefusal
}

func (a *attempt) takePassword(ctx context.Context) error {
	defer a.stopClock()()
	return a.Credentials.Guard.acquire(ctx)
}

// stopClock keeps the time until resume is called out of the limit.
func (a *attempt) stopClock() (resume func()) {
	a.timer.Stop()
	left := time.Until(a.deadline)
	return func() {
		a.deadline = time.Now().Add(left)
		a.timer.Reset(left)
	}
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
	return fault.Unreachable.Errorf("no SSH connection to %s: %w%w", a.Address, a.Credentials.redact(a.User, err), a.spent).
		Next("Check the address and the port, and that the server is up")
}
