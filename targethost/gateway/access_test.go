package gateway_test

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/gateway"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

func TestTokensAreHashedAndRevokedAtOnce(t *testing.T) {
	s := savedSite(t, "web")
	issued := ask[api.IssuedToken](s, "POST", "/v1/tokens", api.Token{Name: "ann", Role: api.Operator})
	s.restart()
	s.leavesNo(issued.Value.Reveal())
	s.start(api.RunSettings{Ask: approval.AskAll}).begin("web", "true")
	var ended error
	for _, ended = range s.client(issued.Value.Reveal()).WatchApprovals(t.Context(), api.Space{}) {
		if ended == nil {
			require.NoError(t, s.try("DELETE", "/v1/tokens/ann", nil))
		}
	}
	require.ErrorIs(t, ended, api.ErrNoGateway, "its open stream ends too")
	require.ErrorIs(t, s.client(issued.Value.Reveal()).Do(t.Context(), "GET", "/v1/hosts", nil, nil), api.ErrUnauthorized)
	s.restart()
	require.ErrorIs(t, s.client(issued.Value.Reveal()).Do(t.Context(), "GET", "/v1/hosts", nil, nil), api.ErrUnauthorized)
}

func TestTokenThatWouldMisleadIsNotIssued(t *testing.T) {
	s := newSite(t)
	for _, token := range []api.Token{
		{Name: "a"}, {Name: "a", Role: "agent"}, {Name: "a", Role: "anyone"}, {Name: "a\x1b", Role: api.Operator},
		{Name: "a", Role: api.Operator, Workspace: "shop"}, {Name: "a", Role: api.Member}, {Name: "a", Role: api.Member, Scopes: []observe.Scope{"all"}},
	} {
		require.ErrorIs(t, s.try("POST", "/v1/tokens", token), api.ErrBadArguments, token)
	}
	require.ErrorIs(t, s.try("POST", "/v1/tokens", api.Token{Name: "operator", Role: api.Operator}), api.ErrConflict)
}

func TestLostTokenIsReset(t *testing.T) {
	s := newSite(t)
	old := s.operatorToken()
	s.restart()
	require.Equal(t, old, s.operatorToken())
	s.config.ResetToken = true
	s.restart()
	require.NoError(t, s.try("GET", "/v1/hosts", nil))
	require.ErrorIs(t, s.client(old).Do(t.Context(), "GET", "/v1/hosts", nil, nil), api.ErrUnauthorized)
}

// post sends a body as it is.
func post(t *testing.T, client *api.Client, path, session, body string) (status int, header http.Header, answer string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, client.URL(path), strings.NewReader(body))
	require.NoError(t, err)
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Mcp-Session-Id": {session}}
	response, err := client.RoundTrip(request)
	require.NoError(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, response.Header, string(data)
}

func TestSessionBelongsToItsRun(t *testing.T) {
	s := savedSite(t, "web")
	owner, other := s.start(api.RunSettings{}), s.start(api.RunSettings{})
	_, header, _ := post(t, owner.client, api.MCPPath, "", `{"jsonrpc":"2.0","id":1,"method":"initialize",
		"params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"old","version":"1"}}}`)
	for client, want := range map[*api.Client]int{owner.client: http.StatusOK, other.client: http.StatusNotFound, s.operator: http.StatusForbidden} {
		status, _, _ := post(t, client, api.MCPPath, header.Get("Mcp-Session-Id"), `{"jsonrpc":"2.0","id":2,"method":"ping"}`)
		assert.Equal(t, want, status)
	}
}

func TestBadRequestNamesItsCauseAndNoSecret(t *testing.T) {
	s := newSite(t)
	for body, want := range map[string]string{
		`{"name":"a","value":98765432}`:      "value has the wrong type",
		`{"name":"a","value":98765432x}`:     "not JSON from byte",
		`{"name":"a","valu":"98765432"}`:     `unknown field \"valu\"`,
		`{"name":"a"} "98765432"`:            "goes on after",
		`{"name":"a","value":"98765432`:      "cannot be read",
		"\uFEFF{\r\n\"name\":\"a\"}\r\n":     "too short to mask",
		strings.Repeat(" ", 1<<20) + `{"a"}`: "too_large",
	} {
		_, _, answer := post(t, s.operator, "/v1/secrets", "", body)
		assert.Contains(t, answer, want)
		assert.NotContains(t, answer, "98765432")
	}
}

func TestOnlyLoopbackGoesWithoutTLS(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "192.0.2.1:0"} {
		_, err := gateway.Listen(address, gateway.ListenOptions{})
		require.ErrorContains(t, err, "needs TLS", address)
	}
	for _, address := range []string{"", "7422", "unix:", "unix:@abstract"} {
		_, err := gateway.Listen(address, gateway.ListenOptions{})
		require.ErrorIs(t, err, gateway.ErrListen, address)
	}
}

func TestTLS(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // for its certificate
	defer lender.Close()
	listener, err := gateway.Listen("127.0.0.1:0", gateway.ListenOptions{TLS: &tls.Config{Certificates: lender.TLS.Certificates}})
	require.NoError(t, err)
	g, err := gateway.Open(t.Context(), gateway.Config{Dir: t.TempDir()})
	require.NoError(t, err)
	served := make(chan error)
	go func() { served <- g.Serve(t.Context(), listener) }()

	trusting := x509.NewCertPool()
	trusting.AddCert(lender.Certificate())
	for roots, want := range map[*x509.CertPool]error{trusting: api.ErrUnauthorized, x509.NewCertPool(): api.ErrNoGateway} {
		client, err := api.NewClient(api.Endpoint{Address: listener.Address(), Roots: roots})
		require.NoError(t, err)
		require.ErrorIs(t, client.Do(t.Context(), "GET", "/v1/hosts", nil, nil), want)
	}
	require.NoError(t, g.Close())
	require.NoError(t, <-served)
}

// shortDir returns a folder whose path leaves room for a socket's name.
func shortDir(t *testing.T) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	dir, err := os.MkdirTemp("", "hl") //nolint:usetesting // its paths are too long
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	return dir
}

func TestSocketIsPrivateAndTakesOnlyADeadOnesPlace(t *testing.T) {
	path := filepath.Join(shortDir(t), "s")
	earlier, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	require.NoError(t, err)
	_, err = gateway.Listen("unix:"+path, gateway.ListenOptions{})
	require.ErrorContains(t, err, "another process")
	earlier.SetUnlinkOnClose(false)
	require.NoError(t, earlier.Close())

	for group, want := range map[*int]os.FileMode{nil: 0o600, new(os.Getgid()): 0o660} {
		listener, err := gateway.Listen("unix:"+path, gateway.ListenOptions{Group: group})
		require.NoError(t, err)
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, want, info.Mode().Perm())
		require.NoError(t, listener.Close())
	}

	require.NoError(t, os.WriteFile(path, nil, 0o600))
	_, err = gateway.Listen("unix:"+path, gateway.ListenOptions{})
	require.ErrorIs(t, err, gateway.ErrListen)
	assert.FileExists(t, path)
}

func TestFolderThatAnyoneCanWriteIsRefused(t *testing.T) {
	dir := shortDir(t)
	require.NoError(t, os.Chmod(dir, 0o777))
	_, err := gateway.Open(t.Context(), gateway.Config{Dir: dir})
	require.ErrorIs(t, err, fault.PermissionDenied)
}
