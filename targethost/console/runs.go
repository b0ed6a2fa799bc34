package console

import (
	"context"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/receipt"
)

const runsOnPage = 25

// Runs is where the console finds runs. It reads their receipts by itself.
type Runs interface {
	// List returns the runs, newest first. An error may come with those that could be read.
	List(ctx context.Context) ([]Run, error)
	// Stop ends a live run on the word of by.
	Stop(ctx context.Context, id, by string) error
}

// A Run is an entry of [Runs].
type Run struct {
	// ID tells it from the others, in links and for Stop.
	ID string
	// Label is for the person. It may be empty.
	Label string
	// Dir is the run's folder, or its folder of receipts. It is empty for a live run whose
	// receipt is elsewhere, as a handoff's is. Such a run is only listed, and can be stopped.
	Dir string
	// Live says that it is still going.
	Live bool
}

func runsArea() area {
	return area{Title: "Runs", Path: "runs", open: hasRuns, routes: map[string]route{
		"GET /runs":                    listRuns,
		"GET /runs/{run}":              showRun,
		"GET /runs/{run}/calls/{call}": showCall,
		"GET /runs/{run}/verdict":      showVerdict,
		"POST /runs/{run}/stop":        stopRun,
	}}
}

func hasRuns(a Access) bool { return a.Runs != nil }

// A runView is a run with its receipt.
type runView struct {
	Run
	receipt.Timeline
	// Found is the text of a search that led to its calls, and Latest the newest call that has it.
	Found  string
	Latest *callView
	// Shells is set only by the pages that list them.
	Shells []shell
}

func readRun(run Run) (runView, error) {
	timeline, err := receipt.ReadTimeline(run.Dir)
	return runView{Run: run, Timeline: timeline}, err
}

// Path returns that of the run's page.
func (r Run) Path() string { return "runs/" + url.PathEscape(r.ID) }

// Name is what the command line calls the run: the name of its folder.
func (r runView) Name() string { return filepath.Base(r.Dir) }

// Title is the run's label, or else its servers.
func (r runView) Title() string {
	switch {
	case r.Label != "":
		return r.Label
	case len(r.Hosts) == 0 || r.Hosts[0].Server == "":
		return r.ID
	case len(r.Hosts) > 1:
		return r.Hosts[0].Server + " and " + number(len(r.Hosts)-1) + " more"
	}
	return r.Hosts[0].Server
}

// Open says that the receipt may still grow.
func (r runView) Open() bool { return r.State == receipt.Open }

func (r runView) Calls() int { return receipt.Run{Receipt: r.Receipt}.Calls() }

func (r runView) Took() time.Duration { return r.Ended.Sub(r.Started) }

// A badge is a word or two, and the class that colours them.
type badge struct{ Text, Tone string }

func (r runView) Status() badge {
	switch {
	case r.State == receipt.Complete:
		return badge{"Ended", "neutral"}
	case r.Open() && r.Live:
		return badge{"Live", "good live"}
	}
	return badge{"Cut off", "warn"}
}

// matches reports whether one of the run's hosts or calls has text, and sets Found and Latest.
func (r *runView) matches(text string) bool {
	names := []string{r.ID, r.Label, r.Name()}
	for _, host := range r.Hosts {
		names = append(names, host.ID, host.Account+"@"+host.Server, host.Address)
	}
	named := hasText(strings.Join(names, "\x00"), text)
	if !named {
		r.Found = text
	}
	for call, err := range r.Newest(receipt.Filter{Text: r.Found}) {
		if err == nil {
			r.Latest = &callView{Call: call, Run: r.Run}
		}
		break
	}
	return named || r.Latest != nil
}

func hasText(in, text string) bool {
	return strings.Contains(strings.ToLower(in), strings.ToLower(text))
}

// A runList is one page of runs.
type runList struct {
	Runs      []runView
	Elsewhere []Run // those with no Dir
	Area      string
	Gateway   bool // a gateway has them
	Search    string
	From      int // where this page starts in the whole list
	Next      int // zero on the last page
	Problems  []string
}

// pageOfRuns reads no more receipts than it takes to fill the page with those that pick wants.
func (v *visit) pageOfRuns(pick func(*runView) bool) (list runList) {
	runs, err := v.Runs.List(v.r.Context())
	if err != nil {
		list.Problems = append(list.Problems, explain(err))
	}
	rank := map[bool]int{true: 0, false: 1} // live runs first
	runs = slices.SortedStableFunc(slices.Values(runs), func(a, b Run) int { return rank[a.Live] - rank[b.Live] })
	from, _ := strconv.Atoi(v.form("from")) // what is no number is the start
	list.Area, list.From = v.area, max(from, 0)
	for i := list.From; i < len(runs) && v.r.Context().Err() == nil; i++ {
		if len(list.Runs) == runsOnPage {
			list.Next = i
			break
		}
		if runs[i].Dir == "" {
			list.Elsewhere = append(list.Elsewhere, runs[i])
		} else if run, err := readRun(runs[i]); err != nil {
			list.Problems = append(list.Problems, explain(err))
		} else if pick(&run) {
			list.Runs = append(list.Runs, run)
		}
	}
	return list
}

func listRuns(v *visit) error {
	search := v.form("q")
	list := v.pageOfRuns(func(run *runView) bool { return run.matches(search) })
	list.Elsewhere = slices.DeleteFunc(list.Elsewhere, func(run Run) bool { return !hasText(run.Label, search) })
	list.Search, list.Gateway = search, v.Operator != nil
	return v.show("runs", "Runs", list)
}

// findRun returns the run that the path names. Its folder never comes from the request.
func (v *visit) findRun() (Run, error) {
	runs, err := v.Runs.List(v.r.Context())
	if i := slices.IndexFunc(runs, func(run Run) bool { return run.ID == v.r.PathValue("run") }); i >= 0 {
		return runs[i], nil
	} else if err != nil {
		return Run{}, err
	}
	return Run{}, fault.NotFound.Errorf("there is no such run").Next("Choose one from the list")
}

// findReceipt is findRun for the pages that read its folder.
func (v *visit) findReceipt() (Run, error) {
	run, err := v.findRun()
	if err == nil && run.Dir == "" {
		err = fault.NotFound.Errorf("that run keeps its receipt elsewhere").Next("Read it with hostlink receipt show")
	}
	return run, err
}

func (v *visit) readRun() (runView, error) {
	run, err := v.findReceipt()
	if err != nil {
		return runView{}, err
	}
	return readRun(run)
}

func stopRun(v *visit) error {
	run, err := v.findRun()
	if err == nil {
		err = v.Runs.Stop(v.r.Context(), run.ID, v.Name)
	}
	if err != nil {
		return err
	}
	next := run.Path()
	if run.Dir == "" {
		next = "runs"
	}
	return v.done(next, "The run has been told to stop.")
}

// showVerdict is a page of its own, since it reads every byte of the receipt.
func showVerdict(v *visit) error {
	run, err := v.findReceipt()
	if err != nil {
		return err
	}
	verified, err := receipt.Verify(run.Dir, nil)
	verdict := struct{ SignedBy, Problem string }{SignedBy: verified.SignedBy}
	if err != nil {
		verdict.Problem = explain(err)
	}
	return v.show("verdict", "Receipt", verdict)
}
