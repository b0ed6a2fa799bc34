package console

import (
	"slices"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

const eventsOnPage = 50

// networkArea adds to the page of a gateway's run what it may reach, and what it must ask for.
func networkArea() area {
	return area{Path: "runs", open: isOperator, routes: map[string]route{
		"GET /runs/{run}/network":  showNetwork,
		"POST /runs/{run}/network": changeNetwork,
		"POST /runs/{run}/ask":     changeAsk,
	}}
}

type networkView struct {
	api.Network
	Run   api.Run
	Path  string
	Live  bool
	Hosts []hostRule
	// Ask is the whole run's.
	Ask askChoice
}

// A hostRule is what holds for one of a run's hosts.
type hostRule struct {
	Name            string
	Listed, Missing bool
	Ask             askChoice
}

// An askChoice is the classes that wait, as the value of an option. It is empty for a host that has none of its own.
type askChoice string

func choiceOf(classes approval.Classes) askChoice {
	if classes == 0 {
		return "none"
	}
	return askChoice(classes.String())
}

type askOption struct {
	Value    askChoice
	Text     string
	Selected bool
}

// Options has the usual sets, and the one in force if that is another.
func (c askChoice) Options() []askOption {
	options := []askOption{
		{Value: choiceOf(0), Text: "No call waits"},
		{Value: choiceOf(approval.AskDestructive), Text: "Destructive calls wait"},
		{Value: choiceOf(approval.AskWrite), Text: "Every change waits"},
		{Value: choiceOf(approval.AskAll), Text: "Every call waits"},
	}
	if i := slices.IndexFunc(options, func(o askOption) bool { return o.Value == c }); i >= 0 {
		options[i].Selected = true
	} else if c != "" {
		options = append(options, askOption{c, capital(string(c)), true})
	}
	return options
}

func (v *visit) networkPath() string { return Run{ID: v.r.PathValue("run")}.Path() + "/network" }

// operatedRun returns the run in the path, without reading its calls.
func (v *visit) operatedRun() (api.Run, error) {
	runs, err := v.Operator.Runs(v.r.Context(), api.Space{})
	if i := slices.IndexFunc(runs, func(run api.Run) bool { return run.ID == v.r.PathValue("run") }); i >= 0 {
		return runs[i], nil
	} else if err != nil {
		return api.Run{}, err
	}
	return api.Run{}, fault.NotFound.Errorf("there is no such run").Next("Choose one from the list")
}

func showNetwork(v *visit) error {
	run, err := v.operatedRun()
	if err != nil {
		return err
	}
	view := networkView{
		Run: run, Path: Run{ID: run.ID}.Path(), Live: run.State == receipt.Open, Ask: choiceOf(run.Settings.Ask),
	}
	if view.Network, err = v.Operator.Network(v.r.Context(), run.ID, eventsOnPage); err != nil {
		return err
	}
	slices.Reverse(view.Events)
	for _, name := range run.Hosts {
		rule := hostRule{
			Name: name, Listed: slices.Contains(view.Allow, name), Missing: slices.Contains(view.Missing, name),
		}
		if own, ok := run.Settings.AskByHost[name]; ok {
			rule.Ask = choiceOf(own)
		}
		view.Hosts = append(view.Hosts, rule)
	}
	return v.show("network", "Network and approvals", view)
}

func changeNetwork(v *visit) error {
	change := api.NetworkChange{
		Mode: api.Mode(v.form("mode")), Allow: v.r.PostForm["allow"], Deny: v.r.PostForm["deny"],
	}
	if _, err := v.Operator.ChangeNetwork(v.r.Context(), v.r.PathValue("run"), change, 1); err != nil {
		return err
	}
	if change.Mode != "" {
		return v.done(v.networkPath(), "The new mode applies from the next call.")
	}
	return v.done(v.networkPath(), "The new list applies from the next call.")
}

// changeAsk changes the classes of the whole run, or of the host in the form.
func changeAsk(v *visit) error {
	var chosen *approval.Classes // none chosen has a host follow its run
	if text := v.form("ask"); text != "" {
		classes, err := approval.ParseClasses(text)
		if err != nil {
			return err
		}
		chosen = &classes
	}
	change, whom := api.AskChange{Ask: chosen}, "the run"
	if host := v.form("host"); host != "" {
		change, whom = api.AskChange{AskByHost: map[string]*approval.Classes{host: chosen}}, host
	}
	if _, err := v.Operator.ChangeAsk(v.r.Context(), v.r.PathValue("run"), change); err != nil {
		return err
	}
	return v.done(v.networkPath(), "Saved for "+whom+". It applies from the next call.")
}
