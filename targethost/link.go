package targethost

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/ssh/pool"
	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
	"github.com/hostlink-sdk/hostlink/targethost/linkevent"
)

const closeLimit = 30 * time.Second

// A Link is the SSH connection to one target host. It is safe for concurrent use.
//
// A link that goes silent is given up within 30 seconds, and the calls that
// wait on it fail with [ErrLinkLost]. The next call connects again, to the same
// address, and must meet the same host key.
type Link struct {
	config   Config
	dialer   *dialer
	pool     *pool.Pool
	commands *remote.Runner
	files    hostfs.Files

	destinations destinations

	life     context.Context // ends when Close begins
	end      context.CancelFunc
	mu       sync.Mutex // keeps cleanUps from growing once life has ended
	cleanUps sync.WaitGroup
	closing  sync.Once
	holders  int // its owner, and the links that go through it; under mu
}

// Connect resolves the server's name under the policy, verifies its host key
// and signs in. The link outlives ctx, and must be closed. With Config.Lazy, all
// but the check of the address is left to the link's first use.
func Connect(ctx context.Context, config Config) (*Link, error) {
	link, err := newLink(ctx, config)
	if err != nil || config.Lazy {
		return link, err
	}
	if err := link.pool.Connect(ctx); err != nil {
		_ = link.Close()
		return nil, err
	}
	return link, nil
}

// Probe resolves the server's name and verifies its host key as [Connect] does,
// and hangs up without signing in there. It does sign in to a jump host.
func Probe(ctx context.Context, config Config) (Info, error) {
	link, err := newLink(ctx, config)
	if err != nil {
		return Info{}, err
	}
	defer link.Close()
	if err := link.dialer.probe(ctx); err != nil {
		return Info{}, err
	}
	return link.Info(), nil
}

func newLink(ctx context.Context, config Config) (*Link, error) {
	d, err := newDialer(ctx, config)
	if err != nil {
		return nil, err
	}
	l := &Link{config: config, dialer: d, holders: 1}
	l.life, l.end = context.WithCancel(context.Background())
	var keepRoute func() (release func())
	if d.jump != nil {
		keepRoute = d.jump.pool.KeepMain
	}
	l.pool = pool.New(ctx, pool.Config{
		Dial: l.dial, KeepRoute: keepRoute,
		OnConnect: func(again bool) {
			if again {
				l.observe(linkevent.Reconnected, "")
			} else {
				l.observe(linkevent.Connected, "")
			}
		},
		OnLost:  func() { l.observe(linkevent.Lost, "") },
		OnExtra: func() { l.observe(linkevent.ExtraConnection, "") },
	})
	l.commands = remote.NewRunner(l.pool, remote.Config{
		Workdir:      config.Workdir,
		Account:      d.address.User,
		Raw:          config.Shell == ShellRaw,
		FilesOnly:    config.Shell == ShellSFTP,
		SudoPassword: d.signIn.sudoPassword,
	})
	l.files = l.newFiles()
	return l, nil
}

// Info says which server the link reached, and how. Until a lazy link has
// connected, only the addresses as given are set.
func (l *Link) Info() Info { return l.dialer.info() }

// Secrets returns what must be masked in all that comes from this link, named
// after id; a jump host's are named after id.jump. It loads the sign-in if need
// be, and does not connect. Each answer of the [Person] adds one, named id.answer.
func (l *Link) Secrets(ctx context.Context, id string) ([]mask.Secret, error) {
	own, err := l.dialer.signIn.secrets(ctx, id)
	own = append(own, l.dialer.person.secrets(id)...)
	if err != nil || l.dialer.jump == nil {
		return own, err
	}
	others, err := l.dialer.jump.Secrets(ctx, id+".jump")
	return append(own, others...), err
}

// SetSudoPassword gives a connected link the sudo password that its sign-in
// lacked, for a program that asks for one only once the sign-in has worked. Call
// it before [Link.Secrets], and before any command but a trial of the password.
func (l *Link) SetSudoPassword(password mask.Secret) {
	if loaded := l.dialer.signIn.loaded.Load(); loaded != nil {
		if password.Reveal() != loaded.SudoPassword.Reveal() {
			l.commands.PasswordChanged()
		}
		signIn := *loaded
		signIn.SudoPassword = password
		l.dialer.signIn.loaded.Store(&signIn)
	}
}

// Close stops the commands that still run, and ends the connections. A server that
// no longer answers holds it up for 30 seconds at most. It may be called more than once.
func (l *Link) Close() error {
	l.closing.Do(l.release)
	return nil
}

// retain keeps l, which may be nil, open until release, unless it has ended.
func (l *Link) retain() bool {
	if l == nil {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.holders > 0 {
		l.holders++
	}
	return l.holders > 0
}

func (l *Link) release() {
	l.mu.Lock()
	if l.holders--; l.holders > 0 {
		l.mu.Unlock()
		return
	}
	l.end()
	l.mu.Unlock()
	defer time.AfterFunc(closeLimit, l.pool.Close).Stop() // which ends every wait below
	l.cleanUps.Wait()
	l.commands.Stop()
	l.pool.Close()
	if l.dialer.jump != nil {
		l.dialer.jump.release()
	}
}

// Format prints the link's address and nothing of its sign-in.
func (l *Link) Format(f fmt.State, _ rune) { _, _ = fmt.Fprintf(f, "link to %s", l.dialer.address) }

// onClose has Close call cleanUp, beside the others and while commands can still
// run, unless forget was called first. On a closed link it is called at once.
func (l *Link) onClose(cleanUp func()) (forget func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	done := func() {}
	if l.life.Err() == nil {
		l.cleanUps.Add(1)
		done = l.cleanUps.Done
	}
	stop := context.AfterFunc(l.life, func() {
		defer done()
		cleanUp()
	})
	return func() {
		if stop() {
			done()
		}
	}
}

func (l *Link) observe(kind linkevent.Kind, detail string) {
	if l.config.Observe != nil {
		l.config.Observe(linkevent.Event{Kind: kind, Detail: detail})
	}
}
