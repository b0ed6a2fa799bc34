package approval_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/approval"
)

func TestQueueAnswersEachRequestOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var queue approval.Queue
		first, second := decide(t.Context(), &queue, "web"), decide(t.Context(), &queue, "web")
		pending := queue.List()
		require.Len(t, pending, 2)
		assert.Equal(t, request("web"), pending[0].Request)
		assert.Equal(t, approval.DefaultTimeout, pending[0].Expires.Sub(pending[0].Asked))

		require.NoError(t, queue.Allow(pending[0].ID, "ops"))
		require.ErrorIs(t, queue.Allow(pending[0].ID, "ops"), approval.ErrNotFound)
		require.NoError(t, queue.Deny(pending[1].ID, "ops", "not today"))
		assert.Equal(t, approval.Decision{Allowed: true, By: "ops"}, <-first)
		assert.Equal(t, approval.Decision{By: "ops", Reason: "not today"}, <-second)
		assert.Empty(t, queue.List())
	})
}

func TestQueueForgetsWhatLapsesOrIsWithdrawn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var queue approval.Queue
		ctx, cancel := context.WithCancel(t.Context())
		withdrawn, lapsed := decide(ctx, &queue, "web"), decide(t.Context(), &queue, "web")
		pending := queue.List()
		cancel()
		assert.Contains(t, (<-withdrawn).Reason, "ended before an answer")
		assert.Contains(t, (<-lapsed).Reason, "no answer")
		synctest.Wait()
		for _, p := range pending {
			assert.ErrorIs(t, queue.Allow(p.ID, "ops"), approval.ErrNotFound)
		}
	})
}

func TestQueueVoidsOneHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var queue approval.Queue
		web := decide(t.Context(), &queue, "web")
		decide(t.Context(), &queue, "db")
		assert.Equal(t, 1, queue.Void("the host key changed", func(r approval.Request) bool { return r.Host == "web" }))
		assert.Equal(t, approval.Decision{Reason: "the host key changed"}, <-web)
		require.Len(t, queue.List(), 1)
		assert.Equal(t, "db", queue.List()[0].Host)
	})
}

func TestWatchYieldsOldAndNewRequestsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var queue approval.Queue
		decide(t.Context(), &queue, "old")
		var hosts []string
		go func() {
			for pending := range queue.Watch(t.Context()) {
				hosts = append(hosts, pending.Host)
			}
		}()
		decide(t.Context(), &queue, "new")
		decide(t.Context(), &queue, "newer")
		assert.Equal(t, []string{"old", "new", "newer"}, hosts)
	})
}
