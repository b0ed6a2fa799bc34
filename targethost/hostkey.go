package targethost

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/handshake"
	"github.com/hostlink-sdk/hostlink/internal/ssh/sshkey"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/targethost/linkevent"
)

// Repin makes key the only host key that the link accepts, and drops its
// connections, even one still being made, so that what runs on them fails with
// [ErrLinkLost]. It is for a replaced key that a person has checked; [Probe] with
// that pin gives the value.
func (l *Link) Repin(key knownhosts.Trust) error {
	if key.Key == nil {
		return ErrBadArguments.Errorf("there is no host key to pin").Next("Take it from the Info of a link or a probe")
	}
	l.dialer.mu.Lock()
	l.dialer.trust = key
	l.dialer.mu.Unlock()
	l.pool.Drop()
	return nil
}

// dial reports a changed key as an event, since no call hears why an extra
// connection failed.
func (l *Link) dial(ctx context.Context, attended bool) (*handshake.Conn, error) {
	expected := cmp.Or(l.Info().HostKey.Fingerprint, l.config.HostKeys.Pin)
	conn, err := l.dialer.dial(ctx, attended)
	if errors.Is(err, fault.HostKeyChanged) {
		l.observe(linkevent.KeyChanged, expected)
	}
	return conn, err
}

// handshake connects and has the host key verified. If stop is set, it returns
// that in place of signing in.
func (d *dialer) handshake(ctx context.Context, request handshake.Request, stop error) (*handshake.Conn, error) {
	if known := d.info(); known.HostKey.Key != nil {
		request.KeyAlgorithms = known.HostKey.Algorithms()
		request.CheckKey = func(_ context.Context, key ssh.PublicKey) error { return known.HostKey.Same(key) }
		conn, err := handshake.Do(ctx, request)
		if sshkey.TypeMissing(err) {
			return nil, fault.HostKeyChanged.Errorf("%s no longer has its %s host key %s", d.address.Host,
				known.HostKey.Type, known.HostKey.Fingerprint).
				Next("Find out why from whoever runs the server")
		}
		return conn, err
	}
	conn, err := d.firstHandshake(ctx, request, stop)
	if errors.Is(err, fault.Unreachable) && !errors.Is(err, handshake.ErrPasswordSpent) &&
		d.info().HostKey.Source == knownhosts.Person {
		return d.handshake(ctx, request, stop) // the server tired of waiting for the person
	}
	return conn, err
}

// refuseOwnKey keeps a tunnel from leading back to this computer, at any hop from there
// on: a VM knows this computer by an address that is none of its interfaces'.
func (i Info) refuseOwnKey(key ssh.PublicKey, serverFolders []string) error {
	if !i.tunnelled() {
		return nil
	}
	switch file, err := sshkey.FindHostKey(key, serverFolders); {
	case err != nil:
		return fault.AddressRefused.Errorf("cannot tell whether %s is this computer: %w", i.Address.Host, err).
			Next("Give each of this computer's host keys a .pub file that this account can read: " +
				"ssh-keygen -y -f KEY or dropbearkey -y -f KEY prints its content")
	case file != "":
		return fault.AddressRefused.
			Errorf("%s shows this computer's own host key, as in %s, and no run may reach this computer",
				i.Address.Host, file).
			Next("Check the port. A VM that was cloned from this computer needs host keys of its own")
	}
	return nil
}

func (i Info) tunnelled() bool { return i.Tunnel != "" || i.Jump != nil && i.Jump.tunnelled() }

func (d *dialer) firstHandshake(ctx context.Context, request handshake.Request, stop error) (*handshake.Conn, error) {
	name, port := d.address.Host, d.address.Port
	if d.config.HostKeyAlias != "" {
		name, port = d.config.HostKeyAlias, defaultPort
	}
	check, err := d.config.HostKeys.Begin(ctx, name, port)
	if err != nil {
		return nil, err
	}
	request.CheckKey = func(ctx context.Context, key ssh.PublicKey) error {
		if err := d.info().refuseOwnKey(key, sshkey.ServerFolders()); err != nil {
			return err
		}
		trust, err := check.Verify(ctx, key)
		if err != nil {
			return err
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.trust.Key != nil { // Repin came in between
			return d.trust.Same(key)
		}
		d.trust = trust
		return stop
	}
	for {
		request.KeyAlgorithms = check.Algorithms()
		conn, err := handshake.Do(ctx, request)
		if err == nil || d.info().HostKey.Key != nil {
			return conn, err
		}
		if err := check.Again(err); err != nil {
			return nil, err
		}
	}
}
