package receipt

import (
	"encoding/json"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"github.com/hostlink-sdk/hostlink/internal/fault"
)

// Read returns the receipt in dir, which is a run's folder or a folder of
// receipts. It checks no hash: see [Verify]. For a run that is still [Open], it
// takes the counts from the logs.
func Read(dir string) (Receipt, error) {
	receipt, _, err := survey(locate(dir))
	return receipt, err
}

// Calls streams the log of one host, in memory that does not grow with the log.
// The empty id gives the calls that named none of the run's hosts.
func Calls(dir, id string) iter.Seq2[Call, error] {
	if !plainName(logName(id)) {
		return func(yield func(Call, error) bool) {
			yield(Call{}, ErrNotFound.Errorf("no host can have the id %q", id).Next("Use an id from the receipt"))
		}
	}
	return versioned[Call](locate(dir), logName(id))
}

// Events streams the events of all hosts, oldest first.
func Events(dir string) iter.Seq2[Event, error] {
	return versioned[Event](locate(dir), eventsName)
}

// versioned streams a log once receipt.json, whose version is that of the whole
// folder, has shown that this release can read it.
func versioned[T Call | Event](dir, name string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if _, _, err := load(dir); err != nil {
			yield(*new(T), err)
			return
		}
		records[T](filepath.Join(dir, name))(yield)
	}
}

// Pending returns the calls that an open run has begun and not logged, oldest
// first. Once its receipt is complete they are in the logs, as [Unfinished].
func Pending(dir string) ([]Call, error) {
	_, pending, err := survey(locate(dir))
	return pending.unfinished(), err
}

// load returns receipt.json, parsed and as it is.
func load(dir string) (Receipt, []byte, error) {
	data, err := os.ReadFile(filepath.Join(dir, receiptName))
	if errors.Is(err, fs.ErrNotExist) {
		return Receipt{}, nil, ErrNotFound.Errorf("there is no receipt in %s", dir).Next("Give the folder of a run")
	} else if err != nil {
		return Receipt{}, nil, unreadable(err)
	}
	var receipt Receipt
	err = json.Unmarshal(data, &receipt) // fills in the version even if other fields have changed type
	if err := fault.CheckVersion("the receipt in "+dir, receipt.Version, Version); err != nil {
		return Receipt{}, nil, err
	}
	switch {
	case err == nil && receipt.Version < 1:
		err = errors.New("it has no version")
	case err == nil:
		err = checkIDs(receipt.Hosts)
	}
	if err != nil {
		return Receipt{}, nil, unreadable(err)
	}
	return receipt, data, nil
}

// survey loads a receipt and, if the run is open, brings it up to date.
func survey(dir string) (Receipt, journal, error) {
	receipt, _, err := load(dir)
	begun := journal{path: filepath.Join(dir, journalName), pending: map[int64]entry{}}
	if err != nil || receipt.State != Open {
		return receipt, begun, err
	}
	// The journal is read first, so that a call that ends meanwhile is not missed.
	for call, err := range records[Call](begun.path) {
		if err != nil {
			return Receipt{}, journal{}, err
		}
		if call.Host == "" || receipt.host(call.Host) != nil {
			begun.pending[call.Seq] = entry{call: call}
		}
	}
	for i := range receipt.Hosts {
		host := &receipt.Hosts[i]
		host.Calls, host.Reconnects, host.ExtraConnections = 0, 0, 0
	}
	for _, id := range receipt.logIDs() {
		log, err := os.Open(filepath.Join(dir, logName(id)))
		if err == nil {
			err = errors.Join(scanCalls(log, func(seq, _ int64, _ []byte) {
				begun.done(seq)
				receipt.countCall(Call{Host: id})
			}), log.Close())
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Receipt{}, journal{}, unreadable(err)
		}
	}
	for event, err := range Events(dir) {
		if err != nil {
			return Receipt{}, journal{}, err
		}
		receipt.countEvent(event)
	}
	return receipt, begun, nil
}

// logIDs returns the id of each call log that the run may have.
func (r *Receipt) logIDs() []string {
	ids := []string{""}
	for _, host := range r.Hosts {
		ids = append(ids, host.ID)
	}
	return ids
}

func unreadable(err error) error {
	return ErrInvalid.Errorf("the receipt cannot be read: %w", err).
		Next("Check the folder's permissions, or use an undamaged copy")
}
