package runner

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// refusalLife is how long later runs leave a refused password alone. Servers ban
// after about five failures in ten minutes.
const refusalLife = 3 * time.Minute

// A refusalNote is the empty file whose time says when a host last refused a
// password. With the zero value, nothing is remembered.
type refusalNote string

// refusalNoteFor names the file after the route and where its passwords come from.
// Nothing of a password goes into it: whatever could tell a new one from the refused
// one could also test a guess.
func refusalNoteFor(ctx context.Context, dir string, answer intake.Answer) refusalNote {
	name, hasPassword := sha256.New(), false
	fmt.Fprintln(name, answer.Variables)
	for hop := &answer.Link; hop != nil && dir != ""; hop = hop.Jump {
		fmt.Fprintln(name, hop.Address.WithDefaults())
		if hop.SignIn == nil {
			continue
		}
		if signIn, err := hop.SignIn.Load(ctx); err == nil && signIn.Password.Reveal() != "" {
			hasPassword = true
			fmt.Fprintln(name, signIn.Source, len(signIn.Keys))
		}
	}
	if !hasPassword {
		return ""
	}
	return refusalNote(filepath.Join(dir, fmt.Sprintf("%.16x", name.Sum(nil))))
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
		Errorf("%s refused the password at the last start, and more tries could lock the account", h.answer.ID).
		Next("Start again with the right one saved, or call again after %s", h.heldUntil.Format(time.TimeOnly+" MST")).
		Suggest(hostlink.SaveSignIn, "")
}

// sparePasswords returns a gate that keeps calls from a host that is held, and else asks next.
func (r *Run) sparePasswords(next tools.Gate) tools.Gate {
	return func(ctx context.Context, id string) (tools.Decision, error) {
		if err := r.host(id).held(); err != nil || next == nil {
			return "", err
		}
		return next(ctx, id)
	}
}

// noteRefusals is the middleware that notes a refusal that a call met.
func (r *Run) noteRefusals(next tools.Handler) tools.Handler {
	return func(ctx context.Context, call *tools.Call) (tools.Result, error) {
		result, err := next(ctx, call)
		if line := call.Record(); line.Host != "" && line.Network != string(tools.Denied) {
			r.host(line.Host).refusal.record(err)
		}
		return result, err
	}
}
