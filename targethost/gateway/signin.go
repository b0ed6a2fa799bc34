package gateway

import (
	"context"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/service/store"
	"github.com/hostlink-sdk/hostlink/internal/ssh/sshkey"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

// A signInRecord is a sign-in as it is sealed. It lives only on the way in and out.
type signInRecord struct {
	Key          string `json:"key"`
	Certificate  string `json:"certificate"`
	Passphrase   string `json:"passphrase"`
	Password     string `json:"password"`
	SudoPassword string `json:"sudo_password"`
	// Unlocked is a locked Key without its passphrase. Unlocking is too slow to
	// repeat, for every host, whenever something is masked.
	Unlocked string `json:"unlocked,omitempty"`
}

// sealScope ties a sealed sign-in to its host's name and address.
func (h hostRecord) sealScope() string { return "host " + h.key() + " " + h.Address }

// checkText refuses a secret in which JSON has replaced bytes that were not UTF-8.
func checkText(secret string) error {
	if strings.ContainsRune(secret, utf8.RuneError) {
		return fault.BadArguments.Errorf("a secret is not UTF-8 text, so it did not arrive as it was").
			Next("Give it as UTF-8")
	}
	return nil
}

func (g *Gateway) sealSignIn(record *hostRecord, signIn api.SignIn) error {
	saved := signInRecord{
		Key: signIn.Key.Reveal(), Certificate: signIn.Certificate, Passphrase: signIn.Passphrase.Reveal(),
		Password: signIn.Password.Reveal(), SudoPassword: signIn.SudoPassword.Reveal(),
	}
	if err := checkText(saved.Passphrase + saved.Password + saved.SudoPassword); err != nil {
		return err
	}
	if saved.Passphrase != "" {
		saved.Unlocked = sshkey.Unlock(saved.Key, saved.Passphrase)
	}
	plain, err := json.Marshal(saved)
	if err == nil {
		record.SignIn, err = g.db.Seal(record.sealScope(), plain)
	}
	return err
}

func (g *Gateway) unsealSignIn(record hostRecord) (saved signInRecord, err error) {
	plain, err := g.db.Unseal(record.sealScope(), record.SignIn)
	if err == nil && json.Unmarshal(plain, &saved) != nil {
		err = store.ErrFailed.Errorf("the sign-in of %s is damaged", record.Name).Next("Save the host again")
	}
	return saved, err
}

func (saved signInRecord) signIn() targethost.SignIn {
	secret := mask.NewSecret
	signIn := targethost.SignIn{
		Password: secret("password", saved.Password), SudoPassword: secret("sudo_password", saved.SudoPassword),
		Source: "saved host",
	}
	if saved.Key != "" {
		key := targethost.Key{
			PEM: secret("key", saved.Key), Unlocked: secret("key", saved.Unlocked),
			Passphrase: secret("passphrase", saved.Passphrase),
		}
		if saved.Certificate != "" {
			key.Certificate = []byte(saved.Certificate)
		}
		signIn.Keys = []targethost.Key{key}
	}
	return signIn
}

// reach returns the way to an address, with no trust and no sign-in yet. Nothing
// of the user that runs the gateway is in it: no ssh config, agent or known_hosts.
func (g *Gateway) reach(address string) (targethost.Config, error) {
	parsed, err := targethost.ParseAddress(address)
	return targethost.Config{Address: parsed, Policy: g.config.Policy, Dial: g.config.Dial}, err
}

// linkConfig returns all that it takes to connect to a saved host.
func (g *Gateway) linkConfig(record hostRecord) (targethost.Config, error) {
	config, err := g.reach(record.Address)
	if err != nil {
		return config, err
	}
	saved, err := g.unsealSignIn(record)
	config.HostKeys.Pin, config.SignIn = record.HostKey.Fingerprint, saved.signIn()
	config.Workdir, config.Shell = record.Workdir, record.Shell
	return config, err
}

// try signs in to a host, so that none is saved that cannot work, and returns its key.
func (g *Gateway) try(ctx context.Context, record hostRecord) (knownhosts.Trust, error) {
	config, err := g.linkConfig(record)
	if err != nil {
		return knownhosts.Trust{}, err
	}
	link, err := targethost.Connect(ctx, config)
	if err != nil {
		// What a server says in refusing may quote the password that it was given.
		signIn, _ := config.SignIn.Load(ctx) // it is in memory
		return knownhosts.Trust{}, fault.From(err).Rewrite(mask.New(signIn.Secrets(record.Name)...).String)
	}
	defer link.Close()
	return link.Info().HostKey, nil
}

// checkApart refuses a space in which a stand-in would give a sign-in away.
func (g *Gateway) checkApart(hosts []hostRecord, secrets []secretRecord) error {
	var signIns []mask.Secret
	for _, host := range hosts {
		saved, err := g.unsealSignIn(host)
		if err != nil {
			return err
		}
		for _, secret := range saved.signIn().Secrets(host.Name) {
			signIns = append(signIns, secret, mask.NewSecret(secret.Name, strings.TrimSpace(secret.Reveal())))
		}
	}
	masker := mask.New(signIns...)
	for _, record := range secrets {
		standIn, err := g.standIn(record)
		if err != nil {
			return err
		}
		if len(masker.Find([]byte(standIn.Secret.Reveal()))) > 0 {
			return fault.SecretLeak.Errorf("the secret %s and a sign-in would share a value, "+
				"and a sign-in never has a stand-in", record.Name).
				Next("Give each a value of its own")
		}
	}
	return nil
}
