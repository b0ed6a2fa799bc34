package runner

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// refusalLife is how long later runs leave a refused password alone. Servers ban
// after about five failures in ten minutes.
const refusalLife = 5 * time.Minute

// A refusalNote is the empty file whose time says when a host last refused a
// password. With the zero value, nothing is remembered.
type refusalNote string

// refusalNoteFor names the file after the route and its passwords, so that a new
// password is tried at once. The name has too few bits to confirm a guess.
func refusalNoteFor(ctx context.Context, dir string, link *targethost.Config) refusalNote {
	route, passwords := sha256.New(), sha256.New()
	found := false
	for hop := link; hop != nil && dir != ""; hop = hop.Jump {
		fmt.Fprintln(route, hop.Address.WithDefaults())
		if hop.SignIn == nil {
			continue
		}
		if signIn, err := hop.SignIn.Load(ctx); err == nil && signIn.Password.Reveal() != "" {
			found = true
			fmt.Fprintf(passwords, "%x %q %d\n", route.Sum(nil), signIn.Password.Reveal(), len(signIn.Keys))
		}
	}
	if !found {
		return ""
	}
	return refusalNote(filepath.Join(dir, fmt.Sprintf("%.8x-%.2x", route.Sum(nil), passwords.Sum(nil))))
}

// record writes the note if err is a refusal.
func (n refusalNote) record(err error) {
	if n != "" && errors.Is(err, targethost.ErrSignInFailed) && os.MkdirAll(filepath.Dir(string(n)), 0o700) == nil {
		_ = os.WriteFile(string(n), nil, 0o600) // without it, the next run only tries once more
	}
}

// until returns when the password may be tried again, and removes a note that is too old.
func (n refusalNote) until() time.Time {
	info, err := os.Stat(string(n))
	if err != nil {
		return time.Time{}
	}
	if age := time.Since(info.ModTime()); age > refusalLife || age < -time.Minute {
		_ = os.Remove(string(n))
		return time.Time{}
	}
	return info.ModTime().Add(refusalLife)
}

// held returns the refusal that an earlier run met, while that holds.
func (h *host) held() error {
	if time.Now().After(h.heldUntil) {
		return nil
	}
	return targethost.ErrSignInFailed.
		Errorf("%s refused this password at the last start, and more tries could lock the account", h.answer.ID).
		Next("Start again with the right password, or call again after %s", h.heldUntil.Format(time.TimeOnly+" MST"))
}

// sparePasswords is the middleware that keeps calls from a host that is held.
func (r *Run) sparePasswords(next tools.Handler) tools.Handler {
	return func(ctx context.Context, call *tools.Call) (tools.Result, error) {
		h := r.host(call.Record().Host)
		if h == nil || call.Host() == nil {
			return next(ctx, call)
		}
		if err := h.held(); err != nil {
			return tools.Result{}, err
		}
		result, err := next(ctx, call)
		h.refusal.record(err)
		return result, err
	}
}
