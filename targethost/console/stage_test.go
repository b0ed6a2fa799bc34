package console_test

import (
	"context"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/asciicast"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/console"
)

// hostile is for every field that an agent or a server fills. hostileShown is how a page shows it.
const (
	hostile      = "\"'></pre></title><img src=x onerror=alert(1)>{{.}}\x1b[2J\u202egnp.exe\u2066\u200b"
	hostileShown = `"'></pre></title><img src=x onerror=alert(1)>{{.}}\x1b[2J\u202egnp.exe\u2066\u200b`
)

// recordedRuns are runs whose receipts a test writes. Stopping one completes its receipt.
type recordedRuns struct {
	mu        sync.Mutex
	runs      []console.Run
	recorders map[string]*receipt.Recorder
	stoppedBy string
}

// start adds a live run with one host, web, on a server of that name.
func (r *recordedRuns) start(tb testing.TB, id, server string) (_ *receipt.Recorder, dir string) {
	tb.Helper()
	dir = tb.TempDir()
	web := receipt.Host{ID: "web", Hop: receipt.Hop{Account: "app", Server: server}}
	recorder, err := receipt.Create(dir, []receipt.Host{web}, nil)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, recorder.Close()) })
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.recorders == nil {
		r.recorders = map[string]*receipt.Recorder{}
	}
	r.runs, r.recorders[id] = slices.Insert(r.runs, 0, console.Run{ID: id, Dir: dir, Live: true}), recorder
	return recorder, dir
}

func (r *recordedRuns) List(context.Context) ([]console.Run, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.runs), nil
}

func (r *recordedRuns) Stop(_ context.Context, id, by string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.runs[slices.IndexFunc(r.runs, func(run console.Run) bool { return run.ID == id })].Live = false
	r.stoppedBy = by
	return r.recorders[id].Close()
}

// startRecording returns what adds an event to the recording of web-shell-1.
func startRecording(tb testing.TB, recorder *receipt.Recorder) func(time.Duration, asciicast.Kind, string) {
	tb.Helper()
	file, err := recorder.Recording("web", 1)
	require.NoError(tb, err)
	_, err = file.Write(asciicast.NewHeader(200, 50, time.Now()).Line())
	require.NoError(tb, err)
	return func(at time.Duration, kind asciicast.Kind, data string) {
		_, err := file.Write(asciicast.Event{Time: at, Kind: kind, Data: data}.Line())
		require.NoError(tb, err)
	}
}

// ask returns once the request waits. Its decision comes on the channel.
func ask(tb testing.TB, queue *approval.Queue, request approval.Request) <-chan approval.Decision {
	tb.Helper()
	decided, changed := make(chan approval.Decision, 1), queue.Changed()
	go func() {
		decision, _ := queue.Approve(tb.Context(), request)
		decided <- decision
	}()
	<-changed
	return decided
}

// serve starts a console on loopback, and returns a one-time link for ann.
func serve(tb testing.TB, access console.Access) (link string) {
	tb.Helper()
	pages := console.New(console.Config{})
	server := httptest.NewServer(pages)
	tb.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	access.Name = "ann"
	return server.URL + pages.Link(access)
}

// A reader is a browser without scripts.
type reader struct {
	t      testing.TB
	client *http.Client
	at     *url.URL // the last page
	base   string   // the session's address
}

func newReader(tb testing.TB) *reader {
	tb.Helper()
	jar, err := cookiejar.New(nil)
	require.NoError(tb, err)
	return &reader{t: tb, client: &http.Client{Jar: jar}}
}

// enter follows a one-time link.
func enter(tb testing.TB, link string) *reader {
	tb.Helper()
	r := newReader(tb)
	r.page(link)
	r.base = r.at.JoinPath("..").String() + "/"
	return r
}

// send asks for a path beneath the session's. A form makes it a POST; headers come in pairs.
func (r *reader) send(path string, form url.Values, headers ...string) (status int, body string) {
	r.t.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(r.t.Context(), method, r.base+path, strings.NewReader(form.Encode()))
	require.NoError(r.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = request.Header.Get("Host")
	response, err := r.client.Do(request)
	require.NoError(r.t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(r.t, err)
	r.at = response.Request.URL
	return response.StatusCode, string(content)
}

func (r *reader) page(path string) string {
	r.t.Helper()
	status, body := r.send(path, nil)
	require.Equal(r.t, http.StatusOK, status, body)
	return body
}
