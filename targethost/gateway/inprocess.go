package gateway

import (
	"bytes"
	"io"
	"net/http"
)

// inProcess is the transport of a client that calls a handler with no connection.
// It holds each answer whole, so it cannot follow a stream.
type inProcess struct{ handler http.Handler }

func (p inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	defer r.Body.Close()
	answer := &heldAnswer{header: http.Header{}, status: http.StatusOK}
	p.handler.ServeHTTP(answer, r.Clone(r.Context()))
	return &http.Response{StatusCode: answer.status, Header: answer.header, Body: io.NopCloser(&answer.Buffer)}, nil
}

type heldAnswer struct {
	bytes.Buffer
	header http.Header
	status int
}

func (a *heldAnswer) Header() http.Header { return a.header }

func (a *heldAnswer) WriteHeader(status int) { a.status = status }
