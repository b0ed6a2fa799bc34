package receipt

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// A Run is a receipt, and where it is.
type Run struct {
	Dir string `json:"dir"`
	Receipt
}

// pointerSuffix ends the name of a file that holds the path of a run's folder.
const pointerSuffix = ".elsewhere"

// Enlist has [List] find, among the runs in dir, those in runDir, for as long as they are there.
func Enlist(dir, runDir string) error {
	runDir, err := filepath.Abs(runDir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err == nil {
		name := fmt.Sprintf("%.8x%s", sha256.Sum256([]byte(runDir)), pointerSuffix)
		err = os.WriteFile(filepath.Join(dir, name), []byte(runDir), 0o600)
	}
	return failed(err)
}

// runFolders returns the entries of dir, and in a pointer's place the folder that it names.
func runFolders(dir string) (folders []string, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		folder := filepath.Join(dir, entry.Name())
		if strings.HasSuffix(folder, pointerSuffix) {
			target, _ := os.ReadFile(folder) // what leads nowhere is no run
			folder = string(target)
		}
		folders = append(folders, folder)
	}
	slices.Sort(folders)
	return slices.Compact(folders), err
}

// List returns the runs whose folders are in dir or enlisted there, newest first, without those that
// made no call. A receipt that cannot be read hides no other: the error joins all such failures,
// and comes with the rest.
func List(dir string) ([]Run, error) {
	folders, err := runFolders(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, unreadable(err)
	}
	var runs []Run
	var failures []error
	for _, runDir := range folders {
		inside, _ := os.ReadDir(runDir) // what is no folder is no run
		for _, folder := range inside {
			run := Run{Dir: runDir}
			if strings.HasPrefix(folder.Name(), folderName+"-") { // a later run has moved it aside
				run.Dir = filepath.Join(runDir, folder.Name())
			} else if folder.Name() != folderName {
				continue
			}
			var begun journal
			run.Receipt, begun, err = survey(locate(run.Dir))
			if err != nil && !errors.Is(err, ErrNotFound) {
				failures = append(failures, fault.From(err).About(run.Dir))
			} else if err == nil && (run.Calls() > 0 || len(begun.pending) > 0) {
				runs = append(runs, run)
			}
		}
	}
	slices.SortStableFunc(runs, func(a, b Run) int { return b.Started.Compare(a.Started) })
	return runs, errors.Join(failures...)
}

// Calls counts the logged calls to the run's hosts.
func (r Run) Calls() (calls int) {
	for _, host := range r.Hosts {
		calls += host.Calls
	}
	return calls
}
