package store

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"strings"

	"filippo.io/age"

	"github.com/hostlink-sdk/hostlink/internal/localfile"
)

// Seal encrypts plain with the store's key. Only the same scope, the name of
// the record that holds it, say, unseals it again, so a sealed value cannot be
// moved to another owner.
func (db *DB) Seal(scope string, plain []byte) ([]byte, error) {
	var sealed bytes.Buffer
	w, err := age.Encrypt(&sealed, db.key.Recipient())
	if err != nil {
		return nil, failed(err)
	}
	label := sha256.Sum256([]byte(scope))
	_, err = w.Write(append(label[:], plain...))
	if err = errors.Join(err, w.Close()); err != nil {
		return nil, failed(err)
	}
	return sealed.Bytes(), nil
}

// Unseal returns what [DB.Seal] was given for this scope.
func (db *DB) Unseal(scope string, sealed []byte) ([]byte, error) {
	r, err := age.Decrypt(bytes.NewReader(sealed), db.key)
	if err != nil {
		return nil, failed(err)
	}
	labelled, err := io.ReadAll(r)
	if err != nil {
		return nil, failed(err)
	}
	label := sha256.Sum256([]byte(scope))
	plain, ok := bytes.CutPrefix(labelled, label[:])
	if !ok {
		return nil, ErrFailed.Errorf("a sealed value belongs to another record").Next("Restore the store from a backup")
	}
	return plain, nil
}

// loadKey reads the key whose public half is recipient. Only a new store, which
// has no recipient, may get a new key: any other would lose what it has sealed.
func loadKey(path, recipient string) (*age.X25519Identity, error) {
	const restore = "Restore the key that was made with this store"
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) && recipient == "" {
		key, err := age.GenerateX25519Identity()
		if err != nil {
			return nil, failed(err)
		}
		return key, failed(localfile.Replace(path, []byte(key.String()+"\n")))
	}
	if err == nil && runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
		return nil, ErrFailed.Errorf("other users have access to the store's key %s", path).Next("Set its mode to 600")
	}
	text, err := localfile.ReadText(path, 4096)
	if err != nil {
		return nil, ErrFailed.Errorf("cannot read the store's key: %w", err).Next(restore)
	}
	key, err := age.ParseX25519Identity(strings.TrimSpace(string(text)))
	if err != nil || recipient != "" && key.Recipient().String() != recipient {
		return nil, ErrFailed.Errorf("%s is not this store's key", path).Next(restore)
	}
	return key, nil
}
