package intake

import (
	"context"
	"errors"
	"slices"

	"github.com/hostlink-sdk/hostlink"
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
// server, which is named as for a run. That includes the lines for its host with
// no port, which can vouch for its key or revoke it. It connects to nothing.
func (d Desk) HostKeysOf(ctx context.Context, server string) ([]knownhosts.Record, error) {
	last, err := d.routeTo(ctx, Settings{Host: server})
	if err != nil {
		return nil, err
	}
	name, port := last.listedAs()
	records, err := last.link.HostKeys.Lookup(ctx, name, port)
	if err != nil {
		return nil, err
	}
	portless, err := last.link.HostKeys.Lookup(ctx, name, 0)
	portless = slices.DeleteFunc(portless, func(r knownhosts.Record) bool {
		return slices.ContainsFunc(records, func(listed knownhosts.Record) bool {
			return listed.File == r.File && listed.Line == r.Line
		})
	})
	return append(records, portless...), err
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
		err = ErrNotFound.Errorf("hostlink's own list has no key for %s", targethost.Address{Host: name, Port: port}).
			Next("A key in a file of your own is removed with ssh-keygen -R. See where its keys are").
			Suggest(hostlink.ShowHostKeys, server)
	}
	return forgotten, err
}

// AcceptHostKey meets a server without signing in there, and keeps its key if
// that is unknown and has the fingerprint. With no fingerprint the Prompter is
// asked. A changed or revoked key is refused. If another of the server's keys is
// on record, that one is returned and nothing is added.
func (d Desk) AcceptHostKey(ctx context.Context, server, fingerprint string) (knownhosts.Trust, error) {
	last, err := d.routeTo(ctx, Settings{Host: server, Fingerprint: fingerprint})
	if err != nil {
		return knownhosts.Trust{}, err
	}
	defer last.leaveRoute(false)
	if err := last.signInJumps(ctx, request{}); err != nil {
		return knownhosts.Trust{}, err
	}
	if err := last.openRoute(ctx); err != nil {
		return knownhosts.Trust{}, err
	}
	info, err := targethost.Probe(ctx, last.config())
	if err != nil || info.HostKey.File != "" {
		return info.HostKey, err
	}
	name, port := last.listedAs()
	info.HostKey.File = last.link.HostKeys.OwnFile
	err = last.link.HostKeys.Accept(ctx, name, port, info.HostKey.Key)
	if errors.Is(err, knownhosts.ErrChanged) { // or the server has two keys, and the other is on record
		last.link.HostKeys.Pin = ""
		info, err = targethost.Probe(ctx, last.config())
	}
	return info.HostKey, err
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
