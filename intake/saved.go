package intake

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink"
	"github.com/hostlink-sdk/hostlink/intake/internal/envelope"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/manifest"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
)

// scheduleMark stands between an account and a schedule in an entry's name.
const scheduleMark = "#"

// A Keychain keeps secrets by name. Get and Delete fail with [ErrNotFound] only
// when the keychain itself has said that it has no such entry.
type Keychain interface {
	Get(ctx context.Context, name string) (string, error)
	Set(ctx context.Context, name, secret string) error
	Delete(ctx context.Context, name string) error
}

// A SavedSignIn describes an entry of the keychain, and holds no secret.
//
// A keychain cannot be listed, so these are kept as an index under the desk's
// Home. A run for a server that is not in the index never wakes the keychain.
type SavedSignIn struct {
	Name     string    `json:"name"` // user@host:port
	KeyFiles []string  `json:"key_files,omitempty"`
	Password bool      `json:"password"`
	Sudo     bool      `json:"sudo"`
	Saved    time.Time `json:"saved"`
}

// SaveSignIns takes a sign-in for each host of the flags, from them or from the
// person, signs in with it, and only then puts it in the keychain, in place of
// any that was there.
func (d Desk) SaveSignIns(ctx context.Context, flags Flags) ([]SavedSignIn, error) {
	hops, err := d.keep(ctx, nil, flags, replace, "")
	if err != nil {
		return nil, err
	}
	var saved []SavedSignIn
	for _, last := range hops {
		entry, err := envelope.Load[SavedSignIn](last.desk.indexFile(last.entryName()))
		if err != nil {
			return nil, err
		}
		saved = append(saved, entry)
	}
	return saved, nil
}

// SignIns lists the saved sign-ins by name, without opening the keychain.
func (d Desk) SignIns() ([]SavedSignIn, error) {
	d, err := d.withDefaults()
	if err != nil {
		return nil, err
	}
	saved, err := envelope.LoadAll[SavedSignIn](filepath.Dir(d.indexFile("")))
	slices.SortFunc(saved, func(a, b SavedSignIn) int { return strings.Compare(a.Name, b.Name) })
	return saved, err
}

// RemoveSignIn takes a sign-in out of the keychain. It is named as it is
// listed, or as its server is named for a run.
func (d Desk) RemoveSignIn(ctx context.Context, name string) error {
	d, err := d.withDefaults()
	if err != nil {
		return err
	}
	if !exists(d.indexFile(name)) {
		last, err := d.route(ctx, request{id: defaultID, settings: Settings{Host: name}})
		if err != nil {
			return err
		}
		name = last.entryName()
	}
	inKeychain := d.Keychain.Delete(ctx, name)
	if inKeychain != nil && !errors.Is(inKeychain, fault.NotFound) {
		return inKeychain
	}
	if err := os.Remove(d.indexFile(name)); !errors.Is(err, fs.ErrNotExist) {
		return envelope.Failed(err)
	}
	if inKeychain != nil {
		return fault.NotFound.Errorf("no sign-in is saved for %s", name).
			Next("Check the name against those that are saved").Suggest(hostlink.ListSignIns, "")
	}
	return nil
}

// keep interviews for sign-ins that go into the keychain.
func (d Desk) keep(
	ctx context.Context, m *manifest.Manifest, flags Flags, how keeping, schedule string,
) ([]*hop, error) {
	d, hosts, err := d.begin(m, flags)
	if err != nil {
		return nil, err
	}
	if flags.Schedule != "" {
		return nil, fault.BadArguments.Errorf("a schedule is only for starting a run").
			Next("Name the server instead").Suggest(hostlink.SetServer, "")
	}
	for i := range hosts {
		hosts[i].keep, hosts[i].schedule, hosts[i].reuse = how, schedule, false
	}
	return d.interviewAll(ctx, hosts)
}

func (d Desk) indexFile(name string) string {
	return filepath.Join(d.Home, "sign-ins", fmt.Sprintf("%.16x.json", sha256.Sum256([]byte(name))))
}

func (h *hop) entryName() string { return cmp.Or(h.ownEntry, h.account()) }

// account tells apart servers that share an address behind different jump
// hosts in the way that ssh does: by their HostKeyAlias.
func (h *hop) account() string {
	if alias := h.link.HostKeyAlias; alias != "" {
		return h.link.Address.String() + "/" + alias
	}
	return h.link.Address.String()
}

