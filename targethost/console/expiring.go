package console

import (
	"crypto/rand"
	"maps"
	"sync"
	"time"
)

// maxKept bounds the links, and the sessions. Past it, the one nearest its end goes.
const maxKept = 1000

// An expiring keeps values for a time, under keys that cannot be guessed.
type expiring[T any] struct {
	mu   sync.Mutex
	kept map[string]timed[T]
}

type timed[T any] struct {
	value T
	until time.Time
}

func (e *expiring[T]) add(value T, life time.Duration) (key string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.kept == nil {
		e.kept = map[string]timed[T]{}
	}
	now := time.Now()
	maps.DeleteFunc(e.kept, func(_ string, old timed[T]) bool { return now.After(old.until) })
	if len(e.kept) >= maxKept {
		delete(e.kept, e.nearestItsEnd())
	}
	key = rand.Text()
	e.kept[key] = timed[T]{value, now.Add(life)}
	return key
}

func (e *expiring[T]) nearestItsEnd() (nearest string) {
	for key, other := range e.kept {
		if nearest == "" || other.until.Before(e.kept[nearest].until) {
			nearest = key
		}
	}
	return nearest
}

func (e *expiring[T]) get(key string) (_ T, ok bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	found := e.kept[key]
	return found.value, time.Now().Before(found.until)
}

// take is get for the first caller alone.
func (e *expiring[T]) take(key string) (_ T, ok bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	found := e.kept[key]
	delete(e.kept, key)
	return found.value, time.Now().Before(found.until)
}
