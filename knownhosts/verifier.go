package knownhosts

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// The failures of this package, for [errors.Is].
const (
	ErrUnknown = fault.HostKeyUnknown // nothing vouches for the key
	ErrChanged = fault.HostKeyChanged // another key is recorded or pinned
	ErrRevoked = fault.HostKeyRevoked // a @revoked line covers the key, or may

	ErrBadAddress   = fault.BadAddress   // the host cannot be a name in a list
	ErrBadArguments = fault.BadArguments // the pin is no fingerprint, or OwnFile is needed
	ErrNewerFormat  = fault.NewerFormat  // a later release wrote OwnFile

	// ErrFile means that a list exists but cannot be read, or that OwnFile
	// cannot be written.
	ErrFile fault.Code = "host_key_file"
)

// A Verifier says where trust in a host key may come from. Its zero value
// trusts no key. It is safe for concurrent use, by several processes too.
type Verifier struct {
	// UserFiles are known_hosts files, which count as one list and are never
	// written. A file that does not exist is empty. Nil reads none.
	UserFiles []string
	// OwnFile is the list that keeps accepted keys. Empty keeps none, so that
	// an acceptance lasts for one Check.
	OwnFile string
	// Pin is the SHA256 fingerprint of the only key to accept. It does not
	// override a changed or revoked entry. Empty leaves it to the lists.
	Pin string
	// Ask shows an unknown key to a person and returns their decision. It is
	// not called when there is a Pin. Nil refuses unknown keys.
	Ask func(context.Context, Offer) (bool, error)
}

// An Offer is an unknown key, as a person is asked about it.
type Offer struct {
	Host        string
	Port        uint16
	Type        string // such as ssh-ed25519
	Fingerprint string // SHA256:...
}

// Begin reads the lists, once, and returns the check for one server. Port 0 is
// 22. For a HostKeyAlias, which ssh records without a port, give it and 22.
func (v Verifier) Begin(ctx context.Context, host string, port uint16) (*Check, error) {
	server, err := newServer(host, port)
	if err != nil {
		return nil, err
	}
	if v.Pin != "" {
		if v.Pin, err = ParseFingerprint(v.Pin); err != nil {
			return nil, err
		}
	}
	known, err := v.load(ctx, server)
	if err != nil {
		return nil, err
	}
	return &Check{verifier: v, known: known, algorithms: known.algorithms()}, nil
}

// ParseFingerprint returns a SHA256 fingerprint in the form that ssh prints.
// Space around it, base64 padding and a prefix in lower case are forgiven.
func ParseFingerprint(text string) (string, error) {
	hash, encoded, _ := strings.Cut(strings.TrimSpace(text), ":")
	sum, err := base64.RawStdEncoding.Strict().DecodeString(strings.TrimSuffix(encoded, "="))
	if err != nil || len(sum) != sha256.Size || !strings.EqualFold(hash, "SHA256") {
		return "", ErrBadArguments.Errorf("a host key's fingerprint is SHA256: and 43 characters, " +
			"and the one given is not").
			Next("Copy it from what ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub prints on the server")
	}
	return "SHA256:" + base64.RawStdEncoding.EncodeToString(sum), nil
}
