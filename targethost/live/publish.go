package live

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
)

// A Publication is a run's presence in a [Registry]. It is safe for concurrent use.
type Publication struct {
	queue   approval.Queue
	started time.Time
	stop    func()
	info    atomic.Pointer[Info]
	updated chan struct{}
	close   func()
}

// Publish makes a run known, until Close. stop is called when a person stops the
// run, and must not block.
func (r Registry) Publish(info Info, stop func()) (*Publication, error) {
	p := &Publication{started: time.Now(), stop: stop, updated: make(chan struct{}, 1)}
	p.info.Store(&info)
	p.queue.Heard = func() bool { return len(r.listeners(context.Background(), false)) > 0 }
	socket, err := serve(r, runSocket, p.obey)
	if err != nil {
		return nil, err
	}
	life, end := context.WithCancel(context.Background())
	var announcer sync.WaitGroup
	announcer.Go(func() {
		for life.Err() == nil {
			changed := p.queue.Changed()
			r.listeners(life, true)
			select {
			case <-changed:
			case <-p.updated:
			case <-life.Done():
			}
		}
	})
	p.close = sync.OnceFunc(func() {
		end()
		announcer.Wait()
		socket.close()
		brief, cancel := context.WithTimeout(context.Background(), farewellLimit)
		defer cancel()
		r.listeners(brief, true)
	})
	return p, nil
}

// farewellLimit keeps a suspended listener from holding up the end of a run.
const farewellLimit = 100 * time.Millisecond

// Queue returns the queue that the registry's users see and answer. Make it the run's
// approver. It denies a request at once if nobody listens, to it or to the registry.
func (p *Publication) Queue() *approval.Queue { return &p.queue }

// Update replaces what is told of the run, such as once it has a folder.
func (p *Publication) Update(info Info) {
	p.info.Store(&info)
	select {
	case p.updated <- struct{}{}:
	default: // an announcement is due already
	}
}

// Close takes the run out of the registry. It may be called again.
func (p *Publication) Close() { p.close() }

func (p *Publication) obey(o order) (told outcome) {
	var err error
	switch o.Verb {
	case describe:
		told.Run = Run{
			Started: p.started, Info: *p.info.Load(),
			Waiting: p.queue.List(), Standing: p.queue.Standing(), Questions: p.queue.Questions(),
		}
	case answer:
		err = p.queue.Answer(o.ID, o.Answer)
	case withdraw:
		err = p.queue.Withdraw(o.ID)
	case reply:
		err = p.queue.Reply(o.ID, o.Reply)
	case stop:
		p.stop()
	default:
		err = fmt.Errorf("%w: a later release's order", fault.Unsupported)
	}
	if err != nil {
		told.Code, told.Message = fault.CodeOf(err), strings.TrimSuffix(fault.From(err).Message(), ".")
	}
	return told
}
