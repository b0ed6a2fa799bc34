package gateway_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

func TestQueryThatWouldGoUnheededIsRefused(t *testing.T) {
	s := savedSite(t, "web")
	meantForLive := s.newHost("web")
	meantForLive.Name = "till"
	require.ErrorIs(t, s.try("POST", "/v1/hosts?environment=live", meantForLive), api.ErrBadArguments)
	for _, query := range []string{"env=live", "environment=test&environment=live", "workspace=default;environment=live", "environment=%zz"} {
		require.ErrorIs(t, s.try("DELETE", "/v1/hosts/web?"+query, nil), api.ErrBadArguments, query)
	}
	require.ErrorIs(t, s.try("GET", "/v1/runs?environment=prod", nil), api.ErrBadArguments)
	assert.Len(t, ask[[]api.Host](s, "GET", "/v1/hosts", nil), 1)
}

// Each space has a host "box" and a secret "pw", which stand for different things.
func TestSpacesWithTheSameNamesShareNothing(t *testing.T) {
	spaces := map[string]api.Space{
		"a": {Workspace: "shop", Environment: api.Test},
		"b": {Workspace: "shop", Environment: api.Live},
		"c": {Workspace: "shop2", Environment: api.Test},
	}
	s := newSite(t, "a", "b", "c")
	agents, calls, waiting := map[string]*visitor{}, map[string]chan outcome{}, map[string]api.Approval{}
	for server, space := range spaces {
		host := s.newHost(server)
		host.Name, host.Space = "box", space
		require.NoError(t, s.try("POST", "/v1/hosts", host))
		require.NoError(t, s.try("POST", "/v1/secrets", api.NewSecret{Space: space, Name: "pw", Value: mask.NewSecret("", "secret-"+server), Hosts: []string{"box"}}))
		agent, done := s.start(api.RunSettings{Space: space, Ask: approval.AskAll}), make(chan outcome, 1)
		go func() { done <- agent.call("host_run", fields{"command": "cut -c8-; pwd", "stdin": "[secret:pw]\n"}) }()
		for pending, err := range s.operator.WatchApprovals(t.Context(), space) {
			require.NoError(t, err)
			waiting[server] = pending
			break
		}
		require.Equal(t, []any{agent.ID, space, host.Address}, []any{waiting[server].Run, waiting[server].Space, waiting[server].Connection})
		agents[server], calls[server] = agent, done
	}
	for _, space := range spaces {
		for _, path := range []string{"/v1/hosts", "/v1/secrets", "/v1/runs", "/v1/approvals"} {
			assert.Len(t, ask[[]struct{}](s, "GET", path+space.Query(), nil), 1, path)
		}
	}

	require.NoError(t, s.try("DELETE", "/v1/hosts/box"+spaces["a"].Query(), nil))
	assert.Equal(t, "approval_denied", (<-calls["a"]).Code)
	for _, server := range []string{"b", "c"} {
		require.NoError(t, s.try("POST", "/v1/approvals/"+waiting[server].ID+"/allow", nil))
		assert.Equal(t, server+"\n"+s.servers[server].Dir()+"\n", (<-calls[server]).Stdout)
		assert.Equal(t, []string{"box injected"}, decisions(ask[api.Network](s, "GET", agents[server].path()+"/network", nil)))
		assert.Equal(t, []string{"box"}, ask[[]api.Secret](s, "GET", "/v1/secrets"+spaces[server].Query(), nil)[0].Hosts)
	}
}
