package runner_test

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"net"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/manifest"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/approval"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/linkevent"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func serve(t *testing.T, id string, options hosttest.Options) (*hosttest.Server, intake.Answer) {
	t.Helper()
	server := hosttest.Serve(t, options)
	return server, intake.Answer{ID: id, Link: server.Config()}
}

func start(t *testing.T, config runner.Config) *runner.Run {
	t.Helper()
	config.Dir = t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel() // the run must outlive it
	run, err := runner.Start(ctx, config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, run.Close()) })
	return run
}

func hostRun(t *testing.T, run *runner.Run, args string) error {
	t.Helper()
	_, err := run.Tools().Call(t.Context(), "host_run", json.RawMessage(args))
	return err
}

func firstHost(t *testing.T, dir string) receipt.Host {
	t.Helper()
	got, err := receipt.Read(dir)
	require.NoError(t, err)
	return got.Hosts[0]
}

func TestTheReceiptSaysHowAHostWasReached(t *testing.T) {
	server, answer := serve(t, "web", hosttest.Options{})
	jump, _ := serve(t, "", hosttest.Options{Name: "jump.test", JumpTo: []*hosttest.Server{server}})
	answer.Typed, answer.Link.Jump = "someone@Web.Example:22", new(jump.Config())
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	config := runner.Config{
		Manifest: &manifest.Manifest{Hosts: []manifest.Host{{ID: "spare"}, {ID: "web", Required: true}}},
		Answers:  intake.Answers{answer}, SigningKey: private,
	}
	run := start(t, config)
	assert.Equal(t, "run in  run in "+run.Dir(), fmt.Sprintf("%#v %#v", config, run))
	require.NoError(t, hostRun(t, run, `{"command":"true"}`))
	require.ErrorIs(t, hostRun(t, run, `{"command":"true","host":"spare"}`), tools.ErrUnknownHost)
	require.NoError(t, run.Close())

	got, err := receipt.Verify(run.Dir(), public)
	require.NoError(t, err)
	require.Len(t, got.Hosts, 1)
	host := got.Hosts[0]
	assert.Equal(t, receipt.Hop{
		Account: answer.Link.Address.User, Server: "Web.Example", Address: server.Addr().Addr().String(), Port: server.Addr().Port(),
		HostKey: receipt.HostKey{Type: "ssh-ed25519", Fingerprint: ssh.FingerprintSHA256(server.HostKeys()[0]), AcceptedIn: "pin"},
		SignIn:  receipt.SignIn{Method: "key", Source: server.SignIn().Source},
	}, host.Hop)
	require.Len(t, host.Jumps, 1)
	assert.Equal(t, ssh.FingerprintSHA256(jump.HostKeys()[0]), host.Jumps[0].HostKey.Fingerprint)
	assert.Equal(t, 1, host.Calls, "the call for another host is in run.log")
}

func TestRefusalsComeBeforeAnythingIsTouched(t *testing.T) {
	server, answer := serve(t, "web", hosttest.Options{})
	needs := func(ids ...string) *manifest.Manifest {
		m, err := manifest.FromIDs(ids...)
		require.NoError(t, err)
		return &m
	}
	for name, refused := range map[string]struct {
		config runner.Config
		want   error
	}{
		"hosted":              {runner.Config{Hosted: true, Manifest: needs("web")}, runner.ErrHostedRun},
		"hosted with no file": {runner.Config{Hosted: true}, runner.ErrHostedRun},
		"an undeclared host":  {runner.Config{Manifest: &manifest.Manifest{}}, runner.ErrUnknownHost},
		"an unanswered host":  {runner.Config{Manifest: needs("web", "db")}, runner.ErrBadArguments},
		"scratch at the top":  {runner.Config{Scratch: "/"}, runner.ErrBadArguments},
		"a misspelt approval": {runner.Config{AskByHost: map[string]approval.Classes{"wbe": approval.AskAll}}, runner.ErrUnknownHost},
		"a misspelt stand-in": {runner.Config{StandIns: []tools.StandIn{{Hosts: []string{"wbe"}}}}, runner.ErrUnknownHost},
	} {
		refused.config.Answers, refused.config.Dir = intake.Answers{answer}, filepath.Join(t.TempDir(), "run")
		_, err := runner.Start(t.Context(), refused.config)
		require.ErrorIs(t, err, refused.want, name)
		assert.NoDirExists(t, refused.config.Dir)
	}
	assert.Zero(t, server.Counts().Connections)
}

