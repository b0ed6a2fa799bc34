package console

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/receipt"
)

const callsOnPage = 100

// A timeline is one page of a run's calls and events, newest first.
type timeline struct {
	runView
	Access  Access
	Filter  receipt.Filter
	Only    string // a key of kindsOfCall
	Entries []entry
	Older   int64 // the next page's Before, or zero
	Waiting int   // its calls that wait for a person, which no log has yet
	Problem string
}

// An entry is a call or an event.
type entry struct {
	Call  *callView
	Event *receipt.Event
}

// kindsOfCall are what a timeline can be narrowed to.
var kindsOfCall = map[string]func(callView) bool{
	"failed":  func(c callView) bool { return c.Status().Tone == "bad" || c.Status().Tone == "warn" },
	"changes": func(c callView) bool { return len(c.Changes) > 0 || c.MoreChanges },
	"asked":   func(c callView) bool { return c.Approval != nil },
}

func showRun(v *visit) error {
	run, err := v.readRun()
	if err != nil {
		return err
	}
	run.findShells()
	before, _ := strconv.ParseInt(v.form("before"), 10, 64) // what is no number is the start
	page := timeline{
		runView: run, Access: v.Access, Only: v.form("only"),
		Filter: receipt.Filter{Host: v.form("host"), Text: v.form("q"), Before: before},
	}
	if v.Approvals != nil {
		for _, call := range v.Approvals.Inbox(v.r.Context()).Calls {
			if call.RunID == run.ID {
				page.Waiting++
			}
		}
	}
	if err = page.readCalls(); err == nil && !page.Narrowed() {
		err = page.addEvents()
	}
	if err != nil { // what came before the damage is still worth seeing
		page.Problem = explain(err)
	}
	return v.show("run", run.Title(), page)
}

func (t timeline) Narrowed() bool { return t.Filter.Host != "" || t.Filter.Text != "" || t.Only != "" }

func (t *timeline) readCalls() error {
	wanted, ends := kindsOfCall[t.Only], jobEnds{}
	for call, err := range t.Newest(t.Filter) {
		view := callView{Call: call, Run: t.Run}
		if err == nil {
			view.End, err = ends.of(view)
		}
		switch {
		case err != nil:
			return err
		case wanted != nil && !wanted(view):
		case len(t.Entries) == callsOnPage:
			t.Older = t.Entries[callsOnPage-1].Call.Seq
			return nil
		default:
			t.Entries = append(t.Entries, entry{Call: &view})
		}
	}
	return nil
}

// addEvents puts in the last events that followed each of the page's calls.
func (t *timeline) addEvents() error {
	var from, until time.Time
	if t.Older != 0 {
		from = t.Entries[callsOnPage-1].Call.Time
	}
	if next, err := t.call(t.Filter.Before); err == nil {
		until = next.Time
	}
	var events []entry
	for event, err := range receipt.Events(t.Dir) {
		if err != nil {
			return err
		}
		if !event.Time.Before(from) && (until.IsZero() || event.Time.Before(until)) {
			events = append(events[max(0, len(events)-callsOnPage+1):], entry{Event: &event})
		}
	}
	t.Entries = append(t.Entries, events...)
	slices.SortStableFunc(t.Entries, func(a, b entry) int { return b.time().Compare(a.time()) })
	return nil
}

func (e entry) time() time.Time {
	if e.Call != nil {
		return e.Call.Time
	}
	return e.Event.Time
}

// Happened words an event's kind.
func (e entry) Happened() string {
	return capital(strings.ReplaceAll(string(e.Event.Kind), "_", " "))
}

func (r runView) call(seq int64) (callView, error) {
	missing := fault.NotFound.Errorf("the run has no such call").Next("Choose one from its timeline")
	if seq < 1 {
		return callView{}, missing
	}
	for call, err := range r.Newest(receipt.Filter{Before: seq + 1}) {
		if err != nil || call.Seq == seq {
			return callView{Call: call, Run: r.Run}, err
		}
		break
	}
	return callView{}, missing
}

func showCall(v *visit) error {
	run, err := v.readRun()
	if err != nil {
		return err
	}
	seq, _ := strconv.ParseInt(v.r.PathValue("call"), 10, 64) // no call has the number zero
	call, err := run.call(seq)
	if err == nil && call.isJob() {
		call.End, err = endWithOutput(call)
	}
	if err != nil {
		return err
	}
	return v.show("call", "Call "+strconv.FormatInt(seq, 10), call)
}

type callView struct {
	receipt.Call
	Run Run
	// End is how the job that it left behind ended. It is nil unless that is known.
	End *receipt.Event
}

// Gist is the start of what the call was about.
func (c callView) Gist() string {
	if c.Command == "" && c.Path != "" && c.Detail != "" {
		return gist(c.Path + " · " + c.Detail)
	}
	return gist(cmp.Or(c.Command, c.Path, c.Detail))
}

func gist(text string) string {
	const longest = 200
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", " ⏎ ")
}

func (c callView) Verb() string {
	return strings.ReplaceAll(strings.TrimPrefix(c.Tool, "host_"), "_", " ")
}

func (c callView) Took() time.Duration { return time.Duration(c.Milliseconds) * time.Millisecond }

func (c callView) Running() bool { return c.Error == receipt.Unfinished && c.Run.Live }

func (c callView) Status() badge {
	switch {
	case c.Running():
		return badge{"running", "info live"}
	case c.Error == string(fault.ApprovalDenied):
		return badge{"denied", "warn"}
	case c.Error == string(fault.ApprovalPending):
		return badge{"kept waiting", "neutral"}
	case c.Error == string(fault.NotFound) && strings.HasPrefix(c.Detail, "for the approver"): // of a new file
		return badge{"no file yet", "neutral"}
	case c.Error != "":
		return badge{strings.ReplaceAll(c.Error, "_", " "), "bad"}
	case c.Stopped != "":
		return badge{"stopped", "warn"}
	case c.ExitStatus != nil && *c.ExitStatus != 0:
		return badge{"exit " + strconv.Itoa(*c.ExitStatus), "bad"}
	case c.isJob():
		return jobStatus(c.End)
	}
	return badge{"ok", "good"}
}
