//go:build unix

package gateway_test

import (
	"context"
	"encoding/base64"
	"net/http"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/broker"
	"github.com/hostlink-sdk/hostlink/targethost/connector"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

func (s *site) member(token api.Token) *api.Client {
	token.Role = api.Member
	return s.client(ask[api.IssuedToken](s, "POST", "/v1/tokens", token).Value.Reveal())
}

func observerSession(t *testing.T, client *api.Client) (*mcp.ClientSession, error) {
	t.Helper()
	return mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(),
		&mcp.StreamableClientTransport{Endpoint: client.URL(observe.MCPPath), HTTPClient: &http.Client{Transport: client}, MaxRetries: -1}, nil)
}

func TestObservationIsOffUntilEnabledAndEndsWithItsToken(t *testing.T) {
	s := newSite(t)
	agent := s.member(api.Token{Name: "bot", Workspace: "shop", Scopes: []observe.Scope{"read"}})
	require.NoError(t, s.try("PUT", "/v1/observe/projects/bank", nil))
	require.ErrorIs(t, agent.Do(t.Context(), "GET", "/v1/observe/targets", nil, nil), observe.ErrOff)
	_, err := observerSession(t, agent)
	require.Error(t, err)

	require.NoError(t, s.try("PUT", "/v1/observe/projects/shop", nil))
	require.ErrorIs(t, agent.Do(t.Context(), "GET", "/v1/observe/audit", nil, nil), observe.ErrForbidden)
	require.ErrorIs(t, agent.Do(t.Context(), "GET", "/v1/observe/requests/x?wait=soon", nil, nil), observe.ErrBadArguments)
	session, err := observerSession(t, agent)
	require.NoError(t, err)
	defer session.Close()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "observe_operations"})
	require.NoError(t, err)
	assert.False(t, result.IsError)

	require.NoError(t, s.try("DELETE", "/v1/tokens/bot", nil))
	_, err = session.CallTool(t.Context(), &mcp.CallToolParams{Name: "observe_operations"})
	require.Error(t, err)
}

type inbox chan string

func (i inbox) Notify(_ context.Context, notice broker.Notice) error {
	i <- notice.Code.Reveal()
	return nil
}

// mockGate answers any grant with $OUTPUT. The grant's ID opens its fourth part.
const mockGate = `id=$(cut -d. -f4 | cut -c1-48 | base64 -d | cut -d'"' -f4)
printf '{"hostlink_gate":1,"answer":{"grant":"%s","authority":1,"output":"%s"}}' "$id" "$OUTPUT"`

func TestEvidenceHasNoSecretOfTheWorkspace(t *testing.T) {
	s, codes := savedSite(t, "db"), make(inbox, 1)
	s.config.Notifier = codes
	s.restart()
	require.NoError(t, s.try("POST", "/v1/secrets", api.NewSecret{Name: "dsn", Value: mask.NewSecret("", "a canary"), Hosts: []string{"db"}}))
	require.NoError(t, s.try("PUT", "/v1/observe/projects/default", nil))
	output := base64.StdEncoding.EncodeToString([]byte("a canary, " + s.password("db")))
	server := hosttest.Serve(t, hosttest.Options{ForcedCommand: mockGate, Env: []string{"OUTPUT=" + output}})

	owner := s.member(api.Token{Name: "alice", Person: true, Scopes: []observe.Scope{"manage"}})
	agent := s.member(api.Token{Name: "bot", Scopes: []observe.Scope{"request"}})
	do := func(client *api.Client, method, path string, in, out any) {
		require.NoError(t, client.Do(t.Context(), method, "/v1/observe/"+path, in, out))
	}
	perform := func(action observe.Action) {
		do(owner, "POST", "codes", action, nil)
		action.Code = <-codes
		do(owner, "POST", "actions", action, nil)
	}
	var invitation observe.Invitation
	do(owner, "POST", "connectors/dc1/invitation", nil, &invitation)
	do(owner, "PUT", "targets/web", observe.Placement{Connector: "dc1"}, nil)
	carrier := connector.Connector{
		Broker: s.client(""), IdentityFile: filepath.Join(t.TempDir(), "identity"), Targets: map[string]targethost.Config{"web": server.Config()},
	}
	require.NoError(t, carrier.Enrol(t.Context(), invitation.Token))
	perform(observe.Action{Kind: observe.Confirm, Subject: "web", HostKey: server.Config().HostKeys.Pin})
	findings, err := carrier.Doctor(t.Context())
	require.NoError(t, err)
	require.True(t, findings[0].Ready, findings)

	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, carrier.Run(ctx)) })
	defer running.Wait()
	defer stop()
	var request observe.Request
	submission := observe.Submission{Query: observe.Query{Target: "web", Operation: "host.load"}, IdempotencyKey: "k"}
	require.Eventually(t, func() bool { // until the connector is online
		return agent.Do(ctx, "POST", "/v1/observe/requests", submission, &request) == nil
	}, time.Minute, 5*time.Millisecond)
	perform(observe.Action{Kind: observe.Approve, Subject: request.ID})
	do(agent, "GET", "requests/"+request.ID+"?wait=25", nil, &request)
	require.Nil(t, request.Failure)
	assert.Equal(t, "[masked:dsn], [masked:host.sudo_password]", request.Result.Output)

	submission.IdempotencyKey = "another"
	do(agent, "POST", "requests", submission, &request)
	require.NoError(t, s.try("DELETE", "/v1/tokens/bot", nil))
	do(owner, "GET", "requests/"+request.ID, nil, &request)
	assert.Equal(t, observe.Failed, request.State, "a request outlived its requester's token")
	s.leavesNo("a canary", s.password("db"), output, invitation.Token.Reveal(), server.Config().Address.Host)
}
