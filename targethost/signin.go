package targethost

import (
	"context"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/ssh/sshkey"
	"github.com/hostlink-sdk/hostlink/mask"
)

// A SignIn is every secret for one server. Keys are offered first, then those
// of the ssh-agent, then the password. It prints with its secrets redacted.
type SignIn struct {
	Keys         []Key
	AgentSocket  string          // the ssh-agent to use; empty means none. It is never forwarded.
	AgentKeys    []ssh.PublicKey // the only keys of the ssh-agent to offer, in order; empty means all
	Password     mask.Secret     // sent by one connection at a time, and never again once refused
	SudoPassword mask.Secret     // empty means that sudo must not ask
	Source       string          // where it came from, in words for the receipt
}

// A Key is a private key in OpenSSH, PKCS#1, SEC 1 or PKCS#8 form.
type Key struct {
	PEM         mask.Secret
	Passphrase  mask.Secret // empty for a key that has none
	Certificate []byte      // the content of its -cert.pub file, if any
	Path        string      // where it was read, for messages
	Unlocked    mask.Secret // PEM without its passphrase, from [Key.Unlock]; if empty, each link works that out
}

// Unlock checks the passphrase and returns k with Unlocked set, so that this step,
// which is slow by design, is taken once.
func (k Key) Unlock() (Key, error) {
	text := k.unlocked()
	if _, err := sshkey.Signers(text, k.Passphrase.Reveal(), nil); err != nil {
		return k, err
	}
	k.Unlocked = mask.NewSecret(k.PEM.Name, text)
	return k, nil
}

// unlocked returns the key's text, without its passphrase if that fits.
func (k Key) unlocked() string {
	if text := k.Unlocked.Reveal(); text != "" {
		return text
	}
	return sshkey.Unlock(k.PEM.Reveal(), k.Passphrase.Reveal())
}

// A SignInSource gives a link its sign-in when the link first needs it. Once
// Load has succeeded it is not called again.
type SignInSource interface {
	Load(ctx context.Context) (SignIn, error)
}

// Load returns s, so that a SignIn is its own source.
func (s SignIn) Load(context.Context) (SignIn, error) { return s, nil }

// Secrets returns what must be masked, named id.key, id.passphrase,
// id.password and id.sudo_password. A locked key is there twice, as it is and
// unlocked, since a server may hold either. Unlocking is slow by design.
func (s SignIn) Secrets(id string) []mask.Secret { return s.secrets(id, s.unlockedKeys()) }

func (s SignIn) unlockedKeys() []string {
	texts := make([]string, len(s.Keys))
	for i, key := range s.Keys {
		texts[i] = key.unlocked()
	}
	return texts
}

func (s SignIn) secrets(id string, unlocked []string) []mask.Secret {
	var secrets []mask.Secret
	add := func(name string, secret mask.Secret) {
		if secret.Reveal() != "" {
			secrets = append(secrets, mask.NewSecret(id+"."+name, secret.Reveal()))
		}
	}
	for i, key := range s.Keys {
		if add("key", key.PEM); unlocked[i] != key.PEM.Reveal() {
			add("key", mask.NewSecret("", unlocked[i]))
		}
		add("passphrase", key.Passphrase)
	}
	add("password", s.Password)
	add("sudo_password", s.SudoPassword)
	return secrets
}
