package console_test

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/console"
	"github.com/hostlink-sdk/hostlink/targethost/live"
)

var olderLink = regexp.MustCompile(`rel="next"\s+href="([^"]*)"`)

// allPages follows the links to older pages.
func (r *reader) allPages(path string) (all string, pages int) {
	for link := []string{"", path}; link != nil; pages++ {
		page := r.page(html.UnescapeString(link[1]))
		all, link = all+page, olderLink.FindStringSubmatch(page)
	}
	return all, pages
}

func logCalls(tb testing.TB, recorder *receipt.Recorder, count int) {
	tb.Helper()
	for i := range count {
		require.NoError(tb, recorder.End(&receipt.Call{
			Host: "web", Tool: "host_run",
			Command: fmt.Sprintf("journalctl -u app --since today | grep 'request %d;'", i),
			Intent:  "Find out why this request failed", ExitStatus: new(i % 2), BytesOut: 2048, Milliseconds: 12,
		}))
	}
}

func TestPagesOfATimelineHoldEachCallAndEventOnce(t *testing.T) {
	runs := new(recordedRuns)
	recorder, _ := runs.start(t, "r1", "box.test")
	for range 5 {
		require.NoError(t, recorder.Event("web", "reconnected", ""))
		logCalls(t, recorder, 50)
	}
	r := enter(t, serve(t, console.Access{Runs: runs}))
	all, pages := r.allPages("runs/r1")
	assert.Equal(t, 3, pages)
	for seq := 1; seq <= 250; seq++ {
		require.Equal(t, 1, strings.Count(all, fmt.Sprintf(`id="call-%d"`, seq)), seq)
	}
	assert.Equal(t, 5, strings.Count(all, "Reconnected"))

	all, _ = r.allPages("runs/r1?only=failed")
	assert.Equal(t, 125, strings.Count(all, "exit 1"))
	assert.NotContains(t, all, ">ok<")
}

func TestRunsAreFoundByHostAndCommand(t *testing.T) {
	runs := new(recordedRuns)
	recorder, _ := runs.start(t, "old", "db.test")
	require.NoError(t, recorder.End(&receipt.Call{Host: "web", Command: `psql -c "VACUUM"`}))
	runs.start(t, "new", "shop.test")
	r := enter(t, serve(t, console.Access{Runs: runs}))
	for search, want := range map[string]int{"": 2, "SHOP.test": 1, "%22vacuum%22": 1, "exit_status": 0} {
		assert.Equal(t, want, strings.Count(r.page("runs?q="+search), "row-link"), search)
	}
	for _, path := range []string{"runs/..%2F..", "runs/old/calls/2", "runs/old/calls/x", "shells/old/..%2Fx"} {
		status, _ := r.send(path, nil)
		assert.Equal(t, http.StatusNotFound, status, path)
	}
}

func TestAJobsRowSaysHowItEnded(t *testing.T) {
	runs := new(recordedRuns)
	recorder, _ := runs.start(t, "r1", "box.test")
	for _, id := range []string{"fails", "works", "stops", "goes-on"} {
		require.NoError(t, recorder.End(&receipt.Call{Host: "web", Tool: "host_run", Command: id, OutputID: id}))
	}
	for id, status := range map[string]*int{"fails": new(3), "works": new(0), "stops": nil} {
		output := receipt.Output{Stderr: &receipt.Excerpt{Text: "last words of " + id}}
		require.NoError(t, recorder.JobEnded(receipt.Event{Host: "web", OutputID: id, ExitStatus: status, Output: output}))
	}
	r := enter(t, serve(t, console.Access{Runs: runs}))
	assert.Regexp(t, `(?s)>job<.*>job: cut short<.*>job: ok<.*>job: exit 3<`, r.page("runs/r1"))
	assert.Equal(t, 2, strings.Count(r.page("runs/r1?only=failed"), `id="call-`))
	assert.Regexp(t, `(?s)job: exit 3.*last words of fails`, r.page("runs/r1/calls/1"))
	assert.NotContains(t, r.page("runs/r1/calls/4"), "last words")
}

func TestARunWithItsReceiptElsewhereIsListedAndStopped(t *testing.T) {
	home, stopped := t.TempDir(), make(chan struct{})
	info := live.Info{Command: "handoff", Servers: map[string]string{"web": "app@box.test:22"}}
	published, err := live.In(home).Publish(info, func() { close(stopped) })
	require.NoError(t, err)
	defer published.Close()
	local, err := console.OpenLocal(home, "")
	require.NoError(t, err)
	defer local.Close()

	r := enter(t, serve(t, console.Access{Runs: local, Approvals: local}))
	assert.NotContains(t, r.page("runs?q=db.test"), "/stop")
	assert.Contains(t, r.page("shells"), "No shells yet")
	listed := regexp.MustCompile(`(?s)handoff on app@box.test:22.*action="(runs/\w+)/stop"`).
		FindStringSubmatch(r.page("runs?q=BOX"))
	require.NotNil(t, listed)
	for _, path := range []string{"", "/verdict", "/calls/1"} {
		status, _ := r.send(listed[1]+path, nil)
		assert.Equal(t, http.StatusNotFound, status, path)
	}
	status, page := r.send(listed[1]+"/stop", url.Values{})
	require.Equal(t, http.StatusOK, status, page)
	<-stopped
}

func TestAChangedReceiptIsShownAsSuch(t *testing.T) {
	runs := new(recordedRuns)
	recorder, dir := runs.start(t, "r1", "box.test")
	logCalls(t, recorder, 1)
	require.NoError(t, recorder.Close())
	r := enter(t, serve(t, console.Access{Runs: runs}))
	assert.Contains(t, r.page("runs/r1/verdict"), "Intact")

	require.NoError(t, os.WriteFile(filepath.Join(dir, "receipts", "host-web.log"), []byte("x\n"), 0o600))
	assert.Contains(t, r.page("runs/r1/verdict"), "host-web.log is not as the run wrote it")
	assert.Contains(t, r.page("runs/r1"), "The receipt cannot be read")
}

func BenchmarkARunOf100000Calls(b *testing.B) {
	runs := new(recordedRuns)
	recorder, _ := runs.start(b, "r1", "box.test")
	logCalls(b, recorder, 100_000)
	startRecording(b, recorder)
	r := enter(b, serve(b, console.Access{Runs: runs}))
	for _, state := range []string{"live", "ended"} {
		for name, path := range map[string]string{"open": "runs/r1", "search": "runs/r1?q=request+7%3B"} {
			b.Run(state+"/"+name, func(b *testing.B) {
				for b.Loop() {
					require.Contains(b, r.page(path), "journalctl")
				}
			})
		}
		require.NoError(b, runs.Stop(b.Context(), "r1", ""))
	}
}
