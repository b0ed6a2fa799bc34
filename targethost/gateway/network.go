package gateway

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/service/names"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// errDenied is what an agent is told of a host that is not on its run's list.
const errDenied fault.Code = "denied"

// A pinnedCall records which pinned key a call began under, so that pinning another cancels it.
type pinnedCall struct {
	cancel       context.CancelFunc
	period       *period // nil until the call has met the gate
	stopWatching func() bool
}

type pinnedCallKey struct{}

// guard is the middleware that ties each call to its pinned key and to its run.
func (r *run) guard(next tools.Handler) tools.Handler {
	return func(ctx context.Context, call *tools.Call) (tools.Result, error) {
		r.lastUsed.Store(time.Now().UnixNano())
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		calls := r.calls.Load()
		defer context.AfterFunc(calls.life, cancel)()
		p := &pinnedCall{cancel: cancel, stopWatching: func() bool { return true }}
		result, err := next(context.WithValue(ctx, pinnedCallKey{}, p), call)
		if cutShort := !p.stopWatching(); cutShort && !errors.Is(err, fault.ApprovalDenied) {
			return tools.Result{}, fault.LinkLost.
				Errorf("an operator pinned or removed the host during this call, so its outcome is unknown").
				Next("Check its effect before you call again")
		}
		if err != nil && calls.life.Err() != nil {
			err = fault.Cancelled.Errorf("the gateway stopped during this call").
				Next("Ask for a new run, and check the call's effect before you repeat it")
		}
		return result, err
	}
}

// gate decides on a call before it is sent, and again after an approval.
func (r *run) gate(ctx context.Context, name string) (tools.Decision, error) {
	record := r.saved.Load()
	decision := tools.Allowed
	if !slices.Contains(record.allowed(), name) {
		if record.Settings.Mode != api.LogOnly {
			return tools.Denied, errDenied.Errorf("the host %s is not on this run's list", name).
				Next("The gateway's operator can allow %s with hostlink runs network %s", name, record.ID)
		}
		decision = tools.Unlisted
	}
	period, err := r.hosts[name].open()
	switch p := ctx.Value(pinnedCallKey{}).(*pinnedCall); {
	case err != nil:
		return tools.Denied, err
	case p.period == nil:
		p.period, p.stopWatching = period, context.AfterFunc(period.life, p.cancel)
	case p.period != period:
		return tools.Denied, fault.ApprovalDenied.Errorf("the approval is void, as the key of %s has been pinned anew",
			name).Next("Call again")
	}
	return decision, nil
}

// allowed returns the run's list.
func (r *runRecord) allowed() []string {
	if r.Settings.Allow == nil {
		return r.Hosts
	}
	return r.Settings.Allow
}

func checkMode(mode api.Mode) error {
	if mode != api.Enforce && mode != api.LogOnly {
		return fault.BadArguments.Errorf("there is no network mode %s", mode).Next("Use enforce or log-only")
	}
	return nil
}

func (g *Gateway) showNetwork(request *request, _ nothing) (api.Network, error) {
	r, err := g.findRun(request)
	if err != nil {
		return api.Network{}, err
	}
	limit, err := request.limit()
	if err != nil {
		return api.Network{}, err
	}
	record, called := r.record(), map[string]bool{}
	calls, err := latestCalls(request.Context(), record, limit, func(call receipt.Call) bool {
		if call.Network != "" {
			called[call.Host] = true
		}
		return call.Network != ""
	})
	return api.Network{
		Mode: record.Settings.Mode, Allow: record.allowed(), Events: calls,
		Missing: names.Without(slices.Sorted(maps.Keys(called)), record.allowed()...),
	}, err
}

func (g *Gateway) changeNetwork(request *request, change api.NetworkChange) (api.Network, error) {
	r, err := g.findRun(request)
	if _, badLimit := request.limit(); err != nil || badLimit != nil {
		return api.Network{}, cmp.Or(err, badLimit)
	}
	if err := g.applyNetwork(r, change); err != nil {
		return api.Network{}, err
	}
	return g.showNetwork(request, nothing{})
}

func (g *Gateway) applyNetwork(r *run, change api.NetworkChange) error {
	g.changing.Lock()
	defer g.changing.Unlock()
	before := r.record()
	if r.ending {
		return errEnded(r)
	}
	mode := cmp.Or(change.Mode, before.Settings.Mode)
	if err := cmp.Or(checkMode(mode), checkKnown(before.Hosts, change.Allow, change.Deny)); err != nil {
		return err
	}
	return g.update(r, func(record *runRecord) {
		record.Settings.Mode = mode
		if len(change.Allow)+len(change.Deny) > 0 {
			record.Settings.Allow = names.Without(names.Set(record.allowed(), change.Allow), change.Deny...)
		}
	})
}
