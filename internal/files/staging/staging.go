// Package staging names the hidden files in which content waits on its way, and
// clears those that a killed run has left in its folder.
package staging

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

const (
	start        = ".hostlink-"
	prefixLength = len(start) + 8
	nameLength   = len(start) + 26
	alphabet     = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567" // that of [rand.Text]
)

// A bare name stands for content that may be partial, and that nothing depends
// on. These endings mark the rest.
const (
	Whole    = ".whole"    // all of the content that is being copied into a file
	Original = ".original" // a file that is being refilled, while a copy has its name
	Upload   = ".upload"   // in a run's folder: the private copy of an upload
	download = ".download" // in a run's folder: scratch may hold names with this prefix
)

// NewPrefix returns a start for all the names of one call, which a log can
// record before any of them exists.
func NewPrefix() string { return (start + rand.Text())[:prefixLength] }

// Name returns a new name, which no one can foresee. It starts with prefix, if that
// is one from [NewPrefix].
func Name(prefix string) string {
	if rest, ours := strings.CutPrefix(prefix, start); !ours || len(prefix) != prefixLength ||
		strings.Trim(rest, alphabet) != "" {
		prefix = start
	}
	return (prefix + rand.Text())[:nameLength]
}

// Lock ends the names that [LockOf] gives.
const Lock = ".lock"

// LockOf returns the name that all runs give to the lock of the file called base.
func LockOf(base string) string {
	return fmt.Sprintf("%s%.8x%s", start, sha256.Sum256([]byte(base)), Lock)
}

// Is reports whether a path ends with a name of the kind that [Name] gives.
func Is(name string) bool { return strings.HasPrefix(path.Base(name), start) }

// NoteDownload tells [Clear] of a download into scratch, until done.
func NoteDownload(runDir, scratch, prefix string) (done func()) {
	note := filepath.Join(runDir, prefix+download)
	_ = os.WriteFile(note, []byte(scratch), 0o600) // without it, the log still has the prefix
	return func() { _ = os.Remove(note) }
}

// Clear removes the private uploads and partial downloads from a run's folder,
// which no run may be using. What it cannot remove costs only space.
func Clear(runDir string) {
	entries, _ := os.ReadDir(runDir)
	for _, entry := range entries {
		name := entry.Name()
		switch prefix, noted := strings.CutSuffix(name, download); {
		case !Is(name):
		case noted && len(prefix) == prefixLength:
			scratch, _ := os.ReadFile(filepath.Join(runDir, name)) // empty for the run's own
			clearBelow(cmp.Or(string(scratch), filepath.Join(runDir, "scratch")), prefix)
			fallthrough
		case strings.HasSuffix(name, Upload):
			_ = os.RemoveAll(filepath.Join(runDir, name))
		}
	}
}

func clearBelow(dir, prefix string) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, _ error) error {
		// On this computer the copy that has an original's name has its rights too.
		base := strings.TrimSuffix(path.Base(name), Original)
		if len(base) == nameLength && strings.HasPrefix(base, prefix) {
			_ = root.Remove(name)
		}
		return nil
	})
}
