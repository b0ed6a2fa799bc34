//go:build unix

package gateway_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

func TestAuditCanBeReadFromItsEnd(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	require.NoError(t, s.operator.EnableObservation(ctx, "default"))
	owner := s.member(api.Token{Name: "alice", Scopes: []observe.Scope{observe.ScopeManage}})
	for range 102 {
		_, err := owner.InviteConnector(ctx, "dc1")
		require.NoError(t, err)
	}
	all, err := owner.Audit(ctx, 0)
	require.NoError(t, err)
	for before, want := range map[uint64][]observe.Event{0: all[3:], 1000: all[3:], 4: all[:3], 1: {}} {
		got, err := owner.LatestAudit(ctx, before)
		require.NoError(t, err)
		assert.Equal(t, want, got, before)
	}
}
