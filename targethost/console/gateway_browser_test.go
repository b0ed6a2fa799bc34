//go:build browser && unix

package console_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

func TestBrowserAddsAHostAndPinsItsChangedKey(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	b := openTab(t, s.link(s.operator))
	b.click(`#areas [href="hosts"]`)
	b.see("main", "No hosts yet")
	b.click("#add")
	b.fill("[name=name]", hostile)
	b.fill("[name=address]", s.server.Config().Address.String())
	b.click("#scan")
	b.see("#notice", "name")
	b.fill("[name=name]", "web")
	b.picture("host-new")
	b.click("#scan")
	old := s.server.Config().HostKeys.Pin
	b.see("main", old)
	assert.Zero(t, s.server.Counts().SignIns)
	b.click("[name=fingerprint]")
	b.fill("[name=key]", s.server.SignIn().Keys[0].PEM.Reveal())
	b.picture("host-new-key")
	b.click("#save")
	b.see("tbody", "Pinned")

	require.NoError(t, s.server.ChangeHostKeys())
	_, run := s.startRun(api.RunSettings{})
	require.Equal(t, "host_key_changed", run("web", "true"))
	b.see("tbody", "Key changed")
	b.see("#count-hosts", "1")
	b.picture("hosts")
	b.click(".row-link")
	b.see("#pinned", old)
	b.see("#shown", ssh.FingerprintSHA256(s.server.HostKeys()[0]))
	b.picture("host-changed")
	assert.Equal(t, "false", b.value(`document.querySelector("#pin").form.checkValidity()`), "until it is compared")
	b.click("[name=fingerprint]")
	b.click("#pin")
	b.see("#notice", "The key is pinned.")
	assert.Empty(t, run("web", "true"))

	b.click("#remove")
	b.see("main", "No hosts yet")
}

func TestBrowserGovernsAGatewaysRun(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.saveHost("web", "")
	s.saveHost("db", "")
	started, run := s.startRun(api.RunSettings{Label: hostile, Allow: []string{"web"}})
	b := openTab(t, s.link(s.operator))
	b.click(`#areas [href="runs"]`)
	b.click(".row-link")
	b.click("#network")
	b.see("#mode", "enforce")
	require.Equal(t, "denied", run("db", hostile))
	b.see("#events", "denied")
	b.see("#events", hostileShown)
	b.see("#host-db", "Called, but not listed")
	b.staysText()

	b.click("#switch")
	b.see("#notice", "The new mode")
	b.see("#mode", "log-only")
	assert.Empty(t, run("db", "uptime"))
	b.click("#host-db [name=allow]")
	b.see("#notice", "The new list")
	b.see("#host-db", "On the list")
	assert.Empty(t, run("db", "df -h"))
	b.picture("network")

	b.fill("#classes", "write,destructive")
	b.click("#ask button")
	b.see("#notice", "Saved for the run")
	b.fill("#host-db select", "none")
	b.click("#host-db [name=host]")
	b.see("#notice", "Saved for db")
	assert.Equal(t, "write,destructive,none", b.value(`["#classes", "#host-db select"].map(s => document.querySelector(s).value)`))
	assert.Empty(t, run("db", "touch unasked"))
	done := make(chan string, 1)
	go func() { done <- run("web", "touch asked") }()
	b.click(`#areas [href="approvals"]`)
	b.see(".card", "default/test")
	b.click(".card .primary")
	assert.Empty(t, <-done)

	b.click(`#areas [href="runs"]`)
	b.click(".row-link")
	b.click(".stop")
	b.see("#verdict", "Intact")
	assert.Equal(t, "transport", run("web", "true"))
	shown, err := s.operator.Run(s.ctx, started.ID, 1)
	require.NoError(t, err)
	assert.Equal(t, "operator", shown.Activity[0].Approval.By)
}

func TestBrowserShowsAHostsFolderAsText(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.saveHost("web", "")
	_, run := s.startRun(api.RunSettings{})
	require.Empty(t, run("web", "mkdir -p '"+strings.ReplaceAll(hostile, "'", `'\''`)+"'"))
	s.saveHost("odd", hostile)
	b := openTab(t, s.link(s.operator))
	b.click(`#areas [href="hosts"]`)
	b.click(`[href$="/odd"]`)
	b.staysText()
}

func TestBrowserApprovesAnObservationWithItsCode(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	token, ask := s.observe(hostile + "\n")
	b := openTab(t, s.address+"/console")
	b.fill("[name=token]", token.Reveal())
	b.press("\r")
	b.see("main", "No request is open")

	ask("The checkout page is slow")
	b.see(".card", "host.load")
	b.picture("requests")
	b.click(".refuse")
	b.see("#notice", "The request is denied.")
	b.see("main", "No request is open")

	ask(hostile)
	b.staysText()
	b.click(".send-code")
	b.see("#notice", "on its way")
	<-s.codes
	b.fill("#code", "wrong")
	b.click("#approve")
	b.see("#notice", "That code is wrong")
	b.click(".send-code")
	b.see("#notice", "on its way")
	code := <-s.codes
	assert.NotContains(t, b.value("document.documentElement.outerHTML"), code)
	b.fill("#code", strings.ToLower(code))
	b.picture("request-code")
	b.click("#approve")
	b.see("#request", "Succeeded")
	b.see("#request pre", "onerror")
	b.staysText()

	b.click(`#areas [href="audit"]`)
	b.see("tbody", "grant.used")
	b.see("tbody", "request.denied")
	b.picture("audit")
}
