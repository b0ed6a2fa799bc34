package broker

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/hostlink-sdk/hostlink/internal/service/relay"
	"github.com/hostlink-sdk/hostlink/internal/service/signed"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

const (
	hostKey  = "SHA256:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
	otherKey = "SHA256:BAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
)

// A world is a broker with the project shop and its connector dc1. It needs no
// network, so it also runs on synctest's clock.
type world struct {
	*Broker
	t            *testing.T
	connector    signed.Seed // its identity
	owner, agent Caller
	notice       Notice // the last one delivered
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{
		t:     t,
		owner: Caller{Project: "shop", Name: "alice", Person: true, Scopes: []observe.Scope{observe.ScopeManage, observe.ScopeRequest}},
		agent: Caller{Project: "shop", Name: "bot", Scopes: []observe.Scope{observe.ScopeRequest}},
	}
	w.open(Config{Dir: t.TempDir(), Notifier: w})
	t.Cleanup(func() { require.NoError(t, w.Close()) })
	require.NoError(t, w.Enable("shop"))
	w.connector = w.enrolled("dc1")
	require.NoError(t, w.AddTarget(w.owner, "web", "dc1"))
	return w
}

// readyWorld also has the target web enabled, and host.load unattended.
func readyWorld(t *testing.T) *world {
	t.Helper()
	w := newWorld(t)
	w.probe(hostKey)
	w.perform(observe.Action{Kind: observe.Confirm, Subject: "web", HostKey: hostKey})
	w.editPolicy(func(p *observe.Policy) { p.Unattended = []string{"host.load"} })
	return w
}

func (w *world) open(config Config) {
	var err error
	w.Broker, err = Open(w.t.Context(), config)
	require.NoError(w.t, err)
	w.see("shop/dc1", time.Now())
}

func (w *world) Notify(_ context.Context, notice Notice) error {
	w.notice = notice
	return nil
}

// sendAs plays a connector.
func (w *world) sendAs(identity signed.Seed, m relay.Message) (relay.Reply, error) {
	m.Sent = time.Now()
	document, err := relay.Messages.Sign(ed25519.NewKeyFromSeed(identity), m)
	require.NoError(w.t, err)
	return w.receive(w.t.Context(), document)
}

func (w *world) invite(name string) string {
	token, err := w.InviteConnector(w.owner, name)
	require.NoError(w.t, err)
	return token.Reveal()
}

// enrolAs asks for a new identity, signing with the old one if there is one.
func (w *world) enrolAs(old signed.Seed, token string) (signed.Seed, error) {
	next := signed.NewSeed()
	if old == nil {
		old = next
	}
	_, err := w.sendAs(old, relay.Message{Verb: relay.Enrol, Token: token, NewKey: signed.Signer(ed25519.NewKeyFromSeed(next))})
	return next, err
}

func (w *world) enrolled(name string) signed.Seed {
	identity, err := w.enrolAs(nil, w.invite(name))
	require.NoError(w.t, err)
	return identity
}

func (w *world) rotate() (err error) {
	w.connector, err = w.enrolAs(w.connector, w.invite("dc1"))
	return err
}

func (w *world) send(m relay.Message) relay.Reply {
	answer, err := w.sendAs(w.connector, m)
	require.NoError(w.t, err)
	return answer
}

func (w *world) probe(key string) (state string) {
	j := w.send(relay.Message{Verb: relay.Verify, Target: "web"}).Job
	return w.send(relay.Message{Verb: relay.Probe, Report: &relay.Report{Target: "web", GrantID: j.GrantID, HostKey: key}}).State
}

func (w *world) code(action observe.Action) string {
	require.NoError(w.t, w.SendCode(w.t.Context(), w.owner, action))
	return w.notice.Code.Reveal()
}

func (w *world) try(caller Caller, action observe.Action, code string) (observe.Outcome, error) {
	action.Code = code
	return w.Perform(caller, action)
}

func (w *world) perform(action observe.Action) observe.Outcome {
	outcome, err := w.try(w.owner, action, w.code(action))
	require.NoError(w.t, err)
	return outcome
}

func (w *world) editPolicy(edit func(*observe.Policy)) {
	policy, err := w.Policy(w.owner)
	require.NoError(w.t, err)
	edit(&policy)
	w.perform(observe.Action{Kind: observe.ChangePolicy, Policy: policy})
}

func (w *world) create(operation string) observe.Request {
	request, err := w.Create(w.agent, observe.Submission{Query: observe.Query{Target: "web", Operation: operation}, IdempotencyKey: rand.Text()})
	require.NoError(w.t, err)
	return request
}

// running makes a request, fetches its grant, and returns a good report on it.
func (w *world) running() *relay.Report {
	w.create("host.load")
	id := w.send(relay.Message{Verb: relay.Work}).Job.Request
	j := w.send(relay.Message{Verb: relay.Grant, Request: id}).Job
	return &relay.Report{Request: id, Target: j.Target, GrantID: j.GrantID, HostKey: hostKey, Output: []byte("0.42\n")}
}

func (w *world) report(rep *relay.Report) error {
	_, err := w.sendAs(w.connector, relay.Message{Verb: relay.Result, Report: rep})
	return err
}

func (w *world) poll(id string) observe.Request {
	request, err := w.Poll(w.t.Context(), w.agent, id, 0)
	require.NoError(w.t, err)
	return request
}

func (w *world) requireEnd(id string, state observe.State, code error) {
	w.t.Helper()
	request := w.poll(id)
	require.Equal(w.t, state, request.State)
	require.Equal(w.t, code.Error(), request.Failure.Code)
	require.Nil(w.t, request.Result)
}

func (w *world) events() []observe.Event {
	events, err := w.Audit(w.owner, 0)
	require.NoError(w.t, err)
	return events
}

func (w *world) kinds(request string) string {
	var kinds []string
	for _, event := range w.events() {
		if event.Request == request {
			kinds = append(kinds, event.Kind)
		}
	}
	return strings.Join(kinds, " ")
}

// block makes the store refuse a write, by putting a bucket where the record would go.
func (w *world) block(bucket string, key func(*bolt.Bucket) []byte) {
	require.NoError(w.t, w.Close())
	db, err := bolt.Open(filepath.Join(w.config.Dir, "observation.db"), 0o600, nil)
	require.NoError(w.t, err)
	require.NoError(w.t, db.Update(func(tx *bolt.Tx) error {
		parent, err := tx.CreateBucketIfNotExists([]byte(bucket))
		if err == nil {
			_, err = parent.CreateBucket(key(parent))
		}
		return err
	}))
	require.NoError(w.t, db.Close())
	w.open(w.config)
}
