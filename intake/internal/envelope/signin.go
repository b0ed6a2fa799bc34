package envelope

import (
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
)

// A SignIn is a sign-in as the keychain and a handoff hold it. Secrets are
// bytes, since JSON would change a string that is not UTF-8.
type SignIn struct {
	Keys         []packedKey `json:"keys,omitempty"`
	Password     []byte      `json:"password,omitempty"`
	SudoPassword []byte      `json:"sudo_password,omitempty"`
}

type packedKey struct {
	Path        string `json:"path"`
	Passphrase  []byte `json:"passphrase,omitempty"`
	PEM         []byte `json:"pem,omitempty"` // never in the keychain
	Certificate []byte `json:"certificate,omitempty"`
}

// OwnKeys reports whether the sign-in leaves getting in to the user's own keys.
func (s SignIn) OwnKeys() bool { return len(s.Keys) == 0 && len(s.Password) == 0 }

// Pack returns the secrets of signIn, to be written down.
func Pack(signIn targethost.SignIn) SignIn {
	stored := SignIn{Password: []byte(signIn.Password.Reveal()), SudoPassword: []byte(signIn.SudoPassword.Reveal())}
	for _, key := range signIn.Keys {
		stored.Keys = append(stored.Keys,
			packedKey{key.Path, []byte(key.Passphrase.Reveal()), []byte(key.PEM.Reveal()), key.Certificate})
	}
	return stored
}

// Unpack is the reverse of [Pack]. A receipt names source as where the sign-in came from.
func (s SignIn) Unpack(source string) targethost.SignIn {
	secret := func(name string, value []byte) mask.Secret {
		if len(value) == 0 {
			return mask.Secret{}
		}
		return mask.NewSecret(name, string(value))
	}
	signIn := targethost.SignIn{
		Password: secret("password", s.Password), SudoPassword: secret("sudo_password", s.SudoPassword), Source: source,
	}
	for _, key := range s.Keys {
		signIn.Keys = append(signIn.Keys, targethost.Key{
			Path: key.Path, PEM: secret("key", key.PEM), Passphrase: secret("passphrase", key.Passphrase),
			Certificate: key.Certificate,
		})
	}
	return signIn
}
