//go:build linux

package connector

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/service/relay"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/broker"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

// TestMain lets this program be the embedded server's forced gate, and a gateway.
func TestMain(m *testing.M) {
	switch gate, gateway := os.Getenv("TEST_GATE"), os.Getenv("TEST_GATEWAY"); {
	case gate != "":
		serveGate(gate)
	case gateway != "":
		log.Fatal(serveGateway(gateway))
	default:
		goleak.VerifyTestMain(m)
	}
}

func gateIn(dir string) grant.Gate {
	return grant.Gate{TrustFile: filepath.Join(dir, "authority.json"), Owner: os.Getuid(), UsedDir: filepath.Join(dir, "used"), Path: []string{dir}}
}

// A world is a real broker with the project shop, its connector dc1 and the
// target web, which is yet to be enrolled.
type world struct {
	*broker.Broker
	t            *testing.T
	config       broker.Config
	connector    Connector
	owner, agent broker.Caller
	code         string            // the last one delivered
	audit        []observe.Event   // as far as it has been read
	gateway      Broker            // while it is set, it has the store and takes the messages
	grants       map[string]string // by request
	refusal      error             // of the last message that a trouble passed on

	at      relay.Verb // the next message of this kind meets trouble
	trouble trouble    // nil once it has happened
}

// A trouble takes the place of an exchange with the broker, which pass carries out.
type trouble func(pass func()) error

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{
		t:      t,
		grants: map[string]string{},
		owner:  broker.Caller{Project: "shop", Name: "alice", Person: true, Scopes: []observe.Scope{observe.ScopeManage}},
		agent:  broker.Caller{Project: "shop", Name: "bot", Scopes: []observe.Scope{observe.ScopeRequest}},
	}
	w.config = broker.Config{Dir: t.TempDir(), Notifier: w}
	w.open()
	t.Cleanup(func() { require.NoError(t, w.Close()) })
	require.NoError(t, w.Enable("shop"))
	w.connector = Connector{Broker: w, IdentityFile: filepath.Join(t.TempDir(), "identity")}
	require.NoError(t, w.connector.Enrol(t.Context(), w.invite()))
	require.NoError(t, w.AddTarget(w.owner, "web", "dc1"))
	return w
}

func (w *world) open() {
	var err error
	w.Broker, err = broker.Open(context.WithoutCancel(w.t.Context()), w.config)
	require.NoError(w.t, err)
}

func (w *world) Notify(_ context.Context, notice broker.Notice) error {
	w.code = notice.Code.Reveal()
	return nil
}

func (w *world) Exchange(ctx context.Context, document string) (reply json.RawMessage, err error) {
	if err := ctx.Err(); err != nil { // as over a network
		return nil, err
	}
	m, _, err := relay.Messages.Open(document)
	require.NoError(w.t, err)
	pass := func() {
		reply, err = cmp.Or[Broker](w.gateway, w.Broker).Exchange(ctx, document)
		if err == nil && m.Verb == relay.Grant {
			w.noteGrant(m.Request, reply)
		}
	}
	if trouble := w.trouble; trouble == nil || m.Verb != w.at {
		pass()
	} else {
		w.trouble = nil
		if lost := trouble(func() { pass(); w.refusal = err }); lost != nil {
			return nil, lost
		}
	}
	return reply, err
}

func (w *world) noteGrant(request string, reply json.RawMessage) {
	var issued relay.Reply
	require.NoError(w.t, json.Unmarshal(reply, &issued))
	if earlier, asked := w.grants[request]; asked {
		require.Equal(w.t, earlier, issued.Job.Grant, "a request has two grants")
	}
	w.grants[request] = issued.Job.Grant
}

func (w *world) invite() mask.Secret {
	token, err := w.InviteConnector(w.owner, "dc1")
	require.NoError(w.t, err)
	return token
}

func (w *world) perform(action observe.Action) string {
	require.NoError(w.t, w.SendCode(w.t.Context(), w.owner, action))
	action.Code = w.code
	outcome, err := w.Perform(w.owner, action)
	require.NoError(w.t, err)
	return outcome.Text
}

func (w *world) reach(options hosttest.Options) *hosttest.Server {
	server := hosttest.Serve(w.t, options)
	w.connector.Targets = map[string]targethost.Config{"web": server.Config()}
	return server
}

// reachGate returns a server that forces the gate in dir.
func (w *world) reachGate() (server *hosttest.Server, dir string) {
	dir = w.t.TempDir()
	require.NoError(w.t, os.Chmod(dir, 0o700))
	require.NoError(w.t, os.Mkdir(gateIn(dir).UsedDir, 0o700))
	self, err := os.Executable()
	require.NoError(w.t, err)
	return w.reach(hosttest.Options{ForcedCommand: self, Env: []string{"TEST_GATE=" + dir, "GORACE=atexit_sleep_ms=0"}}), dir
}

func (w *world) doctor() Finding {
	findings, err := w.connector.Doctor(w.t.Context())
	require.NoError(w.t, err)
	return findings[0]
}

// comeOnline asks for work and does not wait for any.
func (w *world) comeOnline() {
	gone, leave := context.WithCancel(w.t.Context())
	leave()
	direct := w.connector
	direct.Broker = w.Broker
	_, err := direct.send(gone, relay.Message{Verb: relay.Work})
	require.ErrorIs(w.t, err, context.Canceled)
}

// approved returns the ID of a new request that is queued.
func (w *world) approved(operation string) string {
	w.comeOnline()
	request, err := w.Create(w.agent, observe.Submission{Query: observe.Query{Target: "web", Operation: operation}, IdempotencyKey: rand.Text()})
	require.NoError(w.t, err)
	w.perform(observe.Action{Kind: observe.Approve, Subject: request.ID})
	return request.ID
}

func (w *world) poll(id string, wait time.Duration) observe.Request {
	request, err := w.Poll(w.t.Context(), w.agent, id, wait)
	require.NoError(w.t, err)
	return request
}

func requireFailed(t *testing.T, request observe.Request, code fault.Code) {
	t.Helper()
	require.Equal(t, observe.Failed, request.State)
	require.Equal(t, code.Code(), request.Failure.Code)
}

func (w *world) web() observe.Target {
	list, err := w.Targets(w.agent)
	require.NoError(w.t, err)
	return list[0]
}

func (w *world) events() []observe.Event {
	for {
		page, err := w.Audit(w.owner, uint64(len(w.audit)))
		require.NoError(w.t, err)
		if w.audit = append(w.audit, page...); len(page) == 0 {
			return w.audit
		}
	}
}

// story returns a request's events from its dispatch on.
func (w *world) story(request string) string {
	var kinds []string
	for _, event := range w.events() {
		if event.Request == request {
			kinds = append(kinds, event.Kind)
		}
	}
	_, story, _ := strings.Cut(strings.Join(kinds, " "), "request.queued ")
	return story
}
