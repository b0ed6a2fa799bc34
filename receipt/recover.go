package receipt

import (
	"crypto"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/hostlink-sdk/hostlink/internal/files/staging"
)

const cutOffNote = "The run was cut off. This receipt was completed later, from the logs as they were then."

// Recover completes the receipt of a run that was killed: its pending calls are
// logged as [Unfinished], and the receipt gets the state [CutOff], its hashes and,
// unless key is nil, a signature. The run's private uploads and partial downloads
// are removed. It leaves a complete receipt alone, and refuses a run that is
// still going.
//
// dir is a run's folder, or a folder of receipts, such as one that a later run
// has moved aside.
func Recover(dir string, key crypto.Signer) error {
	dir = locate(dir)
	if found, _, err := load(dir); err != nil || found.State != Open {
		return err
	}
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return failed(err)
	}
	r, err := claim(dir, key)
	if err != nil {
		return err
	}
	if r.receipt, r.journal, err = survey(r.dir); err == nil && r.receipt.State == Open {
		staging.Clear(filepath.Dir(r.dir))
		err = failed(r.resume())
	}
	return errors.Join(err, failed(r.release()))
}

func (r *Recorder) resume() error {
	entries, err := os.ReadDir(r.dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		if name == signatureName { // of a last receipt that was never written
			if err := os.Remove(filepath.Join(r.dir, name)); err != nil {
				return err
			}
		}
		isRecording := filepath.Ext(name) == recordingSuffix
		if !isRecording && filepath.Ext(name) != ".log" || !entry.Type().IsRegular() {
			continue
		}
		holdsRecords := name == eventsName || slices.ContainsFunc(r.receipt.logIDs(), func(id string) bool {
			return name == logName(id)
		})
		log, err := resumeLog(filepath.Join(r.dir, name), holdsRecords || isRecording)
		if err != nil {
			return err
		}
		r.logs[name] = log
	}
	if err := r.createHostLogs(); err != nil { // those that the run did not get to
		return err
	}
	for i := range r.receipt.Hosts {
		r.receipt.Hosts[i].Notes = append(r.receipt.Hosts[i].Notes, cutOffNote)
	}
	return r.seal(CutOff)
}
