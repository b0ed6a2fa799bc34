package handshake

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// unansweredPause is how long a password is held back after it met no verdict.
const unansweredPause = time.Minute

// ErrPasswordSpent is found in a failure that came after the password went out.
// Another try could lock the account.
var ErrPasswordSpent = errors.New("the password was tried once")

// A PasswordGuard makes sure that a wrong password is tried once, however many
// connections are being made: one of them at a time may await the verdict on it.
type PasswordGuard struct {
	turn chan struct{}

	mu      sync.Mutex
	worked  bool
	failure error
	until   time.Time // when the failure is forgotten; zero means never
}

// NewPasswordGuard returns the guard for all the connections of one link.
func NewPasswordGuard() *PasswordGuard { return &PasswordGuard{turn: make(chan struct{}, 1)} }

// check returns why the password must not go out.
func (g *PasswordGuard) check() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.until.IsZero() && time.Now().After(g.until) {
		return nil
	}
	return g.failure
}

func (g *PasswordGuard) hasWorked() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.worked
}

// acquire returns nil when the password may go out. Then release must follow.
func (g *PasswordGuard) acquire(ctx context.Context) error {
	select {
	case g.turn <- struct{}{}:
	case <-ctx.Done():
		return io.ErrUnexpectedEOF // the end of ctx closes the connection
	}
	err := g.check()
	if err != nil {
		<-g.turn
	}
	return err
}

// release takes the outcome of the handshake that sent the password. A server
// that hangs up or stalls there may be refusing it, or the link may have broken.
func (g *PasswordGuard) release(outcome error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	defer func() { <-g.turn }()
	switch {
	case outcome == nil:
		g.worked, g.failure, g.until = true, nil, time.Time{}
	case errors.Is(outcome, fault.SignInFailed):
		g.failure, g.until = outcome, time.Time{}
	case g.failure != nil:
		g.until = time.Time{}
		g.failure = fault.SignInFailed.Errorf("the server twice gave no answer to the password, which is not tried again%w", silent{ErrPasswordSpent}).
			Next("Check it with ssh, and start a new run")
	default:
		g.until = time.Now().Add(unansweredPause)
		g.failure = fault.Unreachable.Errorf("the server gave no answer to the password, and another try now could lock the account%w", silent{ErrPasswordSpent}).
			Next("Call again in a minute")
	}
}
