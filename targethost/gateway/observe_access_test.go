package gateway

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

func TestEachObservationRouteIsOffUntilEnabled(t *testing.T) {
	g := openBare(t)
	require.NoError(t, g.broker.Enable("bank"))
	require.NoError(t, g.broker.Enable("closed"))
	require.NoError(t, g.broker.Disable("closed"))
	for _, workspace := range []string{"shop", "closed"} {
		value, hash := newToken(api.Member)
		g.keyring.add(g.life, hash, api.Token{Name: "alice", Role: api.Member, Workspace: workspace, Person: true, Scopes: []observe.Scope{"request", "manage"}}, nil)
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

func TestLongMessagesFromAnyoneShareABudget(t *testing.T) {
	g := openBare(t)
	post := func(body io.Reader, length int64) int {
		request, answer := httptest.NewRequest(http.MethodPost, "/v1/observe/connector", body), httptest.NewRecorder()
		request.ContentLength = length
		g.ServeHTTP(answer, request)
		return answer.Code
	}
	synctest.Test(t, func(t *testing.T) {
		stalled, sender := io.Pipe()
		for range maxLongMessages {
			go post(stalled, shortMessage+1)
		}
		synctest.Wait()
		assert.Equal(t, http.StatusTooManyRequests, post(strings.NewReader(`"x"`), -1))
		assert.Equal(t, http.StatusBadRequest, post(strings.NewReader(`"x"`), 3), "a short one is still read")
		require.NoError(t, sender.Close())
		synctest.Wait()
		assert.Equal(t, http.StatusBadRequest, post(strings.NewReader(`"x"`), -1))
	})
}

func TestARevokeThatFailsShutsTheTokenOutAndCanBeRepeated(t *testing.T) {
	g := openBare(t)
	issued, err := g.issueToken(nil, api.Token{Name: "bot", Role: api.Member, Scopes: []observe.Scope{observe.ScopeRead}})
	require.NoError(t, err)
	revoke := &request{Request: httptest.NewRequest(http.MethodDelete, "/", nil)}
	revoke.SetPathValue("name", "bot")

	require.NoError(t, g.broker.Close())
	_, err = g.revokeToken(revoke, nothing{})
	require.ErrorIs(t, err, observe.ErrControl)
	assert.Nil(t, g.keyring.find(&http.Request{Header: http.Header{"Authorization": {"Bearer " + issued.Value.Reveal()}}}))

	require.NoError(t, g.openBroker(t.Context()))
	_, err = g.revokeToken(revoke, nothing{})
	require.NoError(t, err)
}
