package receipt

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/hostlink-sdk/hostlink/internal/localfile"
	"github.com/hostlink-sdk/hostlink/targethost/linkevent"
)

const networkNote = "This run did not govern what commands did with the server's network."

// A Recorder writes one run's receipt. It is safe for concurrent use.
type Recorder struct {
	dir  string
	key  crypto.Signer
	lock *flock.Flock

	mu      sync.Mutex
	receipt Receipt
	journal journal
	logs    map[string]*logFile // by file name
	shells  map[string]int      // by host
	seq     int64
	closed  bool
}

// Create starts a receipt for hosts in runDir/receipts, and holds runDir until
// Close. An earlier run's receipts move to runDir/receipts-N. The receipt is
// signed with key, unless that is nil.
func Create(runDir string, hosts []Host, key crypto.Signer) (*Recorder, error) {
	if err := checkIDs(hosts); err != nil {
		return nil, ErrFailed.Errorf("%w", err).Next("Give each host an id of its own, of letters and digits")
	}
	if err := os.MkdirAll(runDir, 0o700); err != nil {
		return nil, failed(err)
	}
	r, err := claim(filepath.Join(runDir, folderName), key)
	if err != nil {
		return nil, err
	}
	r.receipt = Receipt{Version: Version, State: Open, Started: time.Now().UTC(), Hosts: append([]Host{}, hosts...)}
	for i, host := range hosts {
		r.receipt.Hosts[i].Notes = append([]string{networkNote}, host.Notes...)
	}
	// receipt.json comes first, as it holds the version of every other file.
	for _, step := range []func() error{func() error { return makeFolder(r.dir) }, r.save, r.createHostLogs} {
		if err := step(); err != nil {
			return nil, failed(errors.Join(err, r.release()))
		}
	}
	return r, nil
}

func (r *Recorder) createHostLogs() error {
	for _, host := range r.receipt.Hosts {
		if _, err := r.log(logName(host.ID)); err != nil {
			return err
		}
	}
	return nil
}

// claim returns an empty recorder for the receipts in dir, and holds the run's
// folder around them.
func claim(dir string, key crypto.Signer) (*Recorder, error) {
	key, err := checkSigner(key)
	if err != nil {
		return nil, err
	}
	held, err := lock(filepath.Join(dir, ".."))
	if err != nil {
		return nil, err
	}
	return &Recorder{
		dir: dir, key: key, lock: held,
		journal: journal{path: filepath.Join(dir, journalName), pending: map[int64]entry{}},
		logs:    map[string]*logFile{},
		shells:  map[string]int{},
	}, nil
}

// Format prints the recorder's folder, and so never its signing key.
func (r *Recorder) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "receipt in "+r.dir) }

// Reached records how a host was reached, through jumps if there were any.
func (r *Recorder) Reached(id string, server Hop, jumps []Hop) error {
	return r.amend(id, func(host *Host) { host.Hop, host.Jumps = server, jumps })
}

// Note adds a note on a host.
func (r *Recorder) Note(id, note string) error {
	return r.amend(id, func(host *Host) {
		if !slices.Contains(host.Notes, note) {
			host.Notes = append(host.Notes, note)
		}
	})
}

func (r *Recorder) amend(id string, change func(*Host)) error {
	return r.locked(id, func() error {
		host := r.receipt.host(id)
		if host == nil {
			return errors.New("no host is named")
		}
		change(host)
		return r.save()
	})
}

// Begin numbers a call and writes it to the journal. If it fails, the call has no
// number and must not be sent. The write outlives the process, but is not synced.
func (r *Recorder) Begin(call *Call) error {
	return r.locked(call.Host, func() error {
		r.number(call)
		err := r.journal.add(*call)
		if err != nil {
			r.seq, call.Seq = r.seq-1, 0
		}
		return err
	})
}

// End logs a call with its outcome. One that was refused before it was sent
// needs no Begin.
func (r *Recorder) End(call *Call) error {
	return r.locked(call.Host, func() error {
		if call.Seq == 0 {
			r.number(call)
		}
		return r.logCall(*call)
	})
}

