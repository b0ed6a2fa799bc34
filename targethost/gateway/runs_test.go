package gateway_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/gateway/api"
)

func TestRunsAreListedShownAndEnded(t *testing.T) {
	s := savedSite(t, "web")
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	s.config.SigningKey = private
	s.restart()
	first, second := s.start(api.RunSettings{Label: "first"}), s.start(api.RunSettings{})
	assert.Equal(t, second.ID, ask[[]api.Run](s, "GET", "/v1/runs", nil)[0].ID)
	first.call("host_run", fields{"command": "sleep 600", "background": true})
	shell := first.call("host_shell_open", fields{}).Shell
	first.call("host_run", fields{"command": "cat; echo; exit 3", "stdin": "four"})

	listed := ask[[]api.Run](s, "GET", "/v1/runs", nil)[0]
	assert.Equal(t, "first", listed.Settings.Label)
	assert.Equal(t, []string{shell}, listed.Shells["web"])
	assert.Len(t, listed.Jobs["web"], 1)
	activity := ask[api.Run](s, "GET", first.path()+"?limit=1", nil).Activity
	require.Len(t, activity, 1)
	last := activity[0]
	assert.Equal(t, []any{"cat; echo; exit 3", 3, int64(4), int64(5), s.fingerprint("web")},
		[]any{last.Command, *last.ExitStatus, last.BytesIn, last.BytesOut, last.HostKey})

	ended := ask[api.Run](s, "DELETE", first.path(), nil)
	completed, err := receipt.Verify(ended.Dir, public)
	require.NoError(t, err)
	assert.Equal(t, receipt.Complete, completed.State)
	assert.Equal(t, 3, completed.Hosts[0].Calls)
	require.ErrorIs(t, first.client.Do(t.Context(), "POST", api.MCPPath, nil, nil), api.ErrUnauthorized)
	require.ErrorIs(t, s.try("GET", first.path(), nil), api.ErrNotFound)
	assert.Equal(t, "hi\n", second.run("web", "echo hi").Stdout)
}

func TestBadSettingsStartNothing(t *testing.T) {
	s := savedSite(t, "web")
	for settings, want := range map[string]fault.Code{
		`{"allow":["wbe"]}`:             fault.UnknownHost,
		`{"ask_by_host":{"wbe":"all"}}`: fault.UnknownHost,
		`{"environment":"live"}`:        fault.UnknownHost,
		`{"alow":["web"]}`:              fault.BadArguments,
		`{"ask":"writes"}`:              fault.BadArguments,
		`{"mode":"off"}`:                fault.BadArguments,
		`{"ask_seconds":-1}`:            fault.BadArguments,
	} {
		require.ErrorIs(t, s.try("POST", "/v1/runs", json.RawMessage(settings)), want, settings)
	}
	assert.Empty(t, ask[[]api.Run](s, "GET", "/v1/runs", nil))
	assert.NoDirExists(t, filepath.Join(s.config.Dir, "runs"))
}

func TestRestartCompletesEveryReceipt(t *testing.T) {
	s := savedSite(t, "web")
	agent := s.start(api.RunSettings{})
	agent.run("web", "true")
	// A copy of the folder is what a kill at this moment would leave.
	killed := t.TempDir()
	require.NoError(t, os.CopyFS(killed, os.DirFS(s.config.Dir)))
	require.NoError(t, filepath.Walk(killed, func(path string, _ os.FileInfo, _ error) error { return os.Chmod(path, 0o700) }))

	for dir, want := range map[string]receipt.State{s.config.Dir: receipt.Complete, killed: receipt.CutOff} {
		s.stop()
		s.config.Dir = dir
		s.open()
		shown := ask[api.Run](s, "GET", agent.path(), nil)
		assert.Equal(t, want, shown.State)
		assert.Len(t, shown.Activity, 1)
		assert.True(t, shown.LastUsed.After(shown.Started))
		completed, err := receipt.Verify(shown.Dir, nil)
		require.NoError(t, err)
		assert.Equal(t, want, completed.State)
		require.ErrorIs(t, s.client(agent.Token.Reveal()).Do(t.Context(), "POST", api.MCPPath, nil, nil), api.ErrUnauthorized)
		require.ErrorIs(t, s.try("PATCH", agent.path()+"/network", api.NetworkChange{Mode: api.LogOnly}), api.ErrConflict)
		assert.Equal(t, "hi\n", s.start(api.RunSettings{}).run("web", "echo hi").Stdout)
		require.NoError(t, s.try("DELETE", agent.path(), nil))
	}
}

