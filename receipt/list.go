package receipt

import (
	"errors"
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

// List returns the runs whose folders are in dir, newest first, without those that made no
// call. A receipt that cannot be read hides no other: the error joins all such failures,
// and comes with the rest.
func List(dir string) ([]Run, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, unreadable(err)
	}
	var runs []Run
	var failures []error
	for _, entry := range entries {
		runDir := filepath.Join(dir, entry.Name())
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
