package tools

import (
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
)

const (
	// maxJobs bounds the jobs that run at once on one host.
	maxJobs = 64
	// maxKept and maxOnDisk bound a run's kept output, in commands and in bytes.
	// That of finished commands gives way, the longest unread first. A run with
	// many hosts keeps keptPerHost for each.
	maxKept, keptPerHost = 256, 4
	maxOnDisk            = 2 << 30
)

// outputs holds the jobs that have an output_id.
type outputs struct {
	dir       string
	hosts     int
	maxOnDisk int64
	onDisk    atomic.Int64

	mu      sync.Mutex
	issued  int
	kept    []*job         // the longest unread first
	running map[string]int // jobs that have left their calls, by host
}

// create returns a file that has no name, so that not even a killed run leaves it
// behind. Windows allows that for a file opened through a root.
func (o *outputs) create() (*os.File, error) {
	root, err := os.OpenRoot(o.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	name := ".output-" + rand.Text()
	file, err := root.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if err := root.Remove(name); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// discard frees the output of all jobs.
func (o *outputs) discard() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, kept := range o.kept {
		kept.discard()
	}
	o.kept = nil
}

// takePlace counts a job in, unless its host has its fill.
func (o *outputs) takePlace(host string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.running[host] >= maxJobs {
		return false
	}
	if o.running == nil {
		o.running = map[string]int{}
	}
	o.running[host]++
	return true
}

func (o *outputs) freePlace(host string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.running[host]--
}

// newID returns an output_id. The jobs of one call to many hosts share theirs.
func (o *outputs) newID() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.issued++
	return "out-" + strconv.Itoa(o.issued)
}

// keep returns j, or the job that its host has under its id already.
func (o *outputs) keep(j *job) *job {
	o.mu.Lock()
	defer o.mu.Unlock()
	if i := o.index(j.host, j.id); i >= 0 {
		return o.kept[i]
	}
	if len(o.kept) >= max(maxKept, keptPerHost*o.hosts) {
		o.dropOldest(false)
	}
	o.kept = append(o.kept, j)
	return j
}

func (o *outputs) index(host, id string) int {
	return slices.IndexFunc(o.kept, func(j *job) bool { return j.id == id && j.host == host })
}

func (o *outputs) forget(j *job) {
	o.mu.Lock()
	defer o.mu.Unlock()
	j.discard()
	o.kept = slices.DeleteFunc(o.kept, func(other *job) bool { return other == j })
}

// makeRoom drops old output until size more bytes fit, or none is left to drop.
func (o *outputs) makeRoom(size int64) {
	for dropped := true; dropped && o.onDisk.Load()+size > o.maxOnDisk; {
		o.mu.Lock()
		dropped = o.dropOldest(true)
		o.mu.Unlock()
	}
}

// dropOldest may drop the copy of a detached job that still runs, since the server has its output.
func (o *outputs) dropOldest(fromDisk bool) bool {
	i := slices.IndexFunc(o.kept, func(j *job) bool {
		return (!j.running() || j.follower != nil) && (!fromDisk || j.size() > maxText)
	})
	if i >= 0 {
		o.kept[i].discard()
		o.kept = slices.Delete(o.kept, i, i+1)
	}
	return i >= 0
}

// use returns a job, or nil, and counts it as just read.
func (o *outputs) use(host, id string) *job {
	o.mu.Lock()
	defer o.mu.Unlock()
	i := o.index(host, id)
	if i < 0 {
		return nil
	}
	found := o.kept[i]
	o.kept = append(slices.Delete(o.kept, i, i+1), found)
	return found
}

// owners returns the hosts that have a job with this id.
func (o *outputs) owners(id string) (hosts []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, j := range o.kept {
		if j.id == id {
			hosts = append(hosts, j.host)
		}
	}
	slices.Sort(hosts)
	return hosts
}

// list returns the jobs that run, and the last that have ended.
func (o *outputs) list() (jobs []listedJob) {
	o.mu.Lock()
	defer o.mu.Unlock()
	ended := 0
	for _, j := range slices.Backward(o.kept) {
		listed := listedJob{ID: masked(j.id), Host: masked(j.host), Command: j.title, Running: j.running()}
		if !isClosed(j.leftCall) {
			continue
		}
		if !listed.Running {
			listed.outcome = j.outcome()
			ended++
		}
		if listed.Running || ended <= maxListedEnded {
			jobs = append(jobs, listed)
		}
	}
	slices.Reverse(jobs)
	return jobs
}

func errOutputDropped() error {
	return ErrNotFound.Errorf("this host has no output with that output_id; old output gives way to new").
		Next("Use an output_id from a recent host_run")
}

// Jobs returns the output ids of the jobs that are running and will end with the run, by host.
func (s *Set) Jobs() map[string][]string {
	s.outputs.mu.Lock()
	defer s.outputs.mu.Unlock()
	jobs := map[string][]string{}
	for _, kept := range s.outputs.kept {
		if kept.running() && kept.follower == nil {
			jobs[kept.host] = append(jobs[kept.host], kept.id)
		}
	}
	return jobs
}