func TestApprovals(t *testing.T) {
	s := savedSite(t, "web", "db")
	agent := s.start(api.RunSettings{AskByHost: map[string]approval.Classes{"db": approval.AskWrite}})
	assert.Empty(t, agent.run("web", "touch free").Code)
	assert.Empty(t, agent.run("db", "ls").Code)

	waiting := agent.begin("db", "echo once >>log; cat log")
	pending := s.nextApproval()
	assert.Equal(t, []api.Approval{pending}, ask[[]api.Approval](s, "GET", "/v1/approvals", nil))
	allow := "/v1/approvals/" + pending.ID + "/allow"
	require.ErrorIs(t, agent.client.Do(t.Context(), "POST", allow, nil, nil), api.ErrForbidden)
	require.NoError(t, s.try("POST", allow, nil))
	assert.Equal(t, "once\n", (<-waiting).Stdout)
	require.ErrorIs(t, s.try("POST", allow, nil), api.ErrNotFound)

	waiting = agent.begin("db", "rm log")
	require.NoError(t, s.try("POST", "/v1/approvals/"+s.nextApproval().ID+"/deny", api.Denial{Reason: "keep it"}))
	assert.Contains(t, (<-waiting).Message, "keep it")
	activity := ask[api.Run](s, "GET", agent.path(), nil).Activity
	assert.Equal(t, &receipt.Approval{Class: "write", Allowed: true, By: "operator"}, activity[2].Approval)
	assert.Equal(t, &receipt.Approval{Class: "destructive", By: "operator", Reason: "keep it"}, activity[3].Approval)

	waiting = agent.begin("db", "rm log")
	pending = s.nextApproval()
	require.NoError(t, s.try("PATCH", agent.path()+"/network", api.NetworkChange{Deny: []string{"db"}}))
	require.NoError(t, s.try("POST", "/v1/approvals/"+pending.ID+"/allow", nil))
	assert.Equal(t, "denied", (<-waiting).Code, "the list is looked at again after the wait")

	assert.Equal(t, "approval_denied", s.start(api.RunSettings{Ask: approval.AskAll, AskSeconds: 1}).run("db", "rm log").Code)
	assert.FileExists(t, filepath.Join(s.servers["db"].Dir(), "log"))
}

func TestACallThatWaitsWhenTheGatewayStopsFailsWithACode(t *testing.T) {
	s := savedSite(t, "web")
	waiting := s.start(api.RunSettings{Ask: approval.AskAll}).begin("web", "true")
	s.nextApproval()
	s.stop()
	answer := <-waiting
	assert.Equal(t, "cancelled", answer.Code, answer.Message)
}

func TestACallToNoHostOfTheRunIsListedUnderTheNameThatItGave(t *testing.T) {
	s := savedSite(t, "web")
	agent := s.start(api.RunSettings{})
	assert.Equal(t, "unknown_host", agent.run("db", "true").Code)
	run, err := s.operator.Run(t.Context(), agent.ID, 1)
	require.NoError(t, err)
	call := run.Activity[0]
	assert.Equal(t, []string{"db", "", ""}, []string{call.AskedHost, call.Host, call.HostKey})
}

