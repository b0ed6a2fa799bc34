package live

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
)

// The codes of this package's errors, for [errors.Is].
const (
	// ErrNotFound means that no live run has the id.
	ErrNotFound = fault.NotFound
	// ErrBadArguments is an answer that does not fit its request.
	ErrBadArguments = fault.BadArguments
	// ErrFailed means that no socket could be made.
	ErrFailed = fault.Failed
)

// A Registry is one user's live runs on this computer. It holds nothing open, and is
// safe for concurrent use.
type Registry struct{ dir string }

// In returns the registry under hostlink's home folder.
func In(home string) Registry {
	if absolute, err := filepath.Abs(home); err == nil {
		home = absolute
	}
	return Registry{filepath.Join(home, "live")}
}

// A Run is what a live run says of itself at one moment.
type Run struct {
	// ID is for [Registry.Stop]. It lasts as long as the run's process.
	ID      string    `json:"id"`
	Started time.Time `json:"started"`
	Info
	// These are the lists of its [approval.Queue].
	Waiting   []approval.Pending  `json:"waiting,omitempty"`
	Standing  []approval.Standing `json:"standing,omitempty"`
	Questions []approval.Question `json:"questions,omitempty"`
}

// Name returns what a person knows the run by: the name of its folder, or else its id.
func (r Run) Name() string {
	if r.Dir == "" {
		return r.ID
	}
	return filepath.Base(r.Dir)
}

// Info is what a runner tells of its run.
type Info struct {
	// Command is what serves the run, such as "mcp".
	Command string `json:"command"`
	// Dir is the run's folder, which holds receipts/. It is absolute, or empty if the
	// run has not started or keeps its receipt elsewhere.
	Dir string `json:"dir,omitempty"`
	// Servers has user@host:port for the id of each host.
	Servers map[string]string `json:"servers,omitempty"`
}

// An order is a message to a run.
type order struct {
	Verb   verb
	ID     string          `json:",omitempty"`
	Answer approval.Answer `json:",omitzero"`
	Reply  string          `json:",omitempty"`
}

type verb string

const (
	describe verb = "describe"
	answer   verb = "answer"
	withdraw verb = "withdraw"
	reply    verb = "reply"
	stop     verb = "stop"
)

// An outcome is a run's answer to an order. Code is empty if it was carried out.
type outcome struct {
	Run     Run        `json:",omitzero"`
	Code    fault.Code `json:",omitempty"`
	Message string     `json:",omitempty"`
}

// Runs returns the live runs, oldest first. One that does not answer within three
// seconds, such as a suspended one, is left out.
func (r Registry) Runs(ctx context.Context) []Run {
	var runs []Run
	for id, told := range exchangeAll[outcome](ctx, r, runSocket, order{Verb: describe}) {
		told.Run.ID = id
		runs = append(runs, told.Run)
	}
	slices.SortFunc(runs, func(a, b Run) int { return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.ID, b.ID)) })
	return runs
}

// Answer is [approval.Queue.Answer] for whichever run has the request.
func (r Registry) Answer(ctx context.Context, id string, given approval.Answer) error {
	return r.order(ctx, order{Verb: answer, ID: id, Answer: given},
		"no request %.40q is waiting; it may have been answered or have run out of time")
}

// Withdraw is [approval.Queue.Withdraw] for whichever run has the answer.
func (r Registry) Withdraw(ctx context.Context, id string) error {
	return r.order(ctx, order{Verb: withdraw, ID: id}, "no answer %.40q stands; it may have run out")
}

// Reply is [approval.Queue.Reply] for the run that has the question. No other run sees the text.
func (r Registry) Reply(ctx context.Context, id, text string) error {
	for _, run := range r.Runs(ctx) {
		if slices.ContainsFunc(run.Questions, func(q approval.Question) bool { return q.ID == id }) {
			told, err := exchange[outcome](ctx, r, runSocket, run.ID, order{Verb: reply, ID: id, Reply: text})
			if err == nil && told.Code == "" {
				return nil
			}
		}
	}
	return notFound("no question %.40q is waiting; it may have run out of time", id)
}

// Stop has a run end and complete its receipt. It does not wait for that.
func (r Registry) Stop(ctx context.Context, runID string) error {
	if slices.Contains(r.ids(runSocket), runID) {
		if told, err := exchange[outcome](ctx, r, runSocket, runID, order{Verb: stop}); err == nil && told.Code == "" {
			return nil
		}
	}
	return notFound("no run %.40q is at work", runID)
}

// order gives o to all runs, of which at most one knows its id.
func (r Registry) order(ctx context.Context, o order, missing string) error {
	for told := range maps.Values(exchangeAll[outcome](ctx, r, runSocket, o)) {
		switch told.Code {
		case "":
			return nil
		case ErrBadArguments:
			return ErrBadArguments.Errorf("%s", told.Message)
		}
	}
	return notFound(missing, o.ID)
}

func notFound(format, id string) error {
	return ErrNotFound.Errorf(format, id).Next("Look at the list again")
}
