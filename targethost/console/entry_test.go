package console_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/console"
)

func get(pages http.Handler, address string, cookies ...*http.Cookie) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(http.MethodGet, address, nil), httptest.NewRecorder()
	for _, cookie := range cookies {
		request.AddCookie(cookie)
	}
	pages.ServeHTTP(response, request)
	return response
}

func cookieOf(t *testing.T, response *httptest.ResponseRecorder) *http.Cookie {
	t.Helper()
	cookie, err := http.ParseSetCookie(response.Header().Get("Set-Cookie"))
	require.NoError(t, err)
	return cookie
}

func TestASessionTakesItsPathAndItsCookie(t *testing.T) {
	const origin = "https://gateway.test"
	pages := console.New(console.Config{
		Path: "/console", Host: func(name string) bool { return name == "gateway.test" },
	})
	access := console.Access{Runs: new(recordedRuns)}
	mine := cookieOf(t, get(pages, origin+pages.Link(access)))
	other := cookieOf(t, get(pages, origin+pages.Link(access)))
	assert.Regexp(t, `^/console/in/\w{26}/$`, mine.Path)
	assert.True(t, mine.HttpOnly && mine.Secure)

	runs := origin + mine.Path + "runs"
	assert.Equal(t, http.StatusOK, get(pages, runs, other, mine).Code)
	assert.Equal(t, http.StatusUnauthorized, get(pages, runs).Code)
	assert.Equal(t, http.StatusUnauthorized, get(pages, runs, other).Code)
	assert.Equal(t, http.StatusUnauthorized, get(pages, origin+"/console/in/guess/runs", mine).Code)
	assert.Equal(t, http.StatusNotFound, get(pages, origin+mine.Path+"approvals", mine).Code, "it has no such source")
	assert.NotContains(t, get(pages, origin+console.CardLink("/console", "a1"), mine).Body.String(), mine.Path)
}

func TestLinksAndSessionsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const origin = "http://localhost"
		pages, revoked := console.New(console.Config{}), make(chan struct{})
		status := func(cookie *http.Cookie) int { return get(pages, origin+cookie.Path+"status", cookie).Code }
		late := pages.Link(console.Access{})
		kept := cookieOf(t, get(pages, origin+pages.Link(console.Access{})))
		lost := cookieOf(t, get(pages, origin+pages.Link(console.Access{Revoked: revoked})))

		time.Sleep(16 * time.Minute)
		assert.Equal(t, http.StatusUnauthorized, get(pages, origin+late).Code)
		assert.Equal(t, http.StatusOK, status(lost))
		close(revoked)
		assert.Equal(t, http.StatusUnauthorized, status(lost))
		assert.Equal(t, http.StatusOK, status(kept))
		time.Sleep(24 * time.Hour)
		assert.Equal(t, http.StatusUnauthorized, status(kept))
	})
}

func TestEntryByToken(t *testing.T) {
	server := httptest.NewServer(console.New(console.Config{
		Token: func(_ context.Context, token mask.Secret) (console.Access, error) {
			if token.Reveal() != "right" {
				return console.Access{}, errors.New("refused: " + token.Reveal())
			}
			return console.Access{Approvals: console.QueueApprovals(new(approval.Queue), nil)}, nil
		},
	}))
	defer server.Close()
	r := newReader(t)
	status, body := r.send(server.URL+"/enter", url.Values{"token": {"an-agents"}})
	assert.Equal(t, http.StatusUnauthorized, status)
	assert.NotContains(t, body, "an-agents")
	status, _ = r.send(server.URL+"/enter?token=right", url.Values{})
	assert.Equal(t, http.StatusUnauthorized, status, "an address ends up in logs")

	_, body = r.send(server.URL+"/enter", url.Values{"token": {" right\r\n"}, "card": {"a1"}})
	assert.Contains(t, body, "Nothing is waiting")
	assert.Equal(t, "card-a1", r.at.Fragment)
}

func TestOnlyItsOwnPagesCanAnswer(t *testing.T) {
	queue := new(approval.Queue)
	ask(t, queue, approval.Request{Host: "web", Call: "reboot"})
	r := enter(t, serve(t, console.Access{Approvals: console.QueueApprovals(queue, nil)}))
	allow := "approvals/" + queue.List()[0].ID + "/allow"
	for header, want := range map[[2]string]int{
		{"Origin", "http://127.0.0.1:1"}: http.StatusForbidden,
		{"Origin", "null"}:               http.StatusForbidden,
		{"Sec-Fetch-Site", "same-site"}:  http.StatusForbidden,
		{"Host", "rebound.test"}:         http.StatusMisdirectedRequest,
		{"Host", "127.0.0.1.evil.test"}:  http.StatusMisdirectedRequest,
	} {
		status, _ := r.send(allow, url.Values{}, header[:]...)
		assert.Equal(t, want, status, header)
	}
	status, _ := r.send(allow, nil)
	assert.Equal(t, http.StatusNotFound, status, "a GET")
	status, _ = r.send(allow, url.Values{"reason": {strings.Repeat("x", 300<<10)}})
	assert.Equal(t, http.StatusUnprocessableEntity, status)
	require.Len(t, queue.List(), 1)

	_, body := r.send(allow, url.Values{}, "Sec-Fetch-Site", "same-origin")
	assert.Contains(t, body, "Allowed once.")
	status, _ = r.send(allow, url.Values{})
	assert.Equal(t, http.StatusNotFound, status, "the first answer has won")
}

func TestAPageLoadsOnlyWhatIsEmbedded(t *testing.T) {
	pages := console.New(console.Config{})
	entry := get(pages, "http://[::1]:8080/")
	assert.Contains(t, entry.Header().Get("Content-Security-Policy"), "default-src 'none'")
	loaded := regexp.MustCompile(`<(?:link|script|img) [^>]*(?:href|src)="([^"]*)"`).
		FindAllStringSubmatch(entry.Body.String(), -1)
	require.NotEmpty(t, loaded)
	for _, file := range loaded {
		assert.Equal(t, http.StatusOK, get(pages, "http://localhost"+file[1]).Code, file[1])
	}
}
