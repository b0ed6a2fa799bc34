package receipt

import (
	"crypto/ed25519"
	"slices"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost/linkevent"
)

// Version is the newest format that this release reads, and the one that it
// writes. It covers every file beside receipt.json too. Version 2 adds [Content]
// and AskedHost to a call, and [Output] to an event.
const Version = 2

// The failures of this package.
const (
	// ErrFailed means that a receipt could not be written.
	ErrFailed = fault.ReceiptFailed
	// ErrNotFound means that a folder holds no receipt.
	ErrNotFound = fault.NotFound
	// ErrNewerFormat means that a later release wrote the receipt.
	ErrNewerFormat = fault.NewerFormat
	// ErrInvalid means that a receipt is damaged, was changed, or lacks the
	// signature that was asked for.
	ErrInvalid fault.Code = "receipt_invalid"
	// ErrIncomplete means that the run is still going, or was cut off.
	ErrIncomplete fault.Code = "receipt_incomplete"
)

// A State says how far a run got.
type State string

// The states of a run.
const (
	Open     State = "open"     // still going, or killed
	Complete State = "complete" // ended in order
	CutOff   State = "cut_off"  // killed, and completed later by Recover
)

// A Receipt is the content of receipt.json.
type Receipt struct {
	Version int       `json:"version"`
	State   State     `json:"state"`
	Started time.Time `json:"started"`
	// Ended is zero while the run is open. For one that was cut off, it is the
	// time of the recovery.
	Ended time.Time `json:"ended,omitzero"`
	Hosts []Host    `json:"hosts"`
	// Files gives the SHA-256 of each log, in hex. It is nil while the run is open.
	Files map[string]string `json:"files,omitempty"`
	// SignedBy is the fingerprint of the signing key, or empty. It is a hint
	// for finding that key, and proves nothing.
	SignedBy string `json:"signed_by,omitempty"`
	// PublicKey is that key. With it a signature is checked for damage even by a
	// reader who does not know the signer.
	PublicKey ed25519.PublicKey `json:"public_key,omitempty"`
}

// A Host is one target host of a run.
type Host struct {
	ID string `json:"id"`
	Hop
	// Jumps are the jump hosts on the way, the nearest first.
	Jumps []Hop `json:"jumps,omitempty"`
	// Workdir is where relative paths start, as it was given. Empty means the account's home.
	Workdir string `json:"workdir,omitempty"`
	// Calls counts the lines of the host's log.
	Calls int `json:"calls"`
	// Reconnects and ExtraConnections count the events of those kinds.
	Reconnects       int `json:"reconnects,omitempty"`
	ExtraConnections int `json:"extra_connections,omitempty"`
	// Forwards names the first 100 different forwards; [Events] has them all.
	Forwards []string `json:"forwards,omitempty"`
	// Notes are what a reader should know to judge the rest.
	Notes []string `json:"notes"`
}

// A Hop is one server that was signed in to. Address, HostKey and SignIn are
// empty if it was never reached.
type Hop struct {
	Account string  `json:"account"`
	Server  string  `json:"server"` // the name as it was typed
	Address string  `json:"address"`
	Port    uint16  `json:"port"`
	HostKey HostKey `json:"host_key"`
	SignIn  SignIn  `json:"sign_in"`
}

// A HostKey is the key that a server proved, and why it was trusted.
type HostKey struct {
	Type        string `json:"type"`
	Fingerprint string `json:"fingerprint"`
	AcceptedIn  string `json:"accepted_in"` // user_file, own_list, pin or person
}

// A SignIn says how the account was entered, and never with what value.
type SignIn struct {
	Method string `json:"method"`
	Source string `json:"source"`
}

