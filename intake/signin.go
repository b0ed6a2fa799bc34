package intake

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/localfile"
	"github.com/hostlink-sdk/hostlink/internal/ssh/sshkey"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
)

// Where a sign-in came from, as a receipt names it.
const (
	sourceKeyFile     = "key file"
	sourceEnvironment = "environment"
	sourcePrompt      = "prompt"
	sourceKeychain    = "keychain"
	sourceUserSetup   = "ssh set-up"
)

// maxFile bounds the small files that a person names: keys and settings.
const maxFile = 1 << 20

// A signInFunc is a sign-in that is read when the link first needs it.
type signInFunc func() (targethost.SignIn, error)

func (load signInFunc) Load(context.Context) (targethost.SignIn, error) { return load() }

// namedSignIn is what flags or settings say of a sign-in.
type namedSignIn struct {
	keyFile                            string
	password, passphrase, sudoPassword mask.Secret
}

// readVariables never quotes a name: it may be the secret itself, given by mistake.
func (d Desk) readVariables(id string, settings Settings) (namedSignIn, error) {
	var failure error
	read := func(topic Topic, remedy hostlink.Remedy, name string) mask.Secret {
		if name == "" {
			return mask.Secret{}
		}
		value := d.Secret(name)
		if value == "" {
			failure = fault.BadArguments.
				Errorf("the variable for the %s of %s is not set, or is empty",
					strings.ReplaceAll(string(topic), "_", " "), id).
				Next("Export the secret in a variable, and give that variable's name, with no $, and never the secret").
				Suggest(remedy, id)
		}
		return mask.NewSecret(string(topic), value)
	}
	named := namedSignIn{
		keyFile:      d.absolute(settings.IdentityFile),
		password:     read(TopicPassword, hostlink.SetPassword, settings.PasswordEnv),
		passphrase:   read(TopicPassphrase, hostlink.SetPassphrase, settings.PassphraseEnv),
		sudoPassword: read(TopicSudoPassword, hostlink.SetSudoPassword, settings.SudoPasswordEnv),
	}
	return named, failure
}

// named returns the sign-in that was named, and nothing else. For a locked key
// with no passphrase it returns both that sign-in and sign_in_missing.
func (h *hop) named(named namedSignIn) (targethost.SignIn, error) {
	signIn := targethost.SignIn{Password: named.password, SudoPassword: named.sudoPassword, Source: sourceEnvironment}
	if named.keyFile == "" {
		return signIn, nil
	}
	key, info, err := h.readKey(named.keyFile)
	key.Passphrase = named.passphrase
	signIn.Keys, signIn.Source = []targethost.Key{key}, sourceKeyFile
	if info.Locked && key.Passphrase.Reveal() == "" {
		err = h.locked(key.Path)
	}
	return signIn, err
}

func (h *hop) locked(path string) error {
	err := fault.SignInMissing.Errorf("the key %s is locked, and no passphrase was given", path)
	if h.isJump {
		return err.Next("Load it with ssh-add, or save its sign-in").
			Suggest(hostlink.SaveSignIn, h.link.Address.String())
	}
	return err.Next("Name the variable that holds it").Suggest(hostlink.SetPassphrase, h.host.id)
}

func (h *hop) missing() error {
	err := fault.SignInMissing.Errorf("there is no sign-in for %s", h.name())
	if h.isJump {
		return err.Next("Give it an IdentityFile in ~/.ssh/config, or save a sign-in for it").
			Suggest(hostlink.SaveSignIn, h.link.Address.String())
	}
	return err.Next("Give it a key file or a password").Suggest(hostlink.SetSignIn, h.host.id)
}

// readKey reads a private key and its certificate, and leaves unlocking it to
// the link. The path is quoted only once it has proved to be one.
func (h *hop) readKey(path string) (targethost.Key, sshkey.Info, error) {
	text, err := localfile.ReadText(path, maxFile)
	if err != nil {
		return targethost.Key{}, sshkey.Info{},
			fault.BadKey.Errorf("the key file for %s cannot be read: %w", h.name(), withoutPath(err)).
				Next("Give the path of a private key file, and never the key itself")
	}
	info, err := sshkey.Inspect(string(text))
	if err != nil {
		return targethost.Key{}, info, fault.From(err).About(path)
	}
	if info.Public == nil {
		info.Public = publicKey(path + ".pub")
	}
	key := targethost.Key{PEM: mask.NewSecret("key", string(text)), Path: path}
	for _, file := range append(slices.Clone(h.setup.CertificateFiles), path+"-cert.pub") {
		cert, ok := publicKey(file).(*ssh.Certificate)
		if ok && (info.Public == nil || sshkey.Same(cert.Key, info.Public)) {
			key.Certificate = ssh.MarshalAuthorizedKey(cert)
			break
		}
	}
	return key, info, nil
}

// publicKey returns the key or certificate in a .pub file, or nil if there is none.
func publicKey(path string) ssh.PublicKey {
	text, _ := localfile.ReadText(path, maxFile) // no file, no key
	return sshkey.Public(string(text))
}

// withoutPath returns why a file could not be read, without its name.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	if errors.Is(err, fault.TooLarge) {
		return errors.New("it is larger than 1 MiB")
	}
	return err
}

// absolute fixes a path's meaning now, as it may be read later or saved. No
// shell expands the ~ in ID=~/path, in a reply or in a settings block.
func (d Desk) absolute(path string) string {
	if path == "" {
		return ""
	}
	if rest, ok := strings.CutPrefix(filepath.ToSlash(path), "~/"); ok {
		path = filepath.Join(d.UserHome, rest)
	}
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
