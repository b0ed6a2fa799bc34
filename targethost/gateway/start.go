package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/service/names"
	"github.com/hostlink-sdk/hostlink/manifest"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

const (
	maxLabel      = 200
	maxAskSeconds = 24 * 60 * 60
)

func settleRun(settings *api.RunSettings) error {
	settings.Mode = cmp.Or(settings.Mode, api.Enforce)
	if settings.Allow != nil || settings.Mode == api.LogOnly {
		settings.Allow = names.Set(settings.Allow)
	}
	switch {
	case len(settings.Label) > maxLabel:
		return fault.BadArguments.Errorf("the label is longer than %d bytes", maxLabel).Next("Shorten it")
	case settings.AskSeconds < 0 || settings.AskSeconds > maxAskSeconds:
		return fault.BadArguments.Errorf("the time for an approval is out of range").
			Next("Give up to %d seconds", maxAskSeconds)
	}
	return cmp.Or(settle(&settings.Space), checkMode(settings.Mode), settings.Record.Check())
}

// startRun sends nothing: each link connects at its first call.
func (g *Gateway) startRun(request *request, settings api.RunSettings) (api.StartedRun, error) {
	if err := settleRun(&settings); err != nil {
		return api.StartedRun{}, err
	}
	r, token, err := g.addRun(request.Context(), settings)
	if err != nil {
		return api.StartedRun{}, err
	}
	// The masker is built now, to spare the first call, and under no lock, as locked
	// keys make that slow. If it fails, each call tries again and is refused.
	_, _ = r.runner.Tools().Masker(request.Context())
	return api.StartedRun{Run: r.describe(), Token: mask.NewSecret("token", token), Addresses: g.publicAddresses()}, nil
}

func (g *Gateway) addRun(ctx context.Context, settings api.RunSettings) (_ *run, token string, _ error) {
	g.changing.Lock()
	defer g.changing.Unlock()
	if g.life.Err() != nil {
		return nil, "", errClosed()
	}
	r, config, err := g.planRun(settings)
	if err != nil {
		return nil, "", err
	}
	// The record comes first, so that no crash leaves a receipt that nobody completes.
	id := config.Name
	if err := put(g.db, runRecords, id, r.record()); err != nil {
		return nil, "", err
	}
	if r.runner, err = runner.Start(ctx, config); err != nil {
		return nil, "", errors.Join(err, remove(g.db, runRecords, id))
	}
	r.agent = newAgentServer(r.runner.Tools().Definitions(), scratchNote)
	token, hash := newToken(agentRole)
	r.stop = sync.OnceValue(func() error {
		g.keyring.revoke(hash)
		defer g.approvals.Void("the run has ended", func(asked approval.Request) bool { return asked.Run == id })
		defer r.agent.close() // last, as it waits for clients
		return r.runner.Close()
	})
	g.runs[id] = r
	g.keyring.add(g.life, hash, api.Token{Name: id, Role: agentRole}, r)
	return r, token, nil
}

// planRun gives a run all the hosts and secrets of its space, and nothing of any
// other. The caller holds g.changing.
func (g *Gateway) planRun(settings api.RunSettings) (*run, runner.Config, error) {
	prefix := keyIn(settings.Space, "")
	hosts := g.hostsIn(prefix)
	if len(hosts) == 0 {
		return nil, runner.Config{}, fault.UnknownHost.Errorf("the %s environment of the workspace %s has no saved hosts", settings.Environment, settings.Workspace).
			Next("Save one with hostlink hosts add")
	}
	secrets, err := list(g.db, secretRecords, prefix)
	if err = cmp.Or(err, checkKnown(namesOf(hosts), settings.Allow, slices.Sorted(maps.Keys(settings.AskByHost)))); err != nil {
		return nil, runner.Config{}, err
	}
	id, now := strings.ToLower(rand.Text()[:12]), time.Now().UTC()
	record := runRecord{Run: api.Run{
		ID: id, Settings: settings, State: receipt.Open, Hosts: namesOf(hosts), Dir: g.runDir(id), Started: now, LastUsed: now,
	}}
	config := runner.Config{
		Manifest: &manifest.Manifest{}, Dir: record.Dir, Name: id, Lazy: true, SigningKey: g.config.SigningKey,
		Approval: approval.Policy{
			Ask: settings.Ask, Approver: &g.approvals, Timeout: time.Duration(settings.AskSeconds) * time.Second,
		},
		AskByHost: settings.AskByHost,
		MaskFound: settings.MaskFound,
		Record:    settings.Record,
		Warn:      func(message string) { g.config.Log.Warn(message, "run", id) },
	}
	shared := map[string]*host{}
	for _, host := range hosts {
		link, err := g.linkConfig(host)
		if err != nil {
			return nil, runner.Config{}, err
		}
		shared[host.Name] = g.hosts[host.key()]
		link.Observe = g.keyWatcher(shared[host.Name])
		config.Manifest.Hosts = append(config.Manifest.Hosts, manifest.Host{ID: host.Name, Required: true})
		config.Answers = append(config.Answers, intake.Answer{ID: host.Name, Typed: host.Address, Link: link})
		record.addTarget(host)
	}
	config.StandIns = []tools.StandIn{} // so that one which is added later is refused, and not sent as text
	for _, secret := range secrets {
		standIn, err := g.standIn(secret)
		if err != nil {
			return nil, runner.Config{}, err
		}
		config.StandIns, record.Secrets = append(config.StandIns, standIn), append(record.Secrets, secret.Name)
	}
	r := newRun(record)
	r.hosts, config.Gate, config.Middleware = shared, r.gate, []tools.Middleware{r.guard}
	return r, config, nil
}