// A Call is one line of a call log. A field that does not apply is zero.
type Call struct {
	// Seq numbers the run's calls in the order in which they began. A log is
	// in the order in which they ended.
	Seq int64 `json:"seq"`
	// Host is empty for a call that named none of the run's hosts.
	Host string `json:"host,omitempty"`
	// AskedHost is the name that such a call gave.
	AskedHost string `json:"asked_host,omitempty"`

	Time   time.Time `json:"time"`
	Tool   string    `json:"tool"`
	Intent string    `json:"intent,omitempty"`

	Command string `json:"command,omitempty"`
	Path    string `json:"path,omitempty"`
	// Detail is the rest of what was asked, such as where a file was moved to.
	Detail string `json:"detail,omitempty"`
	Sudo   bool   `json:"sudo"`

	// Network is the decision on reaching the host, where one was made.
	Network string `json:"network,omitempty"`
	// StandIns names the stand-in secrets that the call held.
	StandIns []string `json:"stand_ins,omitempty"`
	// Approval is nil if nobody had to be asked.
	Approval *Approval `json:"approval,omitempty"`

	// ExitStatus is nil if no command ended by itself in this call.
	ExitStatus *int `json:"exit_status"`
	// Stopped says why hostlink ended the command.
	Stopped string `json:"stopped,omitempty"`
	// OutputID names a background job, or output that was kept for later calls.
	OutputID string `json:"output_id,omitempty"`
	// BytesIn went to the server as input or content; BytesOut came from it.
	BytesIn      int64 `json:"bytes_in"`
	BytesOut     int64 `json:"bytes_out"`
	Milliseconds int64 `json:"ms"`
	// Staged starts the names of the hidden files that the call may make at its
	// destination. Some can stay there if it loses its link or is unfinished.
	Staged string `json:"staged,omitempty"`
	// Error is a failure's code, and Message its text.
	Error   string `json:"error,omitempty"`
	Message string `json:"message,omitempty"`

	Content
}

// Unfinished is the Error of a call whose outcome nobody recorded. It may have
// run.
const Unfinished = "unfinished"

// An Approval is the answer to a call that waited for a person.
type Approval struct {
	Class   string `json:"class"`
	Allowed bool   `json:"allowed"`
	By      string `json:"by,omitempty"` // empty if nobody answered
	Reason  string `json:"reason,omitempty"`
	// Standing is the id of the answer that allowed it, if that was one for many calls.
	// Reason then says what it covers, and until when.
	Standing string `json:"standing,omitempty"`
	// Digest identifies the upload that was asked about, if the call is one.
	Digest string `json:"digest,omitempty"`
}

// An Event is something that happened on a link outside any one call.
type Event struct {
	Time   time.Time      `json:"time"`
	Host   string         `json:"host"`
	Kind   linkevent.Kind `json:"kind"`
	Detail string         `json:"detail,omitempty"`
	// OutputID, ExitStatus and Output are those of a job that has ended. The status is nil unless
	// it ended by itself, and the output is there if the run keeps it.
	OutputID   string `json:"output_id,omitempty"`
	ExitStatus *int   `json:"exit_status,omitempty"`
	Output
}

// JobEnded is the one kind of event that is not a link's.
const JobEnded linkevent.Kind = "job_ended"

const maxForwards = 100

// host returns the host with this id, or nil.
func (r *Receipt) host(id string) *Host {
	if i := slices.IndexFunc(r.Hosts, func(h Host) bool { return h.ID == id }); i >= 0 {
		return &r.Hosts[i]
	}
	return nil
}

func (r *Receipt) countCall(call Call) {
	if host := r.host(call.Host); host != nil {
		host.Calls++
	}
}

func (r *Receipt) countEvent(event Event) {
	switch host := r.host(event.Host); {
	case host == nil:
	case event.Kind == linkevent.Reconnected:
		host.Reconnects++
	case event.Kind == linkevent.ExtraConnection:
		host.ExtraConnections++
	case event.Kind == linkevent.Forward && len(host.Forwards) < maxForwards &&
		!slices.Contains(host.Forwards, event.Detail):
		host.Forwards = append(host.Forwards, event.Detail)
	}
}
