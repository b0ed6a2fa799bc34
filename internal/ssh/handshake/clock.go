package handshake

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// A clock ends a handshake that takes too long, not counting a person's time.
type clock struct {
	cancel context.CancelCauseFunc

	mu       sync.Mutex
	timer    *time.Timer
	deadline time.Time
}

func startClock(limit time.Duration, cancel context.CancelCauseFunc) *clock {
	c := &clock{cancel: cancel, deadline: time.Now().Add(limit)}
	c.timer = time.AfterFunc(limit, func() { c.expire(limit) })
	return c
}

func (c *clock) expire(limit time.Duration) { c.cancel(fmt.Errorf("no answer within %s", limit)) }

// stop keeps the time until resume is called out of the limit.
func (c *clock) stop() (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer.Stop()
	left := time.Until(c.deadline)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.deadline = time.Now().Add(left)
		c.timer.Reset(left)
	}
}

// allow is stop for a wait that has no limit of its own.
func (c *clock) allow(limit time.Duration) (resume func()) {
	restart, timer := c.stop(), time.AfterFunc(limit, func() { c.expire(limit) })
	return func() {
		timer.Stop()
		restart()
	}
}
