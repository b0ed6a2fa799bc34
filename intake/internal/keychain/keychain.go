// Package keychain keeps secrets in the system's keychain, within a time limit.
package keychain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/zalando/go-keyring"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// service is the name under which the system keychain shows our entries.
const service = "hostlink"

// System is the macOS Keychain, the Windows Credential Manager, or the
// Secret Service elsewhere. Where there is none it fails with
// keychain_unavailable; it never falls back to a file.
type System struct {
	// Timeout limits each call, a dialog to unlock the keychain included. Zero
	// means 20 seconds.
	Timeout time.Duration
}

// Get returns an entry.
func (k System) Get(ctx context.Context, name string) (string, error) {
	return k.call(ctx, func() (string, error) { return keyring.Get(service, name) })
}

// Set adds or replaces an entry.
func (k System) Set(ctx context.Context, name, secret string) error {
	_, err := k.call(ctx, func() (string, error) { return "", keyring.Set(service, name, secret) })
	return err
}

// Delete removes an entry.
func (k System) Delete(ctx context.Context, name string) error {
	_, err := k.call(ctx, func() (string, error) { return "", keyring.Delete(service, name) })
	return err
}

// call bounds the wait for do. go-keyring cannot be interrupted, so a call that
// is given up keeps its goroutine until the keychain answers or goes away.
func (k System) call(ctx context.Context, do func() (string, error)) (string, error) {
	type result struct {
		value string
		err   error
	}
	if err := ctx.Err(); err != nil {
		return "", fault.From(err)
	}
	if !hasSession() {
		return "", unavailable("there is no desktop session here, and so no keychain")
	}
	done := make(chan result, 1)
	go func() {
		value, err := do()
		done <- result{value, err}
	}()
	limit := cmp.Or(k.Timeout, 20*time.Second)
	select {
	case <-ctx.Done():
		return "", fault.From(ctx.Err())
	case <-time.After(limit):
		return "", unavailable("the system keychain gave no answer in %s", limit)
	case r := <-done:
		switch {
		case r.err == nil:
			return r.value, nil
		case errors.Is(r.err, keyring.ErrNotFound):
			return "", fault.NotFound.Errorf("the system keychain has no such entry")
		case errors.Is(r.err, keyring.ErrSetDataTooBig):
			return "", fault.TooLarge.Errorf("the sign-in is larger than the system keychain allows").
				Next("Use a shorter path or secret")
		}
		return "", unavailable("the system keychain cannot be used: %w", r.err)
	}
}

func unavailable(format string, args ...any) error {
	return fault.KeychainUnavailable.Errorf(format, args...).
		Next("Start and unlock a keychain, or give each run its server and sign-in").Suggest(hostlink.SetSignIn, "")
}

// hasSession looks for a session bus where the D-Bus library will. Finding none,
// that would run dbus-launch, which leaves a bus and an empty keychain running.
func hasSession() bool {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return true
	}
	if address := os.Getenv("DBUS_SESSION_BUS_ADDRESS"); address != "" && address != "autolaunch:" {
		return true
	}
	return slices.ContainsFunc([]string{"bus", "dbus-session"}, func(name string) bool {
		_, err := os.Stat(fmt.Sprintf("/run/user/%d/%s", os.Getuid(), name))
		return err == nil
	})
}