func (h *hop) isSaved() bool { return exists(h.desk.indexFile(h.entryName())) }

// saved reads the hop's entry, and the key files that it names.
func (h *hop) saved(ctx context.Context) (targethost.SignIn, error) {
	name := h.entryName()
	data, err := h.desk.Keychain.Get(ctx, name)
	if errors.Is(err, fault.NotFound) {
		err = fault.SignInMissing.Errorf("the sign-in that was saved for %s is no longer in the keychain", name).
			Next("Remove it, or save it again").Suggest(hostlink.SaveSignIn, h.typed)
	}
	if err != nil {
		return targethost.SignIn{}, err
	}
	stored, err := envelope.Decode[envelope.SignIn]("the keychain's entry for "+name, []byte(data))
	if err != nil {
		return targethost.SignIn{}, err
	}
	signIn := stored.Unpack(sourceKeychain)
	if stored.OwnKeys() {
		own, err := h.ownKeys(ctx, mask.Secret{}, h.host.keep.hasAgent())
		if err != nil && h.trial == nil {
			err = h.tryWithout(ctx, own, err)
		}
		own.SudoPassword, own.Source = signIn.SudoPassword, sourceKeychain
		return own, err
	}
	for i, saved := range signIn.Keys {
		if signIn.Keys[i], _, err = h.readKey(saved.Path); err != nil {
			return targethost.SignIn{},
				fault.SignInMissing.Errorf("the saved sign-in for %s needs %s, which is gone or no longer a key", name,
					saved.Path).
					Next("Put the key back, or save the sign-in again").Suggest(hostlink.SaveSignIn, h.typed)
		}
		signIn.Keys[i].Passphrase = saved.Passphrase
	}
	return signIn, nil
}

// save must follow a sign-in that worked.
func (h *hop) save(ctx context.Context, signIn targethost.SignIn) error {
	if h.host.schedule != "" && !h.isJump && h.savedOtherwise(ctx, signIn) { // which other runs may need
		h.ownEntry = h.account() + scheduleMark + strings.ToLower(h.host.schedule)
	}
	listed := SavedSignIn{
		Name: h.entryName(), Password: signIn.Password.Reveal() != "", Sudo: signIn.SudoPassword.Reveal() != "",
		Saved: time.Now().UTC().Truncate(time.Second),
	}
	if err := h.checkReplaceable(ctx); err != nil {
		return err
	}
	stored := envelope.Pack(signIn)
	for i, key := range stored.Keys {
		if info, err := os.Stat(key.Path); err != nil || !info.Mode().IsRegular() {
			return fault.BadKey.Errorf("only a key's path is saved, and %s is no file that will still be there",
				key.Path).
				Next("Give the key as a file, and not through a pipe")
		}
		stored.Keys[i].PEM, stored.Keys[i].Certificate = nil, nil
		listed.KeyFiles = append(listed.KeyFiles, key.Path)
	}
	version := envelope.V1
	if stored.OwnKeys() {
		version = envelope.V2
	}
	data, err := envelope.Encode(version, stored)
	if err != nil {
		return err
	}
	if err := h.desk.Keychain.Set(ctx, listed.Name, string(data)); err != nil {
		return err
	}
	return envelope.Save(h.desk.indexFile(listed.Name), envelope.V1, listed)
}

// savedOtherwise reports whether the account has a usable entry that is not signIn.
func (h *hop) savedOtherwise(ctx context.Context, signIn targethost.SignIn) bool {
	saved, err := h.saved(ctx)
	sameKey := func(a, b targethost.Key) bool { return a.Path == b.Path }
	return err == nil && (!slices.EqualFunc(saved.Keys, signIn.Keys, sameKey) ||
		saved.Password.Reveal() != signIn.Password.Reveal() ||
		saved.SudoPassword.Reveal() != signIn.SudoPassword.Reveal())
}

// checkReplaceable refuses an entry of a later release, which may hold more than
// this one would put back.
func (h *hop) checkReplaceable(ctx context.Context) error {
	_, err := envelope.Load[SavedSignIn](h.desk.indexFile(h.entryName()))
	if err == nil {
		_, err = h.saved(ctx)
	}
	if errors.Is(err, fault.NewerFormat) {
		return err
	}
	return nil
}
