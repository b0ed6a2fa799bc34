//go:build linux

package broker

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

// A rig is a world whose target is a real gate, on which host.load counts its runs.
type rig struct {
	*world
	server *hosttest.Server
	dir    string

	at      verb    // the next message of this kind meets trouble
	trouble trouble // nil once it has happened
}

// A trouble takes the place of an exchange with the broker, which pass carries out.
type trouble func(r *rig, pass func()) error

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{world: newWorld(t)}
	r.server, r.dir = r.reachGate()
	r.connector.Client = &http.Client{Transport: r}
	r.program("echo 0.42")
	gate, key := gateIn(r.dir), r.server.Config().HostKeys.Pin
	require.NoError(t, gate.Bootstrap(grant.Route{Project: "shop", Connector: "dc1", Target: "web"}, r.perform(Action{Kind: ShowFingerprint}).Text))
	r.probe(key)
	r.perform(Action{Kind: Confirm, Subject: "web", HostKey: key})
	r.editPolicy(func(p *Policy) { p.Unattended = []string{"host.load"} })
	_, err := gate.Apply([]byte(r.perform(Action{Kind: ShowAuthority, Subject: "web"}).Text))
	require.NoError(t, err)
	return r
}

func (r *rig) program(script string) {
	require.NoError(r.t, os.WriteFile(filepath.Join(r.dir, "cat"), []byte("#!/bin/sh\ncd '"+r.dir+"'; echo >>runs\n"+script), 0o700))
}

func (r *rig) RoundTrip(request *http.Request) (response *http.Response, err error) {
	body, err := io.ReadAll(request.Body)
	require.NoError(r.t, err)
	m, _, err := messages.Open(string(body))
	require.NoError(r.t, err)
	pass := func() {
		request.Body = io.NopCloser(bytes.NewReader(body))
		response, _ = r.world.RoundTrip(request) //nolint:bodyclose // the connector does
	}
	trouble := r.trouble
	if trouble == nil || m.Verb != r.at {
		pass()
		return response, nil
	}
	r.trouble = nil
	if err := trouble(r, pass); err != nil {
		return nil, err
	}
	return response, nil
}

// ask takes one request as far as it goes, and says how often its program ran.
func (r *rig) ask() (request Request, runs int) {
	counter := filepath.Join(r.dir, "runs")
	require.NoError(r.t, os.WriteFile(counter, nil, 0o600))
	id := r.create("host.load").ID
	for r.poll(id).State == Queued {
		_ = r.connector.serveOne(r.t.Context(), r.config.Logger) // the request's state tells
	}
	require.Nil(r.t, r.trouble)
	lines, err := os.ReadFile(counter)
	require.NoError(r.t, err)
	return r.poll(id), len(lines)
}

func (r *rig) requireOneRun() {
	request, runs := r.ask()
	require.Equal(r.t, Succeeded, request.State, request.Failure)
	require.Equal(r.t, 1, runs)
	require.Equal(r.t, "request.queued request.running grant.issued grant.used request.succeeded", r.kinds(request.ID))
}

func TestAFaultAtEachStepRunsNothingTwice(t *testing.T) {
	r, cut := newRig(t), errors.New("cut")
	for name, trouble := range map[string]trouble{
		"the message is lost": func(*rig, func()) error { return cut },
		"the reply is lost":   func(_ *rig, pass func()) error { pass(); return cut },
		"the store fails": func(r *rig, pass func()) error {
			defer r.open(r.config)
			defer pass()
			return r.Close()
		},
		"the gateway dies before it replies": func(r *rig, pass func()) error {
			pass()
			defer r.open(r.config)
			return errors.Join(r.Close(), cut)
		},
	} {
		for _, at := range []verb{verbWork, verbGrant, verbResult} {
			t.Log(name, "at", at)
			r.at, r.trouble = at, trouble
			if at != verbWork {
				r.requireOneRun()
			} else if request, runs := r.ask(); request.State == Running { // the connector never heard of it, so it will expire
				assert.Zero(t, runs)
			} else {
				assert.Equal(t, Succeeded, request.State)
				assert.Equal(t, 1, runs)
			}
		}
	}

	r.at, r.trouble = verbGrant, func(r *rig, pass func()) error { r.server.DropConnections(); pass(); return nil }
	request, runs := r.ask()
	r.requireEnd(request.ID, Failed, fault.Unreachable)
	assert.Zero(t, runs)
	r.requireOneRun()
}

func TestAKilledGateTakesItsProgramAlong(t *testing.T) {
	r := newRig(t)
	r.program("echo $$ >pid; kill -9 $PPID; exec /bin/sleep 600")
	request, runs := r.ask()
	r.requireEnd(request.ID, Failed, ErrControl)
	assert.Equal(t, 1, runs)
	pid, err := os.ReadFile(filepath.Join(r.dir, "pid"))
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		line, _ := os.ReadFile("/proc/" + strings.TrimSpace(string(pid)) + "/cmdline")
		return len(line) == 0
	}, 20*time.Second, 5*time.Millisecond)
	r.program("echo 0.42")
	r.requireOneRun()
}

func TestAChangeWhileTheConnectorSignsInLeavesNothingToRun(t *testing.T) {
	r := newRig(t)
	for _, change := range []func() error{
		func() error { r.editPolicy(func(p *Policy) { p.Limits.Seconds-- }); return nil },
		func() error { return errors.Join(r.Disable("shop"), r.Enable("shop")) },
		func() error { return r.RevokeConnector(r.owner, "dc1") },
	} {
		r.at, r.trouble = verbGrant, func(_ *rig, pass func()) error { defer pass(); return change() }
		request, runs := r.ask()
		assert.Equal(t, "request.queued request.running request.failed", r.kinds(request.ID))
		assert.Zero(t, runs)
	}
}
