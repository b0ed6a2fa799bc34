package receipt

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const (
	folderName    = "receipts"
	receiptName   = "receipt.json"
	signatureName = "receipt.sig"
	journalName   = "journal"
	eventsName    = "events.log"
	lockName      = ".lock"
)

// logName returns the name of a host's call log, or of the log for calls that
// have no host.
func logName(host string) string {
	if host == "" {
		return "run.log"
	}
	return "host-" + host + ".log"
}

// plainName reports whether name can only mean a file directly in its folder.
func plainName(name string) bool {
	return filepath.IsLocal(name) && !strings.ContainsAny(name, "/\\\x00")
}

// checkIDs refuses ids that would leave the folder or share a file, on a file
// system that ignores case too.
func checkIDs(hosts []Host) error {
	for i, host := range hosts {
		if host.ID == "" || !plainName(logName(host.ID)) {
			return fmt.Errorf("the host id %q cannot be part of a file name", host.ID)
		}
		for _, other := range hosts[:i] {
			if strings.EqualFold(host.ID, other.ID) {
				return fmt.Errorf("the hosts %q and %q would share a log", other.ID, host.ID)
			}
		}
	}
	return nil
}

// locate accepts a run's folder or a folder of receipts, and returns the latter.
// A receipt in dir itself comes first, so that none inside it can answer for it.
func locate(dir string) string {
	if _, err := os.Stat(filepath.Join(dir, receiptName)); err == nil {
		return dir
	}
	inner := filepath.Join(dir, folderName)
	if _, err := os.Stat(inner); err == nil {
		return inner
	}
	return dir
}

// lock claims a run's folder until Unlock, or until the process ends.
func lock(runDir string) (*flock.Flock, error) {
	held := flock.New(filepath.Join(runDir, lockName))
	switch ok, err := held.TryLock(); {
	case err != nil:
		return nil, failed(err)
	case !ok:
		return nil, ErrFailed.Errorf("a run is still using %s", runDir).
			Next("Wait for it to end, or use another folder")
	}
	return held, nil
}

// makeFolder leaves dir empty and private. What an earlier run left there moves
// to the first free name of dir-1, dir-2 and so on.
func makeFolder(dir string) error {
	switch entries, err := os.ReadDir(dir); {
	case errors.Is(err, fs.ErrNotExist):
		return os.Mkdir(dir, 0o700)
	case err != nil:
		return err
	case len(entries) == 0:
		return os.Chmod(dir, 0o700)
	}
	for n := 1; ; n++ {
		aside := fmt.Sprintf("%s-%d", dir, n)
		if _, err := os.Lstat(aside); err == nil {
			continue
		}
		if err := os.Rename(dir, aside); err != nil {
			return err
		}
		return os.Mkdir(dir, 0o700)
	}
}

// failed gives a failure to write its code. It returns nil for nil.
func failed(err error) error {
	if err == nil {
		return nil
	}
	return ErrFailed.Errorf("the receipt cannot be written: %w", err).
		Next("Check that the run's folder is writable and has space")
}
