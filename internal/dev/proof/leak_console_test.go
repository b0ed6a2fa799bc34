//go:build linux

package proof_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/console"
)

// oneRun is the folder of the only run that a console has.
type oneRun string

func (dir oneRun) List(context.Context) ([]console.Run, error) {
	return []console.Run{{ID: "r", Dir: string(dir)}}, nil
}

func (oneRun) Stop(context.Context, string, string) error { return errors.ErrUnsupported }

var (
	pageLink = regexp.MustCompile(`(?:href|data-source)="((?:runs|shells)[^"]*)"`)
	htmlTag  = regexp.MustCompile(`<[^>]*>`)
)

// searchConsole searches the pages of the run as a person sees it: without the markup,
// and with the pieces of each replay joined.
func (a *agent) searchConsole() {
	pages, entry := console.New(console.Config{}), httptest.NewRecorder()
	link := pages.Link(console.Access{Runs: oneRun(a.run.Dir())})
	pages.ServeHTTP(entry, httptest.NewRequest(http.MethodGet, "http://localhost"+link, nil))
	cookie, err := http.ParseSetCookie(entry.Header().Get("Set-Cookie"))
	require.NoError(a.t, err)
	get := func(path string) string {
		request := httptest.NewRequest(http.MethodGet, "http://localhost"+cookie.Path+path, nil)
		request.AddCookie(cookie)
		response := httptest.NewRecorder()
		pages.ServeHTTP(response, request)
		require.Equal(a.t, http.StatusOK, response.Code, path)
		return response.Body.String()
	}

	const mostPages = 1000 // each reads the whole log, so a long run has only its newest calls opened
	seen := map[string]bool{}
	for next := []string{"runs"}; len(next) > 0; next = next[1:] {
		path := next[0]
		switch {
		case seen[path], strings.HasSuffix(path, "/cast"): // that file has been searched
		case len(seen) > mostPages:
		case strings.HasSuffix(path, "/batch"):
			a.searchReplay(func(from int64) string { return get(fmt.Sprint(path, "?from=", from)) })
		default:
			page := get(path)
			a.search("a page", html.UnescapeString(htmlTag.ReplaceAllString(page, "")))
			for _, link := range pageLink.FindAllStringSubmatch(page, -1) {
				next = append(next, html.UnescapeString(link[1]))
			}
		}
		seen[path] = true
	}
}

func (a *agent) searchReplay(get func(from int64) string) {
	var shown strings.Builder
	for from, more := int64(0), true; more; {
		var batch struct {
			Moments []struct {
				Text   string
				Screen []struct{ Text string }
			}
			Next int64
			More bool
		}
		require.NoError(a.t, json.Unmarshal([]byte(get(from)), &batch))
		for _, moment := range batch.Moments {
			shown.WriteString(moment.Text)
			for _, stretch := range moment.Screen {
				shown.WriteString(stretch.Text)
			}
		}
		from, more = batch.Next, batch.More
	}
	a.search("a replay", shown.String())
}
