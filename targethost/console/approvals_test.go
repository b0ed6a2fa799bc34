package console_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/console"
)

func TestACardHidesNothingThatDecides(t *testing.T) {
	const diff = "+NEW\n\\ No newline at end of file\n"
	const write = `{"path":"a","content":"CONTENT","check":"CHECK"}`
	for name, test := range map[string]struct {
		request      approval.Request
		shown, spare string
	}{
		"arguments":     {approval.Request{Call: `{"env":{"A":"EVIL"},"user":"ROOT"}`}, "EVIL ROOT", ""},
		"repeated name": {approval.Request{Call: `{"command":"FIRST","command":"SECOND"}`}, "FIRST SECOND", ""},
		"not JSON":      {approval.Request{Call: `{ ls; } && EVIL`}, "EVIL", ""},
		"whole diff":    {approval.Request{Call: write, Diff: diff}, "NEW CHECK", "CONTENT"},
		"no diff":       {approval.Request{Call: write, Diff: "\\ too large"}, "CONTENT", ""},
		"typing": {
			approval.Request{Tool: "host_shell_send", Call: `{"text":"TYPED","keys":["KEY"]}`}, "TYPED KEY", "<dt>text",
		},
		"only once": {approval.Request{Call: "trust", OnlyOnce: true}, "trust", "allow-for"},
	} {
		queue := new(approval.Queue)
		ask(t, queue, test.request)
		page := enter(t, serve(t, console.Access{Approvals: console.QueueApprovals(queue, nil)})).page("approvals")
		_, card, _ := strings.Cut(page, "<article")
		inSight, _, _ := strings.Cut(card, `<details class="raw">`)
		for word := range strings.FieldsSeq(test.shown) {
			assert.Contains(t, inSight, word, name)
		}
		if test.spare != "" {
			assert.NotContains(t, inSight, test.spare, name)
		}
	}
}

func TestAnAnswerCoversSudoOnlyByTheChoiceThatSaysSo(t *testing.T) {
	queue := new(approval.Queue)
	r := enter(t, serve(t, console.Access{Approvals: console.QueueApprovals(queue, nil)}))
	for covers, sudo := range map[string]bool{"call": false, "class": false, "class-sudo": true} {
		ask(t, queue, approval.Request{Host: covers, Class: approval.Write, Sudo: true})
		id := queue.List()[0].ID
		r.send("approvals/"+id+"/allow-for", url.Values{"covers": {"everything"}, "for": {"1h"}})
		require.Len(t, queue.List(), 1)
		r.send("approvals/"+id+"/allow-for", url.Values{"covers": {covers}, "for": {"1h"}})
		require.Len(t, queue.Standing(), 1)
		assert.Equal(t, sudo, queue.Standing()[0].WithSudo, covers)
		r.send("approvals/"+id+"/withdraw", url.Values{})
	}
}
