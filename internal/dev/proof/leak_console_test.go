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
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/console"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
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

// A browser is a person who has entered a console.
type browser struct {
	t      *testing.T
	pages  *console.Console
	cookie *http.Cookie
}

func enterConsole(t *testing.T, access console.Access) browser {
	t.Helper()
	pages, entry := console.New(console.Config{}), httptest.NewRecorder()
	pages.ServeHTTP(entry, httptest.NewRequest(http.MethodGet, "http://localhost"+pages.Link(access), nil))
	cookie, err := http.ParseSetCookie(entry.Header().Get("Set-Cookie"))
	require.NoError(t, err)
	return browser{t, pages, cookie}
}

func (b browser) get(path string) string { return b.send(http.MethodGet, path, http.StatusOK) }

func (b browser) send(method, path string, want int) string {
	request := httptest.NewRequest(method, "http://localhost"+b.cookie.Path+path, nil)
	request.AddCookie(b.cookie)
	response := httptest.NewRecorder()
	b.pages.ServeHTTP(response, request)
	assert.Equal(b.t, want, response.Code, path)
	return response.Body.String()
}

func withoutMarkup(page string) string {
	return html.UnescapeString(htmlTag.ReplaceAllString(page, ""))
}

// searchConsole searches the pages of the run as a person sees it: without the markup,
// and with the pieces of each replay joined.
func (a *agent) searchConsole() {
	get := enterConsole(a.t, console.Access{Runs: oneRun(a.run.Dir())}).get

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
			a.search("a page", withoutMarkup(page))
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

func TestNoSecretLeaksOntoACard(t *testing.T) {
	t.Parallel()
	const untold = "Zq8vK2mXw7RtB4nLp9Yc"
	server, queue := serve(t, hosttest.Options{}), new(approval.Queue)
	password, database := awkwardPassword(), "Hj3dW9sQe5/%=Tu6aF1gNo"
	link, signIn := server.Config(), server.SignIn()
	signIn.SudoPassword = mask.NewSecret("", password)
	link.SignIn = signIn
	run := start(t, runner.Config{
		Dir: t.TempDir(), Answers: intake.Answers{{ID: "web", Link: link}},
		StandIns: []tools.StandIn{{Secret: mask.NewSecret("db", database), Hosts: []string{"web"}}},
		Approval: approval.Policy{Ask: approval.AskWrite, Approver: queue},
	})
	get := enterConsole(t, console.Access{Approvals: console.QueueApprovals(queue, nil)}).get
	cards := make(chan string, 1)
	defer queue.Relay(func(_ context.Context, pending approval.Pending) {
		cards <- withoutMarkup(get("approvals"))
		assert.NoError(t, queue.Answer(pending.ID, approval.Answer{Allow: true}))
	})()

	for _, secret := range []string{password, database, untold} {
		searcher, meant := oracle{}, secret == untold // which shows that each card can fail
		searcher.learn(secret)
		for tool, arguments := range map[string]args{
			"host_edit":  {"path": "conf", "old": "port 1", "new": "port 2"},
			"host_write": {"path": "conf", "content": "port 3 [secret:db]\n"},
			"host_run":   {"command": "touch made # " + secret, "intent": secret},
		} {
			content := fmt.Sprintf("before %s\nport 1 %[1]s\n%[1]s after\n", secret)
			require.NoError(t, os.WriteFile(filepath.Join(server.Dir(), "conf"), []byte(content), 0o600))
			require.NoError(t, call(t.Context(), run, tool, arguments).err, tool)
			require.Len(t, cards, 1, tool)
			card := <-cards
			assert.Equal(t, meant, searcher.find(card) != "", "%s:\n%s", tool, card)
		}
	}
}
