package connector

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/localfile"
	"github.com/hostlink-sdk/hostlink/internal/service/relay"
	"github.com/hostlink-sdk/hostlink/internal/service/signed"
	"github.com/hostlink-sdk/hostlink/mask"
)

const identityVersion = 1

// An identity is the content of a connector's IdentityFile.
type identity struct {
	Version int         `json:"version"`
	Seed    signed.Seed `json:"seed,omitempty"` // of its Ed25519 key
	Next    signed.Seed `json:"next,omitempty"` // of a key that the broker may or may not have taken
}

// Enrol makes the connector a new identity and registers it, with the token of
// an invitation. If it had one, this is a rotation: the old key stops
// working and its unfinished requests end. After any failure, call it again.
func (c Connector) Enrol(ctx context.Context, token mask.Secret) error {
	id, err := readIdentity(c.IdentityFile)
	if err != nil {
		return err
	}
	if id.Next == nil {
		id.Next = signed.NewSeed()
		if err := id.write(c.IdentityFile); err != nil {
			return err
		}
	} else if _, err := c.sendAs(ctx, id.Next, relay.Message{Verb: relay.Hello}); err == nil {
		return identity{Seed: id.Next}.write(c.IdentityFile) // an earlier try worked, and its reply was lost
	}
	next, err := id.Next.Key()
	if err != nil {
		return err
	}
	signer := id.Seed
	if signer == nil {
		signer = id.Next
	}
	m := relay.Message{Verb: relay.Enrol, Token: strings.TrimSpace(token.Reveal()), NewKey: signed.Signer(next)}
	if _, err := c.sendAs(ctx, signer, m); err != nil {
		return err
	}
	return identity{Seed: id.Next}.write(c.IdentityFile)
}

// readIdentity takes a file that does not exist for an empty identity.
func readIdentity(path string) (identity, error) {
	var id identity
	if path == "" {
		return id, fault.BadArguments.Errorf("the connector has no file for its identity").
			Next("Set Connector.IdentityFile")
	}
	data, err := localfile.ReadText(path, 4096)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return id, nil
	case err != nil:
		return id, fault.BadKey.Errorf("cannot read the connector's identity: %w", err).
			Next("Run as the user who enrolled it")
	}
	err = json.Unmarshal(data, &id)
	if err := fault.CheckVersion(path, id.Version, identityVersion); err != nil {
		return id, err
	}
	if err != nil || id.Version < 1 {
		return id, fault.BadKey.Errorf("%s is not a connector's identity", path).
			Next("Restore it, or name another file")
	}
	return id, nil
}

func (id identity) write(path string) error {
	id.Version = identityVersion
	if err := localfile.SaveJSON(path, id); err != nil {
		return fault.Failed.Errorf("cannot save the connector's identity: %w", err).
			Next("Make its folder writable, and enrol again")
	}
	return nil
}
