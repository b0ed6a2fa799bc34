package gateway

import (
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/service/store"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
)

const runRecords store.Bucket[runRecord] = "runs"

type runRecord struct {
	api.Run
	// Targets has each host as the run began with it, and again after each pin.
	Targets []target `json:"targets"`
}

type target struct {
	Host        string    `json:"host"`
	Address     string    `json:"address"`
	Fingerprint string    `json:"fingerprint"`
	Since       time.Time `json:"since"`
}

func (r *runRecord) addTarget(host hostRecord) {
	r.Targets = append(slices.Clip(r.Targets), target{host.Name, host.Address, host.HostKey.Fingerprint, host.Pinned})
}

// A run is an agent's use of the gateway. One from before the last start has
// only its record.
type run struct {
	saved    atomic.Pointer[runRecord] // replaced whole, under g.changing
	lastUsed atomic.Int64              // in nanoseconds; stored only when the run ends
	calls    atomic.Pointer[period]    // ends the calls that are under way
	ending   bool                      // guarded by g.changing

	hosts  map[string]*host
	runner *runner.Run
	agent  *agentServer
	stop   func() error // may be called again, and returns the same
}

func newRun(record runRecord) *run {
	r := &run{stop: func() error { return nil }}
	r.calls.Store(newPeriod())
	r.saved.Store(&record)
	r.lastUsed.Store(record.LastUsed.UnixNano())
	return r
}

func (r *run) record() runRecord {
	record := *r.saved.Load()
	record.LastUsed = time.Unix(0, r.lastUsed.Load()).UTC()
	return record
}

// describe returns the run as it is now.
func (r *run) describe() api.Run {
	now := r.record().Run
	if r.runner != nil && now.State == receipt.Open {
		now.Shells, now.Jobs = r.runner.Tools().Shells(), r.runner.Tools().Jobs()
	}
	return now
}

// update changes a run's record, in the store and then in memory. change must
// not write into the record's lists. The caller holds g.changing.
func (g *Gateway) update(r *run, change func(*runRecord)) error {
	record := r.record()
	change(&record)
	if err := put(g.db, runRecords, record.ID, record); err != nil {
		return err
	}
	r.saved.Store(&record)
	return nil
}

func (g *Gateway) runDir(id string) string { return filepath.Join(g.config.Dir, "runs", id) }
