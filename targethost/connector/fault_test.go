//go:build linux

package connector

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/testkit"
	"github.com/hostlink-sdk/hostlink/internal/service/relay"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

var errCut = errors.New("cut")

// A rig is a world whose target is a real gate, on which host.load counts its runs.
type rig struct {
	*world
	server *hosttest.Server
	dir    string
	daemon *daemon // if set, the broker is in that process while a grant is carried
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{world: newWorld(t)}
	r.server, r.dir = r.reachGate()
	r.program("echo 0.42")
	gate := gateIn(r.dir)
	require.NoError(t, gate.Bootstrap(grant.Route{Project: "shop", Connector: "dc1", Target: "web"}, r.perform(observe.Action{Kind: observe.ShowFingerprint})))
	r.doctor()
	r.perform(observe.Action{Kind: observe.Confirm, Subject: "web", HostKey: r.server.Config().HostKeys.Pin})
	_, err := gate.Apply([]byte(r.perform(observe.Action{Kind: observe.ShowAuthority, Subject: "web"})))
	require.NoError(t, err)
	return r
}

func (r *rig) program(script string) {
	require.NoError(r.t, os.WriteFile(filepath.Join(r.dir, "cat"), []byte("#!/bin/sh\ncd '"+r.dir+"'; echo >>runs\n"+script), 0o700))
}

func (r *rig) runs() int {
	lines, _ := os.ReadFile(filepath.Join(r.dir, "runs")) // there is no file before the first
	return len(lines)
}

// ask takes one request as far as it goes, and says how often its program ran.
func (r *rig) ask() (request observe.Request, runs int) { return r.askUntil(r.t.Context()) }

func (r *rig) askUntil(ctx context.Context) (request observe.Request, runs int) {
	before, id := r.runs(), r.approved("host.load")
	for r.poll(id, 0).State == observe.Queued {
		r.serveOne(ctx)
	}
	require.Nil(r.t, r.trouble)
	return r.poll(id, 0), r.runs() - before
}

func (r *rig) serveOne(ctx context.Context) {
	if r.daemon != nil {
		require.NoError(r.t, r.Close())
		r.daemon.start()
		r.gateway = r.daemon
		defer func() {
			r.daemon.kill()
			r.gateway = nil
			r.open()
		}()
	}
	_ = r.connector.serveOne(ctx, slog.New(slog.DiscardHandler)) // the request's state tells
}

// requireSpent offers the gate a request's grant twice more, as a connector in the
// wrong hands could. That may be its first run, and never its second.
func (r *rig) requireSpent(request string, runs int) {
	require.Contains(r.t, r.story(request), "grant.issued")
	before := r.runs()
	_, _ = gateIn(r.dir).Run(r.t.Context(), r.grants[request])
	_, err := gateIn(r.dir).Run(r.t.Context(), r.grants[request])
	require.ErrorIs(r.t, err, grant.ErrUsed)
	require.LessOrEqual(r.t, runs+r.runs()-before, 1)
}

func (r *rig) requireOneRun() {
	request, runs := r.ask()
	require.Equal(r.t, observe.Succeeded, request.State, request.Failure)
	require.Equal(r.t, 1, runs)
	require.Equal(r.t, "request.running grant.issued grant.used request.succeeded", r.story(request.ID))
	r.requireSpent(request.ID, runs)
}

// atEachExchange brings trouble on each of a request's three messages in turn.
func (r *rig) atEachExchange(name string, trouble trouble) {
	for _, at := range []relay.Verb{relay.Work, relay.Grant, relay.Result} {
		r.t.Log(name, "at", at)
		r.at, r.trouble = at, trouble
		if at != relay.Work {
			r.requireOneRun()
		} else if request, runs := r.ask(); request.State == observe.Running { // the connector never heard of it, so it will expire
			assert.Zero(r.t, runs)
			assert.Equal(r.t, "request.running", r.story(request.ID))
		} else {
			assert.Equal(r.t, observe.Succeeded, request.State)
			assert.Equal(r.t, 1, runs)
		}
	}
}

func TestAFaultAtEachExchangeRunsNothingTwice(t *testing.T) {
	r := newRig(t)
	r.atEachExchange("the message is lost", func(func()) error { return errCut })
	r.atEachExchange("the reply is lost", func(pass func()) error { pass(); return errCut })
}

// A mortal passes messages on until its connector is killed.
type mortal struct {
	Broker
	killed *atomic.Bool
}

func (m mortal) Exchange(ctx context.Context, document string) (json.RawMessage, error) {
	if m.killed.Load() {
		return nil, observe.ErrConnectorRefused // which ends the tries, as death does
	}
	return m.Broker.Exchange(ctx, document)
}

