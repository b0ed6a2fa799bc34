package gateway_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

func TestScratchRoutesReachOneRunsFolderAlone(t *testing.T) {
	s, ctx, here := savedSite(t, "web"), t.Context(), t.TempDir()
	owner, other := s.start(api.RunSettings{}), s.start(api.RunSettings{})
	assert.Equal(t, []string{s.address}, owner.Addresses)
	local, scratch := filepath.Join(here, "note"), filepath.Join(owner.Dir, "scratch")
	require.NoError(t, os.WriteFile(local, []byte("whole"), 0o644))
	_, err := owner.client.Upload(ctx, local, "note")
	require.NoError(t, err)
	_, err = other.client.Download(ctx, "note", here)
	require.ErrorIs(t, err, api.ErrNotFound)

	require.NoError(t, os.Symlink(s.config.Dir, filepath.Join(scratch, "out"))) // as a download could leave one
	token := s.operatorToken()
	for _, name := range []string{"../../../" + api.TokenFile, "out/" + api.TokenFile, filepath.Join(s.config.Dir, api.TokenFile)} {
		_, err = owner.client.Download(ctx, name, filepath.Join(here, "got"))
		require.Error(t, err, name)
		_, err = owner.client.Upload(ctx, local, name)
		require.Error(t, err, name)
		require.Error(t, owner.client.RemoveFiles(ctx, name), name)
	}
	require.Error(t, owner.client.Do(ctx, "GET", "/v1/scratch/out/"+api.TokenFile, nil, nil))
	assert.NoFileExists(t, filepath.Join(here, "got"))
	assert.Equal(t, token, s.operatorToken())

	cut, err := http.NewRequestWithContext(ctx, http.MethodPut, owner.client.URL("/v1/scratch/note"),
		io.MultiReader(strings.NewReader("half"), iotest.ErrReader(errors.New("cut"))))
	require.NoError(t, err)
	_, err = owner.client.RoundTrip(cut) //nolint:bodyclose // there is none
	require.Error(t, err)
	s.stop() // waits for that request
	kept, err := os.ReadFile(filepath.Join(scratch, "note"))
	require.NoError(t, err)
	assert.Equal(t, "whole", string(kept))
}

// A deadlineRecorder notes each time that a handler gives the request's body longer.
type deadlineRecorder struct {
	*httptest.ResponseRecorder
	extended chan struct{}
}

func (d deadlineRecorder) SetReadDeadline(time.Time) error {
	d.extended <- struct{}{}
	return nil
}

func TestAnUploadUnderWayIsNotListedAndGetsMoreTime(t *testing.T) {
	s := savedSite(t, "web")
	agent := s.start(api.RunSettings{})
	body, sender := io.Pipe()
	request := httptest.NewRequest(http.MethodPut, "/v1/scratch/big", body)
	request.Header.Set("Authorization", "Bearer "+agent.Token.Reveal())
	response := deadlineRecorder{httptest.NewRecorder(), make(chan struct{}, 10)}
	var serving sync.WaitGroup
	serving.Go(func() { s.gateway.ServeHTTP(response, request) })
	for range 3 {
		_, err := io.WriteString(sender, "part")
		require.NoError(t, err)
	}
	files, err := agent.client.Files(t.Context(), ".")
	require.NoError(t, errors.Join(err, sender.Close()))
	serving.Wait()
	assert.Empty(t, files)
	assert.Len(t, response.extended, 4)
	assert.Equal(t, http.StatusNoContent, response.Code)
}

func TestHealthAndOpenAPINeedNoToken(t *testing.T) {
	anonymous := newSite(t).client("")
	var health api.Health
	require.NoError(t, anonymous.Do(t.Context(), "GET", "/v1/health", nil, &health))
	assert.Equal(t, "ok", health.Status)
	var document struct{ Paths map[string]json.RawMessage }
	require.NoError(t, anonymous.Do(t.Context(), "GET", "/v1/openapi.json", nil, &document))
	assert.Contains(t, document.Paths, "/v1/health")
}
