package grant

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// remembered is how long a used grant stays noted: far past its expiry, so that
// a clock that is set back a little does not revive it.
const remembered = time.Hour

// use notes the grant as used, on the disk, or refuses it. The note is an empty
// file, which the file system lets only one process create. Its name,
// SIGNER-POLICY-ID, also tells later grants the newest revision seen.
func (g Gate) use(grant Grant, signer string) error {
	sum := sha256.Sum256([]byte(signer))
	family := fmt.Sprintf("%x-", sum[:8])
	revision := fmt.Sprintf("%s%020d-", family, grant.Policy)
	name := revision + grant.ID

	dir, err := os.Open(g.UsedDir)
	if err != nil {
		return errCannotNote(err)
	}
	defer dir.Close()
	notes, err := dir.ReadDir(0)
	if err != nil {
		return errCannotNote(err)
	}
	for _, note := range notes {
		if len(note.Name()) <= len(revision) || !strings.HasPrefix(note.Name(), family) {
			continue
		}
		if info, err := note.Info(); err == nil && time.Since(info.ModTime()) > remembered && note.Name() != name {
			_ = os.Remove(filepath.Join(g.UsedDir, note.Name())) // a note that stays does no harm
		} else if note.Name()[:len(revision)] > revision {
			return errOldPolicy()
		}
	}

	file, err := os.OpenFile(filepath.Join(g.UsedDir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return ErrUsed.Errorf("the grant has been used").Next("Ask for a new grant")
	}
	if err == nil {
		err = errors.Join(file.Sync(), file.Close(), dir.Sync())
	}
	if err != nil {
		return errCannotNote(err)
	}
	return nil
}

func errCannotNote(err error) error {
	return ErrControl.Errorf("the grant cannot be noted as used: %w", err).
		Next("Have root check the folder and its disk")
}