func TestASecretThatCameAfterTheRunBeganIsNotSentAsText(t *testing.T) {
	s := savedSite(t, "web")
	agent := s.start(api.RunSettings{})
	late := api.NewSecret{Name: "late", Value: mask.NewSecret("", "a late value"), Hosts: []string{"web"}}
	_, err := s.operator.AddSecret(t.Context(), late)
	require.NoError(t, err)
	assert.Equal(t, "bad_arguments", agent.call("host_run", fields{"command": "cat", "stdin": "[secret:late]"}).Code)
}

func decisions(network api.Network) (all []string) {
	for _, event := range network.Events {
		all = append(all, event.Host+" "+event.Network)
	}
	return all
}

func TestNetworkModes(t *testing.T) {
	s := savedSite(t, "web", "db")
	agent := s.start(api.RunSettings{Allow: []string{"web"}})
	path, before := agent.path()+"/network", s.servers["db"].Counts().Connections
	agent.run("web", "true")
	assert.Contains(t, agent.run("db", "true").Message, "allow db with hostlink runs network "+agent.ID)
	assert.Equal(t, before, s.servers["db"].Counts().Connections)

	require.NoError(t, s.try("PATCH", path, api.NetworkChange{Mode: api.LogOnly}))
	assert.Equal(t, "hi\n", agent.run("db", "echo hi").Stdout)
	assert.Equal(t, []string{"db"}, ask[api.Network](s, "PATCH", path, api.NetworkChange{Mode: api.Enforce}).Missing)
	assert.Equal(t, "denied", agent.run("db", "true").Code)
	require.NoError(t, s.try("PATCH", path, api.NetworkChange{Allow: []string{"db"}}))
	agent.run("db", "true")

	network := ask[api.Network](s, "GET", path, nil)
	assert.Equal(t, []string{"web allowed", "db denied", "db unlisted", "db denied", "db allowed"}, decisions(network))
	assert.Equal(t, s.newHost("web").Address, network.Events[0].Connection)
	assert.Empty(t, network.Missing)
}

func TestEmptyListIsNotEveryHost(t *testing.T) {
	s := savedSite(t, "web")
	assert.Equal(t, "denied", s.start(api.RunSettings{Allow: []string{}}).run("web", "true").Code)
	learner := s.start(api.RunSettings{Mode: api.LogOnly})
	learner.run("web", "true")
	assert.Equal(t, []string{"web"}, ask[api.Network](s, "GET", learner.path()+"/network", nil).Missing)
}

func TestStandInSecrets(t *testing.T) {
	const value = "s3cret-of-the-database"
	s := savedSite(t, "web", "db")
	secret := ask[api.Secret](s, "POST", "/v1/secrets", api.NewSecret{Name: "dbpass", Value: mask.NewSecret("", value), Hosts: []string{"db"}})
	s.restart()
	agent := s.start(api.RunSettings{})
	use := func(v *visitor, host string) outcome {
		return v.call("host_run", fields{"host": host, "command": `echo "$P" | tee got`, "env": fields{"P": secret.StandIn}})
	}
	assert.Equal(t, "[masked:dbpass]\n", use(agent, "db").Stdout)
	got, err := os.ReadFile(filepath.Join(s.servers["db"].Dir(), "got"))
	require.NoError(t, err)
	assert.Equal(t, value+"\n", string(got))
	assert.Equal(t, "secret_leak", use(agent, "web").Code)
	assert.Equal(t, []string{"db injected", "web leak"}, decisions(ask[api.Network](s, "GET", agent.path()+"/network", nil)))
	assert.NotContains(t, string(ask[json.RawMessage](s, "GET", "/v1/secrets", nil)), "value")
	s.leavesNo(value)

	require.NoError(t, s.try("DELETE", "/v1/hosts/db", nil))
	later := s.save(api.Space{}, "db").start(api.RunSettings{})
	assert.Equal(t, "secret_leak", use(later, "db").Code, "a new host of the same name inherits nothing")
	for _, holder := range []*visitor{agent, later} {
		require.ErrorIs(t, s.try("DELETE", "/v1/secrets/dbpass", nil), api.ErrConflict)
		require.NoError(t, s.try("DELETE", holder.path(), nil))
	}
	require.NoError(t, s.try("DELETE", "/v1/secrets/dbpass", nil))
}

