package gateway

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

func TestEachObservationRouteIsOffUntilEnabled(t *testing.T) {
	g := openBare(t)
	require.NoError(t, g.broker.Enable("bank"))
	require.NoError(t, g.broker.Enable("closed"))
	require.NoError(t, g.broker.Disable("closed"))
	for _, workspace := range []string{"shop", "closed"} {
		value, hash := newToken(api.Member)
		g.keyring.add(g.life, hash, api.Token{Name: "alice", Role: api.Member, Workspace: workspace, Person: true, Scopes: []string{"request", "manage"}}, nil)
		for _, r := range g.observeRoutes() {
			if r.role != api.Member {
				continue
			}
			method, path, _ := strings.Cut(wildcard.ReplaceAllString(r.pattern, "x"), " ")
			request, answer := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
			request.Header.Set("Authorization", "Bearer "+value)
			g.ServeHTTP(answer, request)
			assert.Contains(t, answer.Body.String(), `"observation_off"`, r.pattern)
		}
	}
}
