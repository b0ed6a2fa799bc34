package targethost

import (
	"context"

	"github.com/hostlink-sdk/hostlink/targethost/linkevent"
)

// PrepareFreshSignIn fails with [ErrUnsupported] if signing in to this server needs the person.
// Otherwise it waits, at most 30 seconds, until one more connection would stay under a
// firewall's rate limit.
func (l *Link) PrepareFreshSignIn(ctx context.Context) error {
	if err := l.pool.Connect(ctx); err != nil {
		return err
	}
	if l.Info().NeedsPerson {
		return ErrUnsupported.Errorf("each sign-in to this server needs the person, so none can be tried without them").
			Next("Ask the person to make this change, with a second way in at hand")
	}
	return l.pool.AwaitDialRoom(ctx)
}

// WithFreshSignIn signs in once more, to the same address and host key and through the same jump
// host, and lends work that connection. It asks nobody, and shows whether the account still gets in.
//
// The link's own connections are untouched, and a password that is refused here is not held
// against them: the server may take it again once a change has been put back.
func (l *Link) WithFreshSignIn(ctx context.Context, work func(Machine) error) error {
	signIn, err := l.dialer.signIn.load(ctx)
	if err != nil {
		return err
	}
	config, known := l.config, l.Info()
	config.SignIn, config.Jump, config.Person, config.Observe = signIn, nil, nil, nil
	fresh, err := newLink(ctx, config)
	if err != nil {
		return err
	}
	defer func() {
		fresh.pool.Close() // first, so that nothing waits for a server that has gone
		fresh.commands.Stop()
	}()
	d := fresh.dialer
	d.jump, d.to, d.trust = l.dialer.jump, destination{known.IP, known.Tunnel}, known.HostKey
	d.signIn.signers = l.dialer.signIn.signers // unlocking a key is slow
	l.pool.NoteDial()
	if err := fresh.pool.Connect(ctx); err != nil {
		return err
	}
	l.observe(linkevent.ExtraConnection, "a fresh sign-in")
	defer context.AfterFunc(ctx, fresh.pool.Close)()
	return work(fresh)
}