func TestSecretThatCannotBeKeptIsRefused(t *testing.T) {
	s := newSite(t, "web", "db").save(api.Space{}, "web")
	add := func(name, value string, hosts ...string) error {
		return s.try("POST", "/v1/secrets", api.NewSecret{Name: name, Value: mask.NewSecret("", value), Hosts: hosts})
	}
	require.ErrorIs(t, add("a", "short", "web"), api.ErrBadArguments)
	require.ErrorIs(t, add("a", "Latin-1 \xe9", "web"), api.ErrBadArguments)
	require.ErrorIs(t, add("a", "long enough"), api.ErrBadArguments)
	require.ErrorIs(t, add("a", "long enough", "db"), fault.UnknownHost)
	require.ErrorIs(t, add("a", strings.Repeat("x", 65<<10), "web"), fault.TooLarge)
	require.ErrorIs(t, add("a", "user:"+s.password("web"), "web"), fault.SecretLeak)
	require.NoError(t, add("a", s.password("db"), "web"))
	require.ErrorIs(t, add("a", "long enough", "web"), api.ErrConflict)
	require.ErrorIs(t, s.try("POST", "/v1/hosts", s.newHost("db")), fault.SecretLeak)
}

// The benchmark does the same with 200 runs.
func TestManyRunsCallAtOnce(t *testing.T) {
	const runs, calls = 24, 3
	s := savedSite(t, "web")
	agents := make([]*visitor, runs)
	for i := range agents {
		agents[i] = s.start(api.RunSettings{})
	}
	before, err := os.ReadFile(filepath.Join(s.config.Dir, "gateway.db"))
	require.NoError(t, err)
	var calling sync.WaitGroup
	for _, agent := range agents {
		calling.Go(func() {
			for n := range calls {
				word := fmt.Sprintf("%s-%d", agent.ID, n)
				assert.Equal(t, outcome{Stdout: word + "\n"}, agent.run("web", "echo "+word))
			}
		})
	}
	calling.Wait()
	after, err := os.ReadFile(filepath.Join(s.config.Dir, "gateway.db"))
	require.NoError(t, err)
	assert.True(t, bytes.Equal(before, after), "a call wrote to the store")
	for _, agent := range agents {
		activity := ask[api.Run](s, "GET", agent.path(), nil).Activity
		require.Len(t, activity, calls)
		for n, call := range activity {
			assert.Equal(t, fmt.Sprintf("echo %s-%d", agent.ID, n), call.Command)
		}
	}
}

func TestOneRunCannotCrowdOutAnother(t *testing.T) {
	const limit = 128
	s := savedSite(t, "web")
	greedy := s.start(api.RunSettings{Ask: approval.AskAll})
	var waiting []<-chan outcome
	for range limit {
		waiting = append(waiting, greedy.begin("web", "true"))
	}
	seen := 0
	for _, err := range s.operator.WatchApprovals(t.Context(), api.Space{}) {
		require.NoError(t, err)
		if seen++; seen == limit {
			break
		}
	}
	assert.Equal(t, "busy", greedy.run("web", "one too many").Code)
	logged := ask[api.Run](s, "GET", greedy.path(), nil).Activity
	require.Len(t, logged, 1)
	assert.Equal(t, []string{"one too many", "busy"}, []string{logged[0].Command, logged[0].Error})
	assert.Equal(t, "hi\n", s.start(api.RunSettings{}).run("web", "echo hi").Stdout)
	require.NoError(t, s.try("DELETE", greedy.path(), nil))
	for _, call := range waiting {
		assert.NotEmpty(t, (<-call).Code)
	}
	assert.Empty(t, ask[[]api.Approval](s, "GET", "/v1/approvals", nil))
}