func TestAFaultAtEachStepOfTheLinkRunsNothingTwice(t *testing.T) {
	testkit.Slow(t)
	for _, name := range []string{"the link is cut", "the server dies", "the connector is stopped", "the connector is killed"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			const probes = 1 // the rig's, which ran nothing
			issued := 0
			for step, met := int32(1), true; met; step++ {
				var request observe.Request
				request, met = r.askWithFault(name, step)
				story := r.story(request.ID)
				issued += strings.Count(story, "grant.issued")
				runs := r.runs() // in this order, as a gate that lost its link may still be at work
				used, err := filepath.Glob(filepath.Join(gateIn(r.dir).UsedDir, "*"))
				require.NoError(t, err)
				require.LessOrEqual(t, runs, len(used)-probes, "step %d: a grant ran twice", step)
				require.LessOrEqual(t, len(used)-probes, issued, "step %d: a grant is not in the audit", step)
				if name != "the connector is killed" { // whose request is left to expire
					require.Regexp(t, `^request.running (grant.issued grant.used )?request.(failed|succeeded)$`, story, "step %d", step)
				}
				if request.State == observe.Running {
					_, err := r.Cancel(r.agent, request.ID)
					require.NoError(t, err)
				}
			}
			assert.Greater(t, issued, 1, "no fault came after a grant")
		})
	}
}

// askWithFault reports whether the link came as far as that step. If it did not,
// the request must have succeeded: this is the next start.
func (r *rig) askWithFault(name string, step int32) (_ observe.Request, met bool) {
	ctx, stop := context.WithCancel(r.t.Context())
	defer stop()
	var steps atomic.Int32
	var killed atomic.Bool
	trip := func(conn net.Conn) {
		if steps.Add(1) != step {
			return
		}
		switch name {
		case "the server dies":
			r.server.DropConnections()
		case "the connector is stopped":
			stop()
		default:
			killed.Store(name == "the connector is killed")
			_ = conn.Close() // it may be closed already
		}
	}
	config := r.server.Config()
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := r.server.DialContext(ctx, network, address)
		return testkit.Tripwire{Conn: conn, Trip: func() { trip(conn) }}, err
	}
	r.connector.Targets["web"], r.connector.Broker = config, mortal{r.world, &killed}
	request, _ := r.askUntil(ctx)
	if met = steps.Load() >= step; !met {
		require.Equal(r.t, observe.Succeeded, request.State)
	}
	return request, met
}

func TestAKilledGateTakesItsProgramAlong(t *testing.T) {
	r := newRig(t)
	r.program("echo $$ >pid; kill -9 $PPID; exec /bin/sleep 600")
	request, runs := r.ask()
	requireFailed(t, request, observe.ErrControl)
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
		func() error {
			policy, err := r.Policy(r.owner)
			policy.Limits.Seconds--
			_, refused := r.SetPolicy(r.owner, policy)
			return errors.Join(err, refused)
		},
		func() error { return errors.Join(r.Disable("shop"), r.Enable("shop")) },
		func() error { return r.RevokeConnector(r.owner, "dc1") },
	} {
		r.at, r.trouble = relay.Grant, func(pass func()) error { defer pass(); return change() }
		request, runs := r.ask()
		assert.Equal(t, "request.running request.failed", r.story(request.ID))
		assert.Zero(t, runs)
	}
}

func TestAGrantThatIsRevokedOnASlowWayIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		const hostKey = "SHA256:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
		send := func(m relay.Message) *relay.Job {
			reply, err := w.connector.send(t.Context(), m)
			require.NoError(t, err)
			return reply.Job
		}
		verification := send(relay.Message{Verb: relay.Verify, Target: "web"})
		send(relay.Message{Verb: relay.Probe, Report: &relay.Report{Target: "web", GrantID: verification.GrantID, HostKey: hostKey}})
		w.perform(observe.Action{Kind: observe.Confirm, Subject: "web", HostKey: hostKey})
		id := w.approved("host.load")
		send(relay.Message{Verb: relay.Work})

		w.at, w.trouble = relay.Grant, func(pass func()) error {
			pass()
			defer time.Sleep(6 * time.Second)
			return w.RevokeTarget(w.owner, "web")
		}
		_, err := w.connector.deliver(t.Context(), relay.Message{Verb: relay.Grant, Request: id})
		require.ErrorIs(t, err, observe.ErrConflict)
		assert.Equal(t, "request.running grant.issued request.failed", w.story(id))
	})
}
