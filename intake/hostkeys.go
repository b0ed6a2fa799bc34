package intake

import (
	"context"

	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/targethost"
)

// AcceptedHostKeys returns all the keys in hostlink's own list.
func (d Desk) AcceptedHostKeys() ([]knownhosts.Record, error) {
	d, err := d.withDefaults()
	if err != nil {
		return nil, err
	}
	return d.hostKeys(nil).Accepted()
}

// HostKeysOf returns what the user's files and hostlink's own list say of a
// server, which is named as for a run. It connects to nothing.
func (d Desk) HostKeysOf(ctx context.Context, server string) ([]knownhosts.Record, error) {
	last, err := d.routeTo(ctx, Settings{Host: server})
	if err != nil {
		return nil, err
	}
	name, port := last.listedAs()
	return last.link.HostKeys.Lookup(ctx, name, port)
}

// ForgetHostKeys takes a server's keys out of hostlink's own list, and returns
// them. It fails with [ErrNotFound] if there are none.
func (d Desk) ForgetHostKeys(ctx context.Context, server string) ([]knownhosts.Record, error) {
	last, err := d.routeTo(ctx, Settings{Host: server})
	if err != nil {
		return nil, err
	}
	name, port := last.listedAs()
	forgotten, err := last.link.HostKeys.Forget(ctx, name, port)
	if err == nil && len(forgotten) == 0 {
		err = ErrNotFound.Errorf("hostlink's own list has no key for %s", name).
			Next("See hostlink hostkey show SERVER; a key in a file of your own is removed with ssh-keygen -R")
	}
	return forgotten, err
}

// AcceptHostKey meets a server without signing in there, and keeps its key if
// that is unknown and has the fingerprint. With no fingerprint the Prompter is
// asked. A changed or revoked key is refused.
func (d Desk) AcceptHostKey(ctx context.Context, server, fingerprint string) (knownhosts.Trust, error) {
	last, err := d.routeTo(ctx, Settings{Host: server, Fingerprint: fingerprint})
	if err != nil {
		return knownhosts.Trust{}, err
	}
	if err := last.signInJumps(ctx, request{}); err != nil {
		return knownhosts.Trust{}, err
	}
	info, err := targethost.Probe(ctx, last.config())
	if err != nil || info.HostKey.File != "" {
		return info.HostKey, err
	}
	name, port := last.listedAs()
	info.HostKey.File = last.link.HostKeys.OwnFile
	return info.HostKey, last.link.HostKeys.Accept(ctx, name, port, info.HostKey.Key)
}

func (d Desk) routeTo(ctx context.Context, settings Settings) (*hop, error) {
	d, err := d.open(defaultID)
	if err != nil {
		return nil, err
	}
	return d.route(ctx, request{id: defaultID, settings: settings})
}

// listedAs returns the name and the port under which the hop's keys are recorded.
func (h *hop) listedAs() (name string, port uint16) {
	if h.link.HostKeyAlias != "" {
		return h.link.HostKeyAlias, 0
	}
	return h.link.Address.Host, h.link.Address.Port
}
