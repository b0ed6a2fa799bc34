package api_test

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

func clientOf(t *testing.T, handler http.HandlerFunc) *api.Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := api.NewClient(api.Endpoint{Address: server.URL + "/", Token: mask.NewSecret("", "hunter2")})
	require.NoError(t, err)
	return client
}

func TestSecretsAreSentAndNeverPrinted(t *testing.T) {
	client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = fmt.Fprint(w, bytes.Count(body, []byte("hunter2")))
	})
	signIn := api.SignIn{Key: mask.NewSecret("", "hunter2"), Passphrase: mask.NewSecret("", "hunter2"), Password: mask.NewSecret("", "hunter2"), SudoPassword: mask.NewSecret("", "hunter2")}
	var printed bytes.Buffer
	for _, c := range []struct {
		holder any
		sent   int
	}{
		{api.NewHost{SignIn: signIn}, 4}, {&api.HostChange{SignIn: signIn}, 4}, {api.NewSecret{Value: mask.NewSecret("", "hunter2")}, 1},
		{api.Endpoint{Token: mask.NewSecret("", "hunter2")}, 0}, {client, 0},
	} {
		var sent int
		require.NoError(t, client.Do(t.Context(), "POST", "/", c.holder, &sent))
		assert.Equal(t, c.sent, sent)
		_, _ = fmt.Fprintf(&printed, "%v %+[1]v %#[1]v %[1]s", c.holder)
		slog.New(slog.NewJSONHandler(&printed, nil)).Info("", "holder", c.holder)
	}
	assert.NotContains(t, printed.String(), "hunter2")
}

func TestTokenGoesToItsGatewayAlone(t *testing.T) {
	for _, address := range []string{"http://gateway.test", "http://192.0.2.1", "http://localhost.gateway.test", "ftp://localhost",
		"gateway.test:7422", "https://ann:hunter2@gateway.test", ""} {
		_, err := api.NewClient(api.Endpoint{Address: address})
		require.ErrorIs(t, err, api.ErrBadArguments, address)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	for _, address := range []string{"https://gateway.test", "http://127.0.0.1:1", "http://[::1]:1", "http://localhost"} {
		_, err := api.NewClient(api.Endpoint{Address: address})
		require.NoError(t, err, address)
	}
	elsewhere := clientOf(t, func(http.ResponseWriter, *http.Request) { t.Error("the other server was called") })
	client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.URL("/"), http.StatusFound)
	})
	require.ErrorIs(t, client.Do(t.Context(), "GET", "/", nil, nil), api.ErrNoGateway)
	_, err := (&http.Client{Transport: client}).Get(client.URL("/")) //nolint:bodyclose // there is none
	require.ErrorIs(t, err, api.ErrBadArguments)
}

func TestARunsMCPAddressNamesItsGateway(t *testing.T) {
	for address, want := range map[string]string{
		"https://gateway.test/mcp":    "https://gateway.test/v1",
		"https://gateway.test/a/mcp/": "https://gateway.test/a/v1",
		"https://mcp":                 "https://mcp/v1",
	} {
		client, err := api.NewClient(api.Endpoint{Address: address})
		require.NoError(t, err)
		assert.Equal(t, want, client.URL("/v1"))
	}
}

func TestAConnectorsMessageCarriesNoToken(t *testing.T) {
	client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, "%q", r.Header.Get("Authorization"))
	})
	reply, err := client.Exchange(t.Context(), "signed")
	require.NoError(t, err)
	assert.Equal(t, `""`, string(reply))
}

func TestFailureCannotDriveATerminal(t *testing.T) {
	client := clientOf(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"code":"a\u001b[2J","message":"b\u001b[2J\n"}`, http.StatusBadRequest)
	})
	assert.EqualError(t, client.Do(t.Context(), "GET", "/", nil, nil), `a\x1b[2J: b\x1b[2J\n.`)
}

func TestTokenFileIsForTheSocketBesideIt(t *testing.T) {
	for _, name := range []string{"HOSTLINK_GATEWAY", "HOSTLINK_GATEWAY_TOKEN", "HOSTLINK_GATEWAY_CA"} {
		t.Setenv(name, "")
	}
	home := t.TempDir()
	_, err := api.Locate(home)
	require.ErrorContains(t, err, "HOSTLINK_GATEWAY_TOKEN is empty")
	require.NoError(t, os.Unsetenv("HOSTLINK_GATEWAY_TOKEN"))
	_, err = api.Locate(home)
	require.ErrorIs(t, err, api.ErrNoGateway)

	dir := filepath.Join(home, api.LocalDir)
	require.NoError(t, os.Mkdir(dir, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, api.TokenFile), []byte("\uFEFFtoken\r\n"), 0o600))
	endpoint, err := api.Locate(home)
	require.NoError(t, err)
	assert.Equal(t, api.Endpoint{Address: "unix:" + filepath.Join(dir, api.SocketFile), Token: mask.NewSecret("token", "token")}, endpoint)

	t.Setenv("HOSTLINK_GATEWAY", "https://gateway.test")
	endpoint, err = api.Locate(home)
	require.NoError(t, err)
	assert.Equal(t, api.Endpoint{Address: "https://gateway.test", Token: mask.Secret{Name: "token"}}, endpoint)

	t.Setenv("HOSTLINK_GATEWAY_CA", filepath.Join(dir, api.TokenFile))
	_, err = api.Locate(home)
	require.ErrorIs(t, err, api.ErrBadArguments)
}
