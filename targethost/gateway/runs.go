package gateway

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/service/store"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

func (g *Gateway) runRoutes() []route {
	routes := []route{
		endpoint("GET /v1/runs", api.Operator, "List runs, the most recently used first", g.listRuns, spaceQuery()...),
		endpoint("POST /v1/runs", api.Operator, "Start a run, whose token is given this once", g.startRun),
		endpoint("GET /v1/runs/{id}", api.Operator, "Show a run and its latest calls", g.showRun, "limit"),
		endpoint("DELETE /v1/runs/{id}", api.Operator, "End a run and complete its receipt; its folder stays",
			g.removeRun),
		endpoint("POST /v1/runs/{id}/stop", api.Operator, "End a run and complete its receipt; it stays in the list",
			g.stopRun),
		endpoint("PATCH /v1/runs/{id}/ask", api.Operator, "Change which calls of a run wait for approval", g.changeAsk),
		endpoint("GET /v1/runs/{id}/network", api.Operator, "Show a run's mode, list and latest decisions",
			g.showNetwork, "limit"),
		endpoint("PATCH /v1/runs/{id}/network", api.Operator, "Change a run's mode or list", g.changeNetwork, "limit"),
	}
	for _, method := range []string{"POST", "GET", "DELETE"} {
		routes = append(routes, route{
			pattern: method + " " + api.MCPPath, role: agentRole, serve: serveAgent,
			summary: "The tools of the token's run, by MCP's streamable HTTP transport",
		})
	}
	return routes
}

func (g *Gateway) listRuns(request *request, _ nothing) ([]api.Run, error) {
	g.changing.Lock()
	defer g.changing.Unlock()
	runs := []api.Run{}
	for _, r := range g.runs {
		if run := r.describe(); request.lists(run.Settings.Space) {
			runs = append(runs, run)
		}
	}
	slices.SortFunc(runs, func(a, b api.Run) int {
		return cmp.Or(b.LastUsed.Compare(a.LastUsed), strings.Compare(a.ID, b.ID))
	})
	return runs, nil
}

func (g *Gateway) findRun(request *request) (*run, error) {
	g.changing.Lock()
	defer g.changing.Unlock()
	if r := g.runs[request.PathValue("id")]; r != nil {
		return r, nil
	}
	return nil, fault.NotFound.Errorf("no run has that id").Next("List them with hostlink runs list")
}

func (g *Gateway) showRun(request *request, _ nothing) (api.Run, error) {
	r, err := g.findRun(request)
	if err != nil {
		return api.Run{}, err
	}
	limit, err := request.limit()
	if err != nil {
		return api.Run{}, err
	}
	shown := r.describe()
	shown.Activity, err = latestCalls(request.Context(), r.record(), limit, func(receipt.Call) bool { return true })
	return shown, err
}

func (g *Gateway) stopRun(request *request, _ nothing) (api.Run, error) {
	return g.endRun(request, func(r *run) error { return g.update(r, func(*runRecord) {}) })
}

func (g *Gateway) removeRun(request *request, _ nothing) (api.Run, error) {
	return g.endRun(request, func(r *run) error {
		id := r.record().ID
		err := remove(g.db, runRecords, id)
		if err == nil {
			delete(g.runs, id)
		}
		return err
	})
}

// endRun leaves the store alone until the receipt is complete, so that another
// request or the next start can try again. It then calls save, under g.changing.
func (g *Gateway) endRun(request *request, save func(*run) error) (api.Run, error) {
	r, err := g.findRun(request)
	if err != nil {
		return api.Run{}, err
	}
	g.changing.Lock()
	r.ending = true
	g.changing.Unlock()
	record, err := g.finish(r)
	r.saved.Store(&record)
	if err != nil {
		return api.Run{}, err
	}
	g.changing.Lock()
	defer g.changing.Unlock()
	if g.runs[record.ID] != r { // another request has removed it
		return record.Run, nil
	}
	return record.Run, save(r)
}

// finish stops a run if it still goes, completes its receipt if that is still
// open, and returns its record as it then is.
func (g *Gateway) finish(r *run) (runRecord, error) {
	if err := r.stop(); err != nil {
		g.config.Log.Error("a run did not end in order", "run", r.record().ID, "error", err)
	}
	record := r.record()
	err := receipt.Recover(record.Dir, g.config.SigningKey)
	var completed receipt.Receipt
	if err == nil {
		completed, err = receipt.Read(record.Dir)
	}
	record.State, record.Problem = cmp.Or(completed.State, receipt.CutOff), ""
	if err != nil {
		record.Problem = fault.From(err).Message()
	}
	if errors.Is(err, receipt.ErrNotFound) { // there is nothing to try again
		return record, nil
	}
	return record, err
}

// recoverRuns loads the runs of earlier starts. One whose receipt cannot be
// completed says so, and does not keep the gateway from starting.
func (g *Gateway) recoverRuns() error {
	records, err := list(g.db, runRecords, "")
	var unfinished []*run
	for _, record := range records {
		record.Dir = g.runDir(record.ID) // the gateway's folder may have moved
		r := newRun(record)
		r.ending, g.runs[record.ID] = true, r
		if record.State != receipt.Open {
			continue
		}
		unfinished = append(unfinished, r)
		g.config.Log.Warn("a run was cut off", "run", record.ID)
	}
	if err != nil {
		return err
	}
	return g.finishAll(unfinished)
}

func (g *Gateway) endRuns() error {
	g.changing.Lock()
	open := slices.DeleteFunc(slices.Collect(maps.Values(g.runs)), func(r *run) bool { return r.runner == nil })
	for _, r := range open {
		r.ending = true
	}
	g.changing.Unlock()
	return g.finishAll(open)
}

// finishAll finishes runs side by side, and stores them in one transaction.
func (g *Gateway) finishAll(runs []*run) error {
	failures := make([]error, len(runs))
	var finishing sync.WaitGroup
	for i, r := range runs {
		finishing.Go(func() {
			var record runRecord
			if record, failures[i] = g.finish(r); failures[i] != nil {
				g.config.Log.Error("a receipt was not completed", "run", record.ID, "error", failures[i])
			}
			r.saved.Store(&record)
			if r.runner == nil { // when it was last used died with the process
				r.rememberLastCall(g.life)
			}
		})
	}
	finishing.Wait()
	g.changing.Lock()
	defer g.changing.Unlock()
	return g.db.Update(func(tx *store.Tx) (err error) {
		for i, r := range runs {
			if record := r.record(); failures[i] == nil && g.runs[record.ID] == r {
				err = cmp.Or(err, runRecords.Put(tx, record.ID, record))
			}
		}
		return err
	})
}