func TestHostsConnectAtOnce(t *testing.T) {
	var answers intake.Answers
	var dialling sync.WaitGroup
	for _, id := range []string{"a", "b", "c", "d"} {
		server, answer := serve(t, id, hosttest.Options{})
		dialling.Add(1)
		answer.Link.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			dialling.Done()
			dialling.Wait() // for ever, if they take turns
			return server.DialContext(ctx, network, address)
		}
		answers = append(answers, answer)
	}
	run := start(t, runner.Config{Answers: answers})
	link, ok := run.Link("c")
	require.True(t, ok)
	status, err := link.Run(t.Context(), targethost.Command{Line: "exit 7"})
	require.NoError(t, err)
	assert.Equal(t, 7, status)
	_, ok = run.Link("e")
	assert.False(t, ok)
}

func TestAFailedStartLeavesOnlyItsReceipt(t *testing.T) {
	_, good := serve(t, "good", hosttest.Options{})
	_, slow := serve(t, "slow", hosttest.Options{StallAt: hosttest.Greeting})
	server, bad := serve(t, "bad", hosttest.Options{})
	connected := make(chan struct{})
	good.Link.Observe = func(event linkevent.Event) {
		if event.Kind == linkevent.Connected {
			close(connected)
		}
	}
	bad.Link.SignIn = targethost.SignIn{Password: mask.NewSecret("", "not the password")}
	bad.Link.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		<-connected
		return server.DialContext(ctx, network, address)
	}
	dir := t.TempDir()
	_, err := runner.Start(t.Context(), runner.Config{Answers: intake.Answers{good, slow, bad}, Dir: dir})
	require.ErrorIs(t, err, targethost.ErrSignInFailed)
	got, err := receipt.Verify(dir, nil)
	require.NoError(t, err)
	assert.Contains(t, got.Hosts[2].Notes, "The run did not start: sign_in_failed.")
	// TestMain finds a link that was left open, by its goroutines.
}

func TestLazyAndReconnected(t *testing.T) {
	server, answer := serve(t, "web", hosttest.Options{})
	lost := make(chan struct{}, 1)
	answer.Link.Observe = func(event linkevent.Event) {
		if event.Kind == linkevent.Lost {
			lost <- struct{}{}
		}
	}
	run := start(t, runner.Config{Answers: intake.Answers{answer}, Lazy: true})
	assert.Zero(t, server.Counts().Connections)
	assert.Equal(t, receipt.Hop{Account: answer.Link.Address.User, Server: "server.test", Port: server.Addr().Port()}, firstHost(t, run.Dir()).Hop)

	require.NoError(t, hostRun(t, run, `{"command":"true"}`))
	assert.NotEmpty(t, firstHost(t, run.Dir()).HostKey.Fingerprint, "on disk before the run ends")
	server.DropConnections()
	<-lost
	require.NoError(t, hostRun(t, run, `{"command":"true"}`))
	require.NoError(t, run.Close())
	assert.Equal(t, 1, firstHost(t, run.Dir()).Reconnects)
}

func TestApprovalHostByHost(t *testing.T) {
	_, live := serve(t, "live", hosttest.Options{})
	_, test := serve(t, "test", hosttest.Options{})
	run := start(t, runner.Config{
		Answers:  intake.Answers{live, test},
		Approval: approval.Policy{Ask: approval.AskWrite}, AskByHost: map[string]approval.Classes{"test": 0},
	})
	require.NoError(t, hostRun(t, run, `{"host":"test","command":"touch x"}`))
	require.NoError(t, hostRun(t, run, `{"host":"live","command":"ls"}`))
	require.ErrorIs(t, hostRun(t, run, `{"host":"live","command":"touch x"}`), tools.ErrApprovalDenied)
}

func TestAShortSecretIsWarnedOfAtTheStart(t *testing.T) {
	server, answer := serve(t, "web", hosttest.Options{})
	signIn := server.SignIn()
	signIn.SudoPassword = mask.NewSecret(signIn.SudoPassword.Name, "pi314")
	answer.Link.SignIn = signIn
	var warnings []string
	run := start(t, runner.Config{Answers: intake.Answers{answer}, Warn: func(message string) { warnings = append(warnings, message) }})
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "web.sudo_password")
	assert.NotContains(t, warnings[0], "pi314")
	assert.Contains(t, firstHost(t, run.Dir()).Notes, warnings[0])
}

func TestTheReceiptNotesWhatWasDoneWhileAnswering(t *testing.T) {
	_, answer := serve(t, "web", hosttest.Options{})
	answer.Notes = []string{"The sudo password was tried."}
	run := start(t, runner.Config{Answers: intake.Answers{answer}})
	assert.Contains(t, firstHost(t, run.Dir()).Notes, answer.Notes[0])
}
