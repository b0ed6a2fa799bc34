//go:build unix

package main

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/receipt"
)

// A window is a person at the console that a hostlink serves.
type window struct {
	*dialogue
	client *http.Client
	base   string
}

func (s *stage) openConsole(args ...string) *window {
	s.t.Helper()
	jar, err := cookiejar.New(nil)
	require.NoError(s.t, err)
	w := &window{dialogue: s.overPipes(args...), client: &http.Client{Jar: jar}}
	response, err := w.client.Get(w.expect(`(http://127\.0\.0\.1:\S+)\n`))
	require.NoError(s.t, err)
	require.NoError(s.t, response.Body.Close())
	w.base = response.Request.URL.JoinPath("..").String() + "/"
	return w
}

// find waits until pattern matches a page, and returns its last group.
func (w *window) find(path, pattern string) string {
	w.t.Helper()
	var found []string
	require.EventuallyWithT(w.t, func(t *assert.CollectT) {
		response, err := w.client.Get(w.base + path)
		require.NoError(t, err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		found = regexp.MustCompile("(?s)" + pattern).FindStringSubmatch(string(page))
		require.NotNil(t, found, "%s in %s", pattern, page)
	}, patience, 50*time.Millisecond)
	return found[len(found)-1]
}

// press sends the first form of a page that comes after text, and whose action ends in verb.
func (w *window) press(path, text, verb string) {
	w.t.Helper()
	response, err := w.client.PostForm(w.base+w.find(path, text+`.*?action="([^"]*/`+verb+`)"`), url.Values{})
	require.NoError(w.t, err)
	require.NoError(w.t, response.Body.Close())
	require.Equal(w.t, http.StatusOK, response.StatusCode)
}

func (w *window) close() {
	w.t.Helper()
	require.NoError(w.t, w.cmd.Process.Signal(syscall.SIGTERM))
	w.ends(0)
}

func TestTheConsoleAllowsAnMCPClientsWriteAndStopsItsRun(t *testing.T) {
	t.Parallel()
	s := newStage(t, t.TempDir())
	w := s.openConsole("console")
	defer w.close()
	agent := s.connect(s.onBox("mcp", "--ask", "write")...)
	called := make(chan error, 1)
	go func() {
		_, err := agent.session.CallTool(t.Context(),
			&mcp.CallToolParams{Name: "host_write", Arguments: toolArgs{"path": "a.txt", "content": "hello\n"}})
		called <- err
	}()
	run := w.find("approvals", `href="(runs/\w+)"`)
	w.press("approvals", `\+hello`, "allow")
	require.NoError(t, <-called)
	written, err := os.ReadFile(s.servers["box"].Dir() + "/a.txt")
	require.NoError(t, err)
	assert.Equal(t, "hello\n", string(written))

	w.find(run, "a.txt · for the approver.*>no file yet<")
	w.press(run, "Live", "stop")
	w.find(run+"/verdict", "Intact") // though its folder is not under hostlink's home
	assert.Equal(t, receipt.Complete, s.receipt().State)
	_, _ = agent.in.Close(), agent.cmd.Wait()
}

func TestTheConsolesDemoWaitsForAPerson(t *testing.T) {
	t.Parallel()
	w := newStage(t, t.TempDir()).openConsole("demo", "--console")
	defer w.close()
	run := w.find("approvals", `href="(runs/\w+)"`)
	w.press("approvals", `\+ +client_max_body_size 20m`, "allow")
	w.press("approvals", "rm uploads.tmp", "deny")
	w.find(run, "Check the result.*denied")
	w.find(run+"/calls/2", `DB_PASSWORD=\[masked:web.password\]`)
	w.find(w.find("shells", `href="(shells/[^"]+)"`)+"/batch", "Release to deploy")
}
