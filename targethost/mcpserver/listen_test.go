package mcpserver_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/mcpserver"
)

func TestEndpointTakesItsOwnTokenUntilItCloses(t *testing.T) {
	endpoint, err := mcpserver.New(nil, mcpserver.Options{}).Listen()
	require.NoError(t, err)
	other, err := mcpserver.New(nil, mcpserver.Options{}).Listen()
	require.NoError(t, err)
	defer other.Close()
	ping := func(token string) (status int) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, endpoint.URL, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`))
		require.NoError(t, err)
		request.Close = true
		request.Header = http.Header{
			"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return 0
		}
		defer response.Body.Close()
		return response.StatusCode
	}

	assert.Equal(t, http.StatusOK, ping(endpoint.Token.Reveal()))
	assert.Equal(t, http.StatusUnauthorized, ping(other.Token.Reveal()))
	assert.NotContains(t, fmt.Sprintf("%+v", endpoint), endpoint.Token.Reveal())
	require.NoError(t, endpoint.Close())
	assert.Zero(t, ping(endpoint.Token.Reveal()))
}
