//go:build linux

package proof_test

import (
	"context"
	"html"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/testkit"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/console"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

// A person allows every call on its card, and now and then opens the run's pages.
func TestCardsAndPagesLeaveUsageFlat(t *testing.T) {
	testkit.Slow(t)
	server, queue := serve(t, hosttest.Options{}), new(approval.Queue)
	config := oneHost(t.TempDir(), server.Config())
	config.Approval = approval.Policy{Ask: approval.AskWrite, Approver: queue}
	run := start(t, config)
	person := enterConsole(t, console.Access{Runs: oneRun(run.Dir()), Approvals: console.QueueApprovals(queue, nil)})
	defer queue.Relay(func(_ context.Context, pending approval.Pending) {
		assert.Contains(t, person.get("approvals"), pending.ID)
		person.send(http.MethodPost, "approvals/"+pending.ID+"/allow", http.StatusSeeOther)
	})()
	round := func() {
		for range 24 {
			succeed(t, run, "host_write", args{"path": "f", "content": content})
			succeed(t, run, "host_edit", args{"path": "f", "old": "first", "new": "last"})
		}
		person.get("status")
		links := pageLink.FindAllStringSubmatch(person.get("runs/r"), -1)
		require.Greater(t, len(links), 8)
		for _, link := range links[:8] {
			person.get(html.UnescapeString(link[1]))
		}
	}
	succeed(t, run, "host_shell_close", args{"shell": succeed(t, run, "host_shell_open", nil).Shell})
	round()
	warm := measure(server)
	for range *calls / 200 { // a quarter of the calls, as each waits for its card
		round()
	}
	settlesAt(t, server, warm, usage{Goroutines: 12, Descriptors: 2, HeapKiB: 2048, Processes: 2})
}
