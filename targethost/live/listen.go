package live

import (
	"context"
	"iter"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"
)

// refresh is how soon a listener misses a run that was killed, or an answer that ran out.
const refresh = 2 * time.Second

// A Listener is a person's presence in a [Registry]. While there is one, calls wait for
// an answer where they would be denied at once. It is safe for concurrent use.
type Listener struct {
	registry Registry
	socket   *server

	mu      sync.Mutex
	changed chan struct{} // closed when a run next tells of a change
}

// A knock is a message to a listener.
type knock struct{ Changed bool }

// A greeting is a listener's answer to a knock.
type greeting struct{ CardURL string }

// Listen says that a person hears of what waits, until Close. A listener that shows
// requests on a page gives cardURL, which with a request's id appended leads to its
// card. That is passed to other programs, so it must grant no entry.
func (r Registry) Listen(cardURL string) (_ *Listener, err error) {
	l := &Listener{registry: r, changed: make(chan struct{})}
	l.socket, err = serve(r, listenerSocket, func(k knock) greeting {
		if k.Changed {
			l.mu.Lock()
			defer l.mu.Unlock()
			close(l.changed)
			l.changed = make(chan struct{})
		}
		return greeting{cardURL}
	})
	if err != nil {
		return nil, err
	}
	return l, nil
}

// Watch yields the live runs, at once and then whenever they differ, until ctx ends.
// A slow reader holds nothing up. Any number of watches may share a listener.
func (l *Listener) Watch(ctx context.Context) iter.Seq[[]Run] {
	return func(yield func([]Run) bool) {
		var last []Run
		for first := true; ; first = false {
			l.mu.Lock()
			changed := l.changed
			l.mu.Unlock()
			runs := l.registry.Runs(ctx)
			if ctx.Err() != nil || (first || !reflect.DeepEqual(runs, last)) && !yield(runs) {
				return
			}
			last = runs
			select {
			case <-changed:
			case <-time.After(refresh):
			case <-ctx.Done():
			}
		}
	}
}

// Close ends the listener's presence. Calls that wait already go on waiting.
func (l *Listener) Close() { l.socket.close() }

// CardURL returns the address of a request's card, or "" if no listener has a page.
func (r Registry) CardURL(ctx context.Context, id string) string {
	listeners := r.listeners(ctx, false)
	for _, listener := range slices.Sorted(maps.Keys(listeners)) {
		if url := listeners[listener].CardURL; url != "" {
			return url + id
		}
	}
	return ""
}

// listeners returns those that answer, and can tell them of a change.
func (r Registry) listeners(ctx context.Context, changed bool) map[string]greeting {
	return exchangeAll[greeting](ctx, r, listenerSocket, knock{changed})
}