// Event logs what just happened on a host.
func (r *Recorder) Event(id string, kind linkevent.Kind, detail string) error {
	return r.logEvent(Event{Host: id, Kind: kind, Detail: detail})
}

// JobEnded logs end as the event of that kind, at this time.
func (r *Recorder) JobEnded(end Event) error {
	end.Kind = JobEnded
	return r.logEvent(end)
}

func (r *Recorder) logEvent(event Event) error {
	return r.locked(event.Host, func() error {
		event.Time = time.Now().UTC()
		r.receipt.countEvent(event) // the count stands even if the line is lost
		return appendRecord(r, eventsName, event)
	})
}

// Close completes the receipt and lets go of the run's folder. Calls that have
// not ended are logged as [Unfinished]. After a failure, [Recover] can try again.
func (r *Recorder) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil
	}
	r.closed = true
	return failed(errors.Join(r.seal(Complete), r.release()))
}

// locked runs one change to an open receipt that concerns a host, or no host.
func (r *Recorder) locked(id string, change func() error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.closed:
		return ErrFailed.Errorf("the run has ended").Next("Start a new run")
	case id != "" && r.receipt.host(id) == nil:
		return ErrFailed.Errorf("the receipt has no host %q", id).Next("Name every host when the receipt is created")
	}
	return failed(change())
}

func (r *Recorder) number(call *Call) {
	r.seq++
	call.Seq = r.seq
	if call.Time.IsZero() {
		call.Time = time.Now().UTC()
	}
}

func (r *Recorder) logCall(call Call) error {
	if err := appendRecord(r, logName(call.Host), call); err != nil {
		return err
	}
	r.journal.done(call.Seq)
	r.receipt.countCall(call)
	return nil
}

func appendRecord[T Call | Event](r *Recorder, name string, record T) error {
	line, err := encode(record, "")
	if err != nil {
		return err
	}
	log, err := r.log(name)
	if err != nil {
		return err
	}
	return log.append(line)
}

// log returns the named log, which its first use creates.
func (r *Recorder) log(name string) (*logFile, error) {
	if log := r.logs[name]; log != nil {
		return log, nil
	}
	log, err := createLog(filepath.Join(r.dir, name))
	if err == nil {
		r.logs[name] = log
	}
	return log, err
}

// save writes receipt.json. The signature goes first, so that no receipt says
// that it is signed before it is.
func (r *Recorder) save() error {
	data, err := encode(r.receipt, "  ")
	if err == nil && r.receipt.SignedBy != "" {
		err = r.sign(data)
	}
	if err != nil {
		return err
	}
	return localfile.Replace(filepath.Join(r.dir, receiptName), data)
}

func (r *Recorder) sign(data []byte) error {
	signature, err := r.key.Sign(rand.Reader, data, crypto.Hash(0))
	if err != nil {
		return err
	}
	return localfile.Replace(filepath.Join(r.dir, signatureName), signature)
}

// seal writes the final receipt. The journal goes only once all else is on disk.
func (r *Recorder) seal(state State) error {
	for _, call := range r.journal.unfinished() {
		if err := r.logCall(call); err != nil {
			return err
		}
	}
	r.receipt.State, r.receipt.Ended = state, time.Now().UTC()
	r.receipt.Files = map[string]string{}
	for name, log := range r.logs {
		if err := log.close(); err != nil {
			return err
		}
		r.receipt.Files[name] = log.sum()
	}
	if r.key != nil {
		r.receipt.PublicKey = r.key.Public().(ed25519.PublicKey)
		r.receipt.SignedBy = fingerprint(r.receipt.PublicKey)
	}
	if err := errors.Join(r.journal.close(), r.save()); err != nil {
		return err
	}
	if err := os.Remove(r.journal.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (r *Recorder) release() error {
	err := r.journal.close()
	for _, log := range r.logs {
		err = errors.Join(err, log.close())
	}
	return errors.Join(err, r.lock.Unlock())
}
