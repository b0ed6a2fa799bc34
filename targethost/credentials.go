package targethost

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/semaphore"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/ssh/handshake"
	"github.com/hostlink-sdk/hostlink/internal/ssh/sshkey"
	"github.com/hostlink-sdk/hostlink/mask"
)

// credentials are a link's sign-in, loaded and unlocked once for all its connections.
type credentials struct {
	source  SignInSource
	guard   *handshake.PasswordGuard
	loading *semaphore.Weighted
	loaded  atomic.Pointer[SignIn]

	// These may be called once loaded.
	unlocked func() []string
	signers  func() ([]ssh.Signer, error)
}

func newCredentials(source SignInSource) *credentials {
	if source == nil {
		source = SignIn{}
	}
	c := &credentials{source: source, guard: handshake.NewPasswordGuard(), loading: semaphore.NewWeighted(1)}
	c.unlocked = sync.OnceValue(func() []string { return c.loaded.Load().unlockedKeys() })
	c.signers = sync.OnceValues(c.parseKeys)
	return c
}

func (c *credentials) load(ctx context.Context) (SignIn, error) {
	if err := c.loading.Acquire(ctx, 1); err != nil {
		return SignIn{}, fault.From(err)
	}
	defer c.loading.Release(1)
	if signIn := c.loaded.Load(); signIn != nil {
		return *signIn, nil
	}
	signIn, err := c.source.Load(ctx)
	if err != nil {
		return SignIn{}, err
	}
	c.loaded.Store(&signIn)
	return signIn, nil
}

func (c *credentials) secrets(ctx context.Context, id string) ([]mask.Secret, error) {
	signIn, err := c.load(ctx)
	if err != nil {
		return nil, err
	}
	return signIn.secrets(id, c.unlocked()), nil
}

func (c *credentials) parseKeys() ([]ssh.Signer, error) {
	var signers []ssh.Signer
	for i, key := range c.loaded.Load().Keys {
		more, err := sshkey.Signers(c.unlocked()[i], key.Passphrase.Reveal(), key.Certificate)
		if err != nil {
			return nil, fault.From(err).About(cmp.Or(key.Path, "the sign-in's key"))
		}
		signers = append(signers, more...)
	}
	return signers, nil
}

// offers returns what a handshake may show the server.
func (c *credentials) offers(ctx context.Context) (handshake.Credentials, error) {
	signIn, err := c.load(ctx)
	if err != nil {
		return handshake.Credentials{}, err
	}
	signers, err := c.signers()
	return handshake.Credentials{
		Signers: signers, AgentSocket: signIn.AgentSocket, AgentKeys: signIn.AgentKeys, Password: signIn.Password, Guard: c.guard,
	}, err
}

// sudoPassword may be called once the link has connected.
func (c *credentials) sudoPassword() mask.Secret {
	return mask.NewSecret("sudo_password", c.loaded.Load().SudoPassword.Reveal())
}
