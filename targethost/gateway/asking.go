package gateway

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

// changeAsk changes which calls of a live run wait for an operator.
func (g *Gateway) changeAsk(request *request, change api.AskChange) (api.Run, error) {
	r, err := g.findRun(request)
	if err != nil {
		return api.Run{}, err
	}
	g.changing.Lock()
	defer g.changing.Unlock()
	if r.ending {
		return api.Run{}, errEnded(r)
	}
	if err := checkKnown(r.record().Hosts, slices.Sorted(maps.Keys(change.AskByHost))); err != nil {
		return api.Run{}, err
	}
	err = g.update(r, func(record *runRecord) {
		record.Settings = withAsk(record.Settings, change)
	})
	if err != nil {
		return api.Run{}, err
	}
	asking := r.record().Settings
	r.runner.Tools().SetAsk(asking.Ask, asking.AskByHost)
	g.config.Log.Info("a run's approvals changed", "run", r.record().ID, "by", request.caller.Name,
		"ask", asking.Ask, "by_host", asking.AskByHost)
	return r.describe(), nil
}

func withAsk(settings api.RunSettings, change api.AskChange) api.RunSettings {
	byHost := map[string]approval.Classes{}
	maps.Copy(byHost, settings.AskByHost)
	for host, classes := range change.AskByHost {
		if delete(byHost, host); classes != nil {
			byHost[host] = *classes
		}
	}
	settings.Ask, settings.AskByHost = *cmp.Or(change.Ask, &settings.Ask), byHost
	return settings
}

func errEnded(r *run) error {
	return api.ErrConflict.Errorf("the run %s has ended", r.record().ID).Next("Start a new one")
}
