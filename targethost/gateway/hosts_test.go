package gateway_test

import (
	"encoding/json"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

func TestSavedSignInWorksAndCannotBeReadBack(t *testing.T) {
	s := savedSite(t, "web")
	s.restart()
	agent := s.start(api.RunSettings{})
	assert.Equal(t, "[masked:web.sudo_password]\n", agent.run("web", "echo '"+s.password("web")+"'").Stdout)

	keyLine := strings.Split(s.servers["web"].SignIn().Keys[0].PEM.Reveal(), "\n")[3]
	for _, path := range []string{"/v1/hosts", "/v1/hosts/web", "/v1/runs", agent.path(), agent.path() + "/network", "/v1/tokens"} {
		answer := string(ask[json.RawMessage](s, "GET", path, nil))
		for _, secret := range []string{keyLine, s.password("web"), agent.Token.Reveal(), s.operatorToken(), "sign_in"} {
			assert.NotContains(t, answer, secret, path)
		}
	}
	s.leavesNo(keyLine, s.password("web"), agent.Token.Reveal())
}

func TestHostThatCannotWorkIsNotSaved(t *testing.T) {
	s := newSite(t, "web", "db").save(api.Space{}, "db")
	for name, c := range map[string]struct {
		change func(*api.NewHost)
		want   fault.Code
	}{
		"no key to trust":     {func(h *api.NewHost) { h.Fingerprint = "" }, fault.HostKeyUnknown},
		"another key":         {func(h *api.NewHost) { h.Fingerprint = s.fingerprint("db") }, fault.HostKeyChanged},
		"no fingerprint":      {func(h *api.NewHost) { h.Fingerprint = "yes" }, fault.BadArguments},
		"no sign-in":          {func(h *api.NewHost) { h.SignIn = api.SignIn{} }, fault.SignInMissing},
		"wrong password":      {func(h *api.NewHost) { h.SignIn = api.SignIn{Password: mask.NewSecret("", "hunter2hunter2")} }, fault.SignInFailed},
		"no key file":         {func(h *api.NewHost) { h.SignIn.Key = mask.NewSecret("", "hunter2hunter2") }, fault.BadKey},
		"this computer":       {func(h *api.NewHost) { h.Address = "ann@127.0.0.1" }, fault.AddressRefused},
		"no account":          {func(h *api.NewHost) { h.Address = "web.test" }, fault.BadAddress},
		"password in address": {func(h *api.NewHost) { h.Address = "ann:hunter2hunter2@web.test" }, fault.BadAddress},
		"a path for a name":   {func(h *api.NewHost) { h.Name = "../web" }, fault.BadArguments},
		"a path for a space":  {func(h *api.NewHost) { h.Workspace = "a/live" }, fault.BadArguments},
		"other environment":   {func(h *api.NewHost) { h.Environment = "prod" }, fault.BadArguments},
		"taken name":          {func(h *api.NewHost) { h.Name = "DB" }, api.ErrConflict},
		"colliding logs":      {func(h *api.NewHost) { h.Name = "db-shell-1" }, api.ErrConflict},
	} {
		host := s.newHost("web")
		c.change(&host)
		err := s.try("POST", "/v1/hosts", host)
		require.ErrorIs(t, err, c.want, name)
		assert.NotContains(t, err.Error(), "hunter2", name)
	}
	assert.Len(t, ask[[]api.Host](s, "GET", "/v1/hosts", nil), 1)
}

func TestScanSignsInNowhere(t *testing.T) {
	s := newSite(t, "web")
	key := ask[api.HostKey](s, "POST", "/v1/scans", api.Scan{Address: s.newHost("web").Address})
	assert.Equal(t, api.HostKey{Type: "ssh-ed25519", Fingerprint: s.fingerprint("web")}, key)
	assert.Zero(t, s.servers["web"].Counts().SignIns)
}

func TestPolicyIsCheckedAtEachConnectInEveryMode(t *testing.T) {
	s := savedSite(t, "web")
	s.config.Policy.Networks = []netip.Prefix{netip.MustParsePrefix("192.168.7.0/24")}
	s.restart()
	before := s.servers["web"].Counts().Connections
	assert.Equal(t, "address_refused", s.start(api.RunSettings{Mode: api.LogOnly}).run("web", "true").Code)
	assert.Equal(t, before, s.servers["web"].Counts().Connections)
}

func TestRunSeesItsOwnSpaceAlone(t *testing.T) {
	s := newSite(t, "web", "live", "other")
	s.save(api.Space{}, "web").save(api.Space{Environment: api.Live}, "live").save(api.Space{Workspace: "default2"}, "other")
	agent := s.start(api.RunSettings{Mode: api.LogOnly})
	assert.Equal(t, []struct{ ID string }{{"web"}}, agent.call("host_list", fields{}).Hosts)
	for _, name := range []string{"live", "other"} {
		assert.Equal(t, "unknown_host", agent.run(name, "true").Code)
		require.ErrorIs(t, s.try("POST", "/v1/runs", api.RunSettings{Allow: []string{name}}), fault.UnknownHost)
		require.ErrorIs(t, s.try("PATCH", agent.path()+"/network", api.NetworkChange{Allow: []string{name}}), fault.UnknownHost)
		require.ErrorIs(t, s.try("DELETE", "/v1/hosts/"+name, nil), api.ErrNotFound)
	}
	assert.Len(t, ask[[]api.Host](s, "GET", "/v1/hosts?workspace=default", nil), 2)
	assert.Len(t, ask[[]api.Host](s, "GET", "/v1/hosts?environment=live", nil), 1)
}

func TestRunMayHaveMoreHostsThanAManifest(t *testing.T) {
	s := newSite(t, "web")
	for name := range strings.FieldsSeq("a b c d e f") {
		host := s.newHost("web")
		host.Name = name
		require.NoError(t, s.try("POST", "/v1/hosts", host))
	}
	agent := s.start(api.RunSettings{})
	assert.Equal(t, "hi\n", agent.run("f", "echo hi").Stdout)
	completed, err := receipt.Verify(ask[api.Run](s, "DELETE", agent.path(), nil).Dir, nil)
	require.NoError(t, err)
	assert.Len(t, completed.Hosts, 6)
}

func TestChangedKeyStopsEveryRunUntilItIsPinned(t *testing.T) {
	s := savedSite(t, "web", "db")
	connected, asking, late := s.start(api.RunSettings{}), s.start(api.RunSettings{Ask: approval.AskAll}), s.start(api.RunSettings{})
	require.Empty(t, connected.run("web", "true").Code)
	require.Empty(t, connected.call("host_run", fields{"host": "db", "command": "sleep 600", "background": true}).Code)
	waiting := asking.begin("web", "touch approved")
	s.nextApproval()

	old := s.fingerprint("web")
	require.NoError(t, s.servers["web"].ChangeHostKeys())
	signIns := s.servers["web"].Counts().SignIns
	assert.Equal(t, "host_key_changed", late.run("web", "true").Code)
	assert.Contains(t, connected.run("web", "true").Message, "hostlink hosts pin web", "though its connection is still up")
	assert.Equal(t, "approval_denied", (<-waiting).Code)
	assert.True(t, ask[api.Host](s, "GET", "/v1/hosts/web", nil).KeyChanged)
	require.ErrorIs(t, s.try("PATCH", "/v1/hosts/web", api.HostChange{Fingerprint: old}), fault.HostKeyChanged)
	require.ErrorIs(t, s.try("PATCH", "/v1/hosts/web", api.HostChange{SignIn: api.SignIn{Password: mask.NewSecret("", "another one")}}), fault.HostKeyChanged)
	assert.Equal(t, signIns, s.servers["web"].Counts().SignIns)

	assert.False(t, ask[api.Host](s, "PATCH", "/v1/hosts/web", api.HostChange{Fingerprint: s.fingerprint("web")}).KeyChanged)
	assert.Equal(t, "back\n", connected.run("web", "echo back").Stdout)
	assert.Equal(t, "back\n", late.run("web", "echo back").Stdout)
	assert.Equal(t, signIns+3, s.servers["web"].Counts().SignIns, "no connection of the old key is kept")
	assert.NoFileExists(t, filepath.Join(s.servers["web"].Dir(), "approved"))

	shown := ask[api.Run](s, "GET", connected.path(), nil)
	assert.Len(t, shown.Jobs["db"], 1, "another host's job lives on")
	assert.Equal(t, old, shown.Activity[0].HostKey)
	assert.Equal(t, s.fingerprint("web"), shown.Activity[3].HostKey)
	completed, err := receipt.Verify(ask[api.Run](s, "DELETE", connected.path(), nil).Dir, nil)
	require.NoError(t, err)
	assert.Equal(t, old, completed.Hosts[1].HostKey.Fingerprint)
	assert.Contains(t, strings.Join(completed.Hosts[1].Notes, " "), s.fingerprint("web"))
}

func TestChangedKeyIsRememberedAcrossARestart(t *testing.T) {
	s := savedSite(t, "web")
	require.NoError(t, s.servers["web"].ChangeHostKeys())
	assert.Equal(t, "host_key_changed", s.start(api.RunSettings{}).run("web", "true").Code)
	s.restart()
	before := s.servers["web"].Counts().Connections
	assert.Equal(t, "host_key_changed", s.start(api.RunSettings{}).run("web", "true").Code)
	assert.Equal(t, before, s.servers["web"].Counts().Connections)
}

func TestPinVoidsWhatWasAskedUnderTheOldKey(t *testing.T) {
	s := savedSite(t, "web")
	waiting := s.start(api.RunSettings{Ask: approval.AskAll}).begin("web", "touch approved")
	pending := s.nextApproval()
	require.NoError(t, s.servers["web"].ChangeHostKeys())
	require.NoError(t, s.try("PATCH", "/v1/hosts/web", api.HostChange{Fingerprint: s.fingerprint("web")}))
	require.ErrorIs(t, s.try("POST", "/v1/approvals/"+pending.ID+"/allow", nil), api.ErrNotFound)
	assert.Equal(t, "approval_denied", (<-waiting).Code)
	assert.NoFileExists(t, filepath.Join(s.servers["web"].Dir(), "approved"))
}

func TestPinVoidsAnApprovedCallThatIsNotYetSent(t *testing.T) {
	s := savedSite(t, "web")
	held := s.holdNextDial()
	waiting := s.start(api.RunSettings{Ask: approval.AskAll}).begin("web", "touch approved")
	require.NoError(t, s.try("POST", "/v1/approvals/"+s.nextApproval().ID+"/allow", nil))
	release := <-held
	defer close(release)
	require.NoError(t, s.servers["web"].ChangeHostKeys())
	require.NoError(t, s.try("PATCH", "/v1/hosts/web", api.HostChange{Fingerprint: s.fingerprint("web")}))
	assert.Equal(t, "link_lost", (<-waiting).Code)
	assert.Zero(t, s.servers["web"].Counts().Commands)
}

func TestRemovedHostAndReplacedSignInLeaveTheOpenRuns(t *testing.T) {
	s := savedSite(t, "web", "db")
	agent := s.start(api.RunSettings{})
	require.Empty(t, agent.run("web", "true").Code)
	require.NoError(t, s.try("DELETE", "/v1/hosts/web", nil))
	s.save(api.Space{}, "web")
	require.NoError(t, s.try("PATCH", "/v1/hosts/db", api.HostChange{SignIn: api.SignIn{Password: mask.NewSecret("", s.password("db"))}}))
	next := s.start(api.RunSettings{})
	for _, name := range []string{"web", "db"} {
		assert.Equal(t, "unknown_host", agent.run(name, "true").Code)
		assert.Equal(t, "hi\n", next.run(name, "echo hi").Stdout)
	}
	assert.Equal(t, 2, s.servers["db"].Counts().Passwords)
}

func TestChangedKeyThatOnlyAnExtraConnectionMeetsStopsCallsToo(t *testing.T) {
	s := newSite(t)
	s.serve("web", hosttest.Options{MaxSessions: 1})
	agent := s.save(api.Space{}, "web").start(api.RunSettings{})
	require.Empty(t, agent.call("host_run", fields{"command": "sleep 600", "background": true}).Code)
	waiting := s.start(api.RunSettings{Ask: approval.AskAll}).begin("web", "touch approved")
	s.nextApproval()
	require.NoError(t, s.servers["web"].ChangeHostKeys())
	agent.begin("web", "true") // the job has the one session of the first connection
	assert.Equal(t, "approval_denied", (<-waiting).Code)
	assert.Equal(t, "host_key_changed", agent.run("web", "true").Code)
	s.servers["web"].DropConnections() // or the run's end would wait to stop the job
}
