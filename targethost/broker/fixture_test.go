package broker

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"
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
	connector    Connector
	owner, agent Caller
	notice       Notice // the last one delivered
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{
		t:     t,
		owner: Caller{Project: "shop", Name: "alice", Person: true, Scopes: []Scope{ScopeManage, ScopeRequest}},
		agent: Caller{Project: "shop", Name: "bot", Scopes: []Scope{ScopeRequest}},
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
	w.perform(Action{Kind: Confirm, Subject: "web", HostKey: hostKey})
	w.editPolicy(func(p *Policy) { p.Unattended = []string{"host.load"} })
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

func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	w.ServeConnector(recorder, r)
	return recorder.Result(), nil
}

func (w *world) stranger() Connector {
	return Connector{URL: "http://localhost/", Client: &http.Client{Transport: w}, IdentityFile: filepath.Join(w.t.TempDir(), "identity")}
}

func (w *world) enrolled(name string) Connector {
	token, err := w.InviteConnector(w.owner, name)
	require.NoError(w.t, err)
	c := w.stranger()
	require.NoError(w.t, c.Enrol(w.t.Context(), token))
	return c
}

func (w *world) send(m message) reply {
	answer, err := w.connector.send(w.t.Context(), m)
	require.NoError(w.t, err)
	return answer
}

func (w *world) probe(key string) (state string) {
	j := w.send(message{Verb: verbVerify, Target: "web"}).Job
	return w.send(message{Verb: verbProbe, Report: &report{Target: "web", GrantID: j.GrantID, HostKey: key}}).State
}

func (w *world) code(action Action) string {
	require.NoError(w.t, w.SendCode(w.t.Context(), w.owner, action))
	return w.notice.Code.Value
}

func (w *world) try(caller Caller, action Action, code string) (Outcome, error) {
	action.Code = code
	return w.Perform(caller, action)
}

func (w *world) perform(action Action) Outcome {
	outcome, err := w.try(w.owner, action, w.code(action))
	require.NoError(w.t, err)
	return outcome
}

func (w *world) editPolicy(edit func(*Policy)) {
	policy, err := w.Policy(w.owner)
	require.NoError(w.t, err)
	edit(&policy)
	_, err = w.SetPolicy(w.owner, policy)
	require.NoError(w.t, err)
}

func (w *world) create(operation string) Request {
	request, err := w.Create(w.agent, rand.Text(), Query{Target: "web", Operation: operation})
	require.NoError(w.t, err)
	return request
}

// running makes a request, fetches its grant, and returns a good report on it.
func (w *world) running() *report {
	w.create("host.load")
	id := w.send(message{Verb: verbWork}).Job.Request
	j := w.send(message{Verb: verbGrant, Request: id}).Job
	return &report{Request: id, Target: j.Target, GrantID: j.GrantID, HostKey: hostKey, Output: []byte("0.42\n")}
}

func (w *world) report(rep *report) error {
	_, err := w.connector.send(w.t.Context(), message{Verb: verbResult, Report: rep})
	return err
}

func (w *world) poll(id string) Request {
	request, err := w.Poll(w.t.Context(), w.agent, id, 0)
	require.NoError(w.t, err)
	return request
}

func (w *world) requireEnd(id string, state State, code error) {
	w.t.Helper()
	request := w.poll(id)
	require.Equal(w.t, state, request.State)
	require.Equal(w.t, code.Error(), request.Failure.Code)
	require.Nil(w.t, request.Result)
}

func (w *world) events() []Event {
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
