//go:build browser

package console_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/console"
)

func TestBrowserAllowsAndDenies(t *testing.T) {
	t.Parallel()
	queue := new(approval.Queue)
	b := openTab(t, serve(t, console.Access{Approvals: console.QueueApprovals(queue,
		func(approval.Request) console.Origin { return console.Origin{Server: hostile, RunID: hostile} })}))
	b.see("main", "Nothing is waiting")
	b.picture("approvals-empty")

	call, err := json.Marshal(map[string]string{"command": hostile, hostile: hostile, "stdin": "a\n" + hostile})
	require.NoError(t, err)
	denied := ask(t, queue, approval.Request{
		Run: hostile, Host: hostile, Tool: hostile, Class: hostile, Intent: hostile, Call: string(call),
		Digest: hostile, Found: hostile, Diff: "@@ -1 +1 @@\n-a\n+" + hostile, Sudo: true,
	})
	b.see(".ask > .code", hostileShown)
	b.click(".while summary")
	b.staysText()
	b.picture("approvals-hostile")
	b.fill("[name=reason]", "not on a Friday")

	restart := approval.Request{Host: "web", Tool: "host_run", Class: approval.Write, Call: `{"command":"restart"}`}
	allowed := ask(t, queue, restart)
	b.see("#count-approvals", "2")
	b.until(`document.title.startsWith("(2) ")`)
	b.press("\r") // the new card has taken neither the focus nor the reason
	assert.Equal(t, approval.Decision{By: "ann", Reason: "not on a Friday"}, receive(t, denied))

	b.until(`document.querySelectorAll(".ask").length == 1`)
	b.click(".allow")
	assert.Equal(t, approval.Decision{Allowed: true, By: "ann"}, receive(t, allowed))
	b.see("main", "Nothing is waiting")

	allowed = ask(t, queue, restart)
	b.click(".while summary")
	b.fill("[name=covers]", "class")
	b.click(".while .allow")
	assert.True(t, receive(t, allowed).Allowed)
	b.see("#standing", "Write calls on web, without sudo")
	b.picture("approvals-standing")
	b.click(".withdraw")
	b.until(`!document.querySelector(".withdraw")`)
	assert.Empty(t, queue.Standing())
}

func TestBrowserLocksACardThatHasMoved(t *testing.T) {
	t.Parallel()
	queue := new(approval.Queue)
	for _, command := range []string{"harmless", "harmful"} {
		ask(t, queue, approval.Request{Host: "web", Call: command})
	}
	b := openTab(t, serve(t, console.Access{Approvals: console.QueueApprovals(queue, nil)}))
	b.until(`!addEventListener("moved", ({ target }) =>
		target.id == "cards" && (window.locked ??= target.querySelector(".allow").disabled))`)
	b.click(".allow")
	b.until(`"locked" in window && document.querySelectorAll(".ask").length == 1`)
	assert.Equal(t, "true", b.value(`window.locked`))
	assert.Equal(t, "main", b.value(`document.activeElement.id`))
}

func TestBrowserRepliesToASignIn(t *testing.T) {
	t.Parallel()
	queue, reply := new(approval.Queue), make(chan string, 1)
	go func() {
		text, _ := queue.Ask(t.Context(), approval.Question{
			Host: hostile, Hidden: true, Text: hostile + " Visit https://login.test/a?b=c, or javascript:alert(1)",
		})
		reply <- text
	}()
	b := openTab(t, serve(t, console.Access{Approvals: console.QueueApprovals(queue, nil)}))
	b.staysText()
	b.picture("approvals-question")
	assert.Equal(t, "https://login.test/a?b=c", b.value(`[...document.querySelectorAll(".question a")]`))
	b.fill("[name=reply][type=password]", " 123456")
	b.press("\r")
	assert.Equal(t, " 123456", receive(t, reply))
}

func TestBrowserFollowsACardsLinkOnlyAfterEntry(t *testing.T) {
	t.Parallel()
	queue := new(approval.Queue)
	ask(t, queue, approval.Request{Host: "web", Call: "reboot"})
	link := serve(t, console.Access{Approvals: console.QueueApprovals(queue, nil)})
	origin, _, _ := strings.Cut(link, "/enter/")
	card := origin + console.CardLink("", queue.List()[0].ID)

	b := openTab(t, card)
	b.see("main", "Sign in")
	b.picture("entry")
	b.visit(link)
	b.see(".ask", "reboot")
	b.until("setTimeout(() => location.assign(%q))", card)
	b.see(".ask:target", "reboot")

	b.click(".person button")
	b.see("main", "Sign in")
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		require.FailNow(t, "the page sent no answer")
	}
	return value
}
