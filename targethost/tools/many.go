package tools

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/tree"
)

// minShare is the least of a client's limit that one of many hosts may fill. Equal
// results are folded, so most calls fit even if the shares do not add up.
const minShare = 4 << 10

// acceptMany returns the work of a call that names several hosts.
func (t tool[A, R]) acceptMany(c *Call, args arguments[A], size int) (Handler, error) {
	if args.Host != "" {
		return nil, ErrBadArguments.Errorf("host and hosts are both given").Next("Leave one of them out")
	}
	var ids []string
	for _, id := range args.Hosts {
		named := []string{id}
		if id == "*" {
			named = c.set.HostIDs()
		}
		if len(named) == 0 || c.set.host(named[0]) == nil {
			return nil, ErrUnknownHost.Errorf("this run has no host named %s", id).
				Next("Choose from %s", strings.Join(c.set.HostIDs(), ", "))
		}
		ids = append(ids, slices.DeleteFunc(named, func(id string) bool { return slices.Contains(ids, id) })...)
	}
	if size*len(ids) > MaxArguments { // each host may need its own copy
		return nil, ErrTooLarge.Errorf("the arguments take more than %d MiB for all the hosts together",
			MaxArguments>>20).
			Next("Name fewer hosts at a time")
	}
	c.fansOut = true
	return func(ctx context.Context, c *Call) (Result, error) {
		outcomes := t.onEach(ctx, c, ids, args)
		if err := pendingOnAll(outcomes); err != nil {
			return Result{}, err
		}
		return fold(c, outcomes), nil
	}, nil
}

// An outcome is what one of several hosts gave. Its result and err are masked.
type outcome[R any] struct {
	host   string
	value  R // zero after a failure
	result Result
	err    error
	sent   bool
}

// onEach calls the tool on all the hosts at once. Each call takes the whole path
// by itself, to its own line in the log, except that a person is asked only once.
func (t tool[A, R]) onEach(ctx context.Context, parent *Call, ids []string, args arguments[A]) []outcome[R] {
	outcomes, together := make([]outcome[R], len(ids)), &group{hosts: ids}
	var calls sync.WaitGroup
	for i, id := range ids {
		c := *parent
		c.fansOut, c.group, c.notes, c.host, c.entry.Host = false, together, nil, parent.set.host(id), id
		c.limits.Size = max(parent.maxSize()/len(ids), min(minShare, parent.maxSize()))
		calls.Go(func() {
			var kept atomic.Pointer[R] // the work may go on as a job
			var sent atomic.Bool
			result, err := c.passInTime(ctx, func(ctx context.Context, c *Call) (Result, error) {
				defer func() { sent.Store(c.entry.Seq != 0) }() // the call can still fail after its work
				value, err := t.work(ctx, c, args)
				if err != nil {
					return Result{}, err
				}
				kept.Store(&value)
				return c.result(value)
			})
			if outcomes[i] = (outcome[R]{host: id, result: result, err: err}); err == nil && kept.Load() != nil {
				outcomes[i].value = *kept.Load()
			}
			outcomes[i].sent = err == nil || sent.Load()
		})
	}
	calls.Wait()
	return outcomes
}

// A group is the calls that one call to many hosts has become.
type group struct {
	hosts []string
	jobs  groupJobs

	mu        sync.Mutex
	questions map[approval.Request]*jointQuestion
}

type jointQuestion struct {
	answered chan struct{} // closed when the fields below are set
	decision approval.Decision
	err      error
}

// decide asks a person. The first call of a group asks for all whose hosts wait for
// its class. The others go ahead whatever the answer, so they are not named.
func (c *Call) decide(ctx context.Context, request approval.Request) (approval.Decision, error) {
	hosts := []string{c.host.ID}
	if c.group != nil {
		hosts = c.group.asking(c.set, request.Class)
	}
	request = c.set.addressed(request, hosts...)
	if c.group == nil {
		return c.ask(ctx, request)
	}
	q, first := c.group.question(request)
	if first {
		q.decision, q.err = c.ask(ctx, request)
		close(q.answered)
	}
	select {
	case <-q.answered:
		return q.decision, q.err
	case <-ctx.Done():
		return approval.Decision{}, ErrApprovalDenied.Errorf("the call or its run ended before an answer came").
			Next("Call again")
	}
}

// asking returns the hosts that wait for a person on calls of the class.
func (g *group) asking(s *Set, class approval.Class) []string {
	return slices.DeleteFunc(slices.Clone(g.hosts), func(id string) bool { return !s.asks(id).Asks(class) })
}

// waitsWithGroup reports whether the call must wait for the answer to other hosts. If it
// went ahead while theirs is pending, it would run again when the agent repeats the whole.
func (c *Call) waitsWithGroup(class approval.Class) bool {
	return c.group != nil && c.limits.Wait > 0 && len(c.group.asking(c.set, class)) > 0
}

// pendingOnAll returns the error of a call that waits for approval and reached no host.
// If it did reach some, the agent is told to leave those out.
func pendingOnAll[R any](outcomes []outcome[R]) error {
	i := slices.IndexFunc(outcomes, func(o outcome[R]) bool { return isPending(o.err) })
	if i < 0 {
		return nil
	}
	if !slices.ContainsFunc(outcomes, func(o outcome[R]) bool { return o.sent }) {
		return outcomes[i].err
	}
	for i, o := range outcomes {
		if isPending(o.err) {
			outcomes[i].err = fault.From(o.err).Next("Repeat the call for this host, and not for those that it reached")
		}
	}
	return nil
}

func (g *group) question(request approval.Request) (_ *jointQuestion, first bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if q := g.questions[request]; q != nil {
		return q, false
	}
	if g.questions == nil {
		g.questions = map[approval.Request]*jointQuestion{}
	}
	g.questions[request] = &jointQuestion{answered: make(chan struct{})}
	return g.questions[request], true
}

// A folded result is one that several hosts share.
type folded struct {
	hosts  []string
	result Result
}

// fold returns one result for all the outcomes, with those that are equal joined.
func fold[R any](c *Call, outcomes []outcome[R]) Result {
	var kinds []folded
	for _, o := range outcomes {
		if o.err != nil {
			o.result = failedResult(o.err)
		}
		i := slices.IndexFunc(kinds, func(kind folded) bool {
			return bytes.Equal(kind.result.json, o.result.json) && kind.result.text == o.result.text
		})
		if i < 0 {
			i, kinds = len(kinds), append(kinds, folded{result: o.result})
		}
		kinds[i].hosts = append(kinds[i].hosts, o.host)
	}
	var results tree.List
	for _, kind := range kinds {
		results = append(results, kind.result.tree.WithFirst("hosts", tree.Names(kind.hosts)))
	}
	const noText = 0 // all output gives way before any host's outcome does
	return c.bounded(tree.Object{{Name: "results", Value: results}}, foldedParts(kinds, c.maxSize()), noText)
}

// foldedParts gives each result under its hosts' names. If even their status lines are too
// many for size, each keeps only its last, which says how the call ended.
func foldedParts(kinds []folded, size int) []part {
	var whole, brief []part
	for _, kind := range kinds {
		on, own := part{status: true, text: "on " + strings.Join(kind.hosts, ", ")}, kind.result.parts
		whole = append(append(whole, on), own...)
		brief = append(brief, on)
		for i, part := range own {
			if !part.status || i == len(own)-1 {
				brief = append(brief, part)
			}
		}
	}
	if len(whole) == 0 || partsFitCut(whole, size) {
		return whole
	}
	return append(brief, part{status: true, text: "stdout and stderr are joined"})
}
