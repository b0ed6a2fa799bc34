package intake

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/manifest"
	"github.com/hostlink-sdk/hostlink/targethost"
)

// Prepare readies runs that another program starts, such as an MCP client, and
// that can ask nobody. It collects answers as [Desk.Collect] does, signs in with
// each, and puts their passwords and passphrases in the keychain.
//
// It returns the flags for those runs, which hold no relative path. They name
// variables only if there is no keychain. Unlike a schedule's, these runs may use
// the ssh-agent. With a Schedule it returns flags as they are.
func (d Desk) Prepare(ctx context.Context, m *manifest.Manifest, flags Flags) (Flags, error) {
	if flags.Schedule != "" {
		return flags, nil
	}
	hops, err := d.keep(ctx, m, flags, keepSecrets, "")
	prepared := Flags{Networks: flags.Networks, Options: flags.Options}
	for _, last := range hops {
		add := func(flag *[]string, value string) {
			if value != "" {
				*flag = append(*flag, last.host.id+"="+value)
			}
		}
		add(&prepared.Server, last.typed)
		add(&prepared.Key, last.unsaved.IdentityFile)
		add(&prepared.Password, last.unsaved.PasswordEnv)
		add(&prepared.Passphrase, last.unsaved.PassphraseEnv)
		add(&prepared.SudoPassword, last.unsaved.SudoPasswordEnv)
		add(&prepared.Fingerprint, last.host.settings.Fingerprint)
		add(&prepared.Workdir, last.link.Workdir)
		add(&prepared.Shell, string(last.link.Shell))
	}
	return prepared, err
}

// saveSecrets saves a sign-in that has worked, if flags could not name it again
// without a secret, and otherwise notes how they can.
func (h *hop) saveSecrets(ctx context.Context, named namedSignIn, signIn targethost.SignIn) error {
	own := signIn.Source == sourceUserSetup || signIn.AgentSocket != ""
	var key targethost.Key // the one that was named or typed, or one of the user's own that needs its passphrase
	for _, offered := range signIn.Keys {
		if !own || offered.Passphrase.Reveal() != "" {
			key = offered
		}
	}
	secrets := []string{signIn.Password.Reveal(), key.Passphrase.Reveal(), signIn.SudoPassword.Reveal()}
	switch {
	case signIn.Source == sourceKeychain && named.sudoPassword.Reveal() == "":
		return nil
	case cmp.Or(secrets...) == "" && key.Path != "" && !h.isJump:
		h.unsaved.IdentityFile = key.Path
		return nil
	case cmp.Or(secrets...) == "" && key.Path == "" && !h.isSaved(): // a run finds the user's own keys again
		return nil
	case key.Path == "":
		signIn.Keys = nil // an entry with no key and no password stands for them
	}
	err := h.save(ctx, signIn)
	inVariables := []string{named.password.Reveal(), named.passphrase.Reveal(), named.sudoPassword.Reveal()}
	if errors.Is(err, fault.KeychainUnavailable) && !h.isJump && slices.Equal(secrets, inVariables) {
		h.unsaved, err = h.host.settings, nil
		if h.unsaved.IdentityFile = ""; !own {
			h.unsaved.IdentityFile = key.Path
		}
	}
	return err
}
