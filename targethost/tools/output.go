package tools

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxJobs bounds the background jobs that run at once.
	maxJobs = 64
	// maxKept and maxOnDisk bound a run's kept output, in commands and in bytes.
	// That of finished commands gives way, the longest unread first.
	maxKept   = 256
	maxOnDisk = 2 << 30
	// linger is how long a waiting reader stays for more once it has something.
	linger = 200 * time.Millisecond
)

// outputs holds the jobs that have an output_id.
type outputs struct {
	dir       string
	maxOnDisk int64
	onDisk    atomic.Int64
	running   atomic.Int64 // background jobs

	mu     sync.Mutex
	issued int
	kept   []keptJob // the longest unread first
}

type keptJob struct {
	id string
	*job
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

// discard frees the output of all jobs, which must have finished.
func (o *outputs) discard() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, kept := range o.kept {
		kept.discard()
	}
	o.kept = nil
}

// keep gives a job its id.
func (o *outputs) keep(j *job) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.kept) >= maxKept {
		o.dropOldest(false)
	}
	o.issued++
	id := "out-" + strconv.Itoa(o.issued)
	o.kept = append(o.kept, keptJob{id, j})
	return id
}

// makeRoom drops old output until size more bytes fit, or none is left to drop.
func (o *outputs) makeRoom(size int64) {
	for dropped := true; dropped && o.onDisk.Load()+size > o.maxOnDisk; {
		o.mu.Lock()
		dropped = o.dropOldest(true)
		o.mu.Unlock()
	}
}

func (o *outputs) dropOldest(fromDisk bool) bool {
	i := slices.IndexFunc(o.kept, func(k keptJob) bool { return !k.running() && (!fromDisk || k.size() > maxText) })
	if i >= 0 {
		o.kept[i].discard()
		o.kept = slices.Delete(o.kept, i, i+1)
	}
	return i >= 0
}

// use returns the job with this id, or nil, and counts it as just read.
func (o *outputs) use(id string) *job {
	o.mu.Lock()
	defer o.mu.Unlock()
	i := slices.IndexFunc(o.kept, func(k keptJob) bool { return k.id == id })
	if i < 0 {
		return nil
	}
	found := o.kept[i]
	o.kept = append(slices.Delete(o.kept, i, i+1), found)
	return found.job
}

func (o *outputs) owner(id string) string {
	if j := o.use(id); j != nil {
		return j.host
	}
	return ""
}

// find looks on one host only, as that is the host that the call was admitted to.
func (o *outputs) find(host, id string) (*job, error) {
	if j := o.use(id); j != nil && j.host == host {
		return j, nil
	}
	return nil, errOutputDropped()
}

func errOutputDropped() error {
	return ErrNotFound.Errorf("this host has no output with that output_id; old output gives way to new").
		Next("Use an output_id from a recent host_run")
}

// Jobs returns the output ids of the background jobs that are running, by host.
func (s *Set) Jobs() map[string][]string {
	s.outputs.mu.Lock()
	defer s.outputs.mu.Unlock()
	jobs := map[string][]string{}
	for _, kept := range s.outputs.kept {
		if kept.running() {
			jobs[kept.host] = append(jobs[kept.host], kept.id)
		}
	}
	return jobs
}

type outputArgs struct {
	common
	ID     string  `json:"output_id"`
	Stream string  `json:"stream,omitempty" jsonschema:"stdout (default) or stderr"`
	Offset int64   `json:"offset,omitempty"`
	Limit  int64   `json:"limit,omitempty" jsonschema:"bytes; default and most 32768"`
	Wait   float64 `json:"wait_seconds,omitempty" jsonschema:"wait this long for new output or the job's end"`
}

type outputResult struct {
	Content    masked `json:"content"`
	NextOffset *int64 `json:"next_offset,omitempty"`
	Running    bool   `json:"running"`
	ExitStatus *int   `json:"exit_status,omitempty"`
	TimedOut   bool   `json:"timed_out,omitempty"`
	Stopped    masked `json:"stopped,omitempty"`
}

func checkOutput(_ *call, args outputArgs) error {
	if args.Stream != "" && args.Stream != "stdout" && args.Stream != "stderr" {
		return ErrBadArguments.Errorf("there is no such stream").Next("Use stdout or stderr")
	}
	if args.Offset < 0 || args.Limit < 0 {
		return ErrBadArguments.Errorf("offset or limit is negative").Next("Count bytes from the start of the stream")
	}
	return checkSeconds("wait_seconds", args.Wait)
}

func readOutput(ctx context.Context, c *call, args outputArgs) (outputResult, error) {
	j, err := c.set.outputs.find(c.host.ID, args.ID)
	if err != nil {
		return outputResult{}, err
	}
	stream, limit := j.stdout, min(cmp.Or(args.Limit, maxText), maxText)
	if args.Stream == "stderr" {
		stream = j.stderr
	}
	if args.Offset > stream.len() {
		return outputResult{}, ErrBadArguments.Errorf("offset is past the %d bytes that the stream has", stream.len()).Next("Go on from a next_offset")
	}
	if args.Wait > 0 {
		j.await(ctx, stream, args.Offset, limit, seconds(args.Wait))
	}
	result := outputResult{Running: j.running()} // first, so that false means that the stream is whole
	var next int64
	if result.Content, next, err = stream.page(args.Offset, limit); err != nil {
		return outputResult{}, err
	}
	c.entry.BytesOut = int64(len(result.Content))
	if result.Running || next < stream.len() || j.err != nil {
		result.NextOffset = &next
	}
	if result.Running {
		return result, nil
	}
	j.logEnd(c)
	if j.err == nil {
		result.ExitStatus, result.TimedOut, result.Stopped = &j.status, j.stopped == timedOut, masked(j.stopped)
	} else if result.Content == "" { // a lost job gives what it printed, and then its failure
		return outputResult{}, j.err
	}
	return result, nil
}

// await returns when the job has ended, a page is full, or the time is up. It
// also returns soon after there is anything to read.
func (j *job) await(ctx context.Context, stream *spool, offset, limit int64, wait time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	var lingered <-chan time.Time
	for size := stream.len(); size < offset+limit; size = stream.len() {
		if size > offset && lingered == nil {
			lingered = time.After(linger)
		}
		select {
		case <-stream.grown(size):
			continue
		case <-lingered:
		case <-j.done:
		case <-ctx.Done():
		}
		return
	}
}
