package broker

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/testkit"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/service/relay"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

func TestPreviewChecksAllAndStoresNothing(t *testing.T) {
	w := readyWorld(t)
	w.editPolicy(func(p *observe.Policy) { p.Operations = []string{"host.load", "service.status"} })
	require.NoError(t, w.AddTarget(w.owner, "db", "dc1"))
	before := w.events()
	for query, want := range map[observe.Query]error{
		{Target: "web", Operation: "service.restart"}:                             observe.ErrRemediation,
		{Target: "web", Operation: "host.memory"}:                                 observe.ErrForbidden,
		{Target: "web", Operation: "uptime"}:                                      observe.ErrBadArguments,
		{Target: "web", Operation: "service.status"}:                              observe.ErrBadArguments,
		{Target: "web", Operation: "host.load", Reason: strings.Repeat("x", 257)}: observe.ErrBadArguments,
		{Target: "mail", Operation: "host.load"}:                                  observe.ErrNotFound,
		{Target: "db", Operation: "host.load"}:                                    observe.ErrTargetDisabled,
	} {
		_, err := w.Preview(w.agent, query)
		require.ErrorIs(t, err, want)
		_, err = w.Create(w.agent, observe.Submission{Query: query, IdempotencyKey: "key"})
		require.ErrorIs(t, err, want)
	}
	preview, err := w.Preview(w.agent, observe.Query{Target: "web", Operation: "service.status", Parameters: grant.Parameters{Service: "nginx"}})
	require.NoError(t, err)
	assert.True(t, preview.NeedsApproval)
	assert.Equal(t, before, w.events())
}

func TestIdempotency(t *testing.T) {
	w, query := readyWorld(t), observe.Query{Target: "web", Operation: "host.load", Reason: "Latin-1 \xe9"}
	first, err := w.Create(w.agent, observe.Submission{Query: query, IdempotencyKey: "k"})
	require.NoError(t, err)
	require.NoError(t, w.Close())
	w.open(w.config)
	again, err := w.Create(w.agent, observe.Submission{Query: query, IdempotencyKey: "k"})
	require.NoError(t, err)
	assert.Equal(t, first, again)
	others, err := w.Create(w.owner, observe.Submission{Query: query, IdempotencyKey: "k"})
	require.NoError(t, err)
	assert.NotEqual(t, first.ID, others.ID)

	query.Operation = "host.memory"
	_, err = w.Create(w.agent, observe.Submission{Query: query, IdempotencyKey: "k"})
	require.ErrorIs(t, err, observe.ErrConflict)
	_, err = w.Create(w.agent, observe.Submission{Query: query, IdempotencyKey: ""})
	require.ErrorIs(t, err, observe.ErrBadArguments)
}

func TestCallersAreKeptApart(t *testing.T) {
	w := readyWorld(t)
	id := w.create("host.memory").ID
	colleague, foreigner, reader := w.agent, w.owner, w.agent
	colleague.Name, foreigner.Project, reader.Scopes = "other", "bank", []observe.Scope{observe.ScopeRead}

	_, err := w.Targets(foreigner)
	require.ErrorIs(t, err, observe.ErrOff)
	require.NoError(t, w.Enable("bank"))
	for _, caller := range []Caller{colleague, foreigner} {
		_, err = w.Poll(t.Context(), caller, id, 0)
		require.ErrorIs(t, err, observe.ErrNotFound)
		list, err := w.Unfinished(caller)
		require.NoError(t, err)
		assert.Empty(t, list)
	}
	_, err = w.Cancel(w.owner, id)
	require.ErrorIs(t, err, observe.ErrNotFound)

	for i, err := range []error{
		testkit.ErrorOf(w.Targets(Caller{})), testkit.ErrorOf(w.Preview(reader, observe.Query{})), testkit.ErrorOf(w.Create(reader, observe.Submission{})), testkit.ErrorOf(w.Cancel(reader, id)),
		testkit.ErrorOf(w.SetPolicy(w.agent, observe.Policy{})), testkit.ErrorOf(w.Audit(w.agent, 0)), testkit.ErrorOf(w.Deny(w.agent, id)), testkit.ErrorOf(w.Connectors(w.agent)),
		testkit.ErrorOf(w.InviteConnector(w.agent, "dc2")), w.RevokeConnector(w.agent, "dc1"), w.AddTarget(w.agent, "db", "dc1"),
		w.RevokeTarget(w.agent, "web"), w.DeleteTranscript(w.agent, id), w.SendCode(t.Context(), w.agent, observe.Action{}),
	} {
		require.ErrorIs(t, err, observe.ErrForbidden, "call %d", i)
	}
}

func TestPolicyEdits(t *testing.T) {
	w := readyWorld(t)
	id := w.create("host.memory").ID
	w.editPolicy(func(p *observe.Policy) { p.Operations = append(p.Operations, "host.load") })
	assert.Equal(t, observe.AwaitingApproval, w.poll(id).State, "an edit that changes nothing")

	limits := grant.Limits{Seconds: 1, Bytes: 256}
	for want, policy := range map[error]observe.Policy{
		observe.ErrRemediation:  {Operations: []string{"service.restart"}, Limits: limits},
		observe.ErrBadArguments: {Unattended: []string{"host.load"}, Limits: limits},
		observe.ErrConflict:     {Revision: 1, Limits: limits},
	} {
		_, err := w.SetPolicy(w.owner, policy)
		require.ErrorIs(t, err, want)
	}
}

func TestEachStateHasAnEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := readyWorld(t)
		running, dropped := w.running(), w.create("host.load")
		w.send(relay.Message{Verb: relay.Work})
		queued, waiting := w.create("host.load"), w.create("host.memory")
		request, err := w.Poll(t.Context(), w.agent, waiting.ID, time.Hour)
		require.NoError(t, err)
		assert.Equal(t, observe.AwaitingApproval, request.State)

		time.Sleep(15 * time.Minute)
		require.NoError(t, w.report(running))
		w.requireEnd(running.Request, observe.Expired, grant.ErrExpired)
		w.requireEnd(dropped.ID, observe.Expired, observe.ErrConnectorOffline)
		w.requireEnd(queued.ID, observe.Expired, observe.ErrConnectorOffline)
		w.requireEnd(waiting.ID, observe.Expired, approvalExpired)
		assert.Equal(t, "request.queued request.running grant.issued request.expired grant.used", w.kinds(running.Request))
		_, err = w.Preview(w.agent, queued.Query)
		require.ErrorIs(t, err, observe.ErrConnectorOffline)
	})
}

func TestCancelAndDeny(t *testing.T) {
	w := readyWorld(t)
	rep := w.running()
	_, err := w.Cancel(w.agent, rep.Request)
	require.NoError(t, err)
	require.NoError(t, w.report(rep))
	assert.Equal(t, observe.Cancelled, w.poll(rep.Request).State)
	assert.Nil(t, w.poll(rep.Request).Result)

	id := w.create("host.memory").ID
	_, err = w.Deny(w.owner, id)
	require.NoError(t, err)
	w.requireEnd(id, observe.Denied, fault.ApprovalDenied)
	require.ErrorIs(t, w.SendCode(t.Context(), w.owner, observe.Action{Kind: observe.Approve, Subject: id}), observe.ErrConflict)
}

func TestUnfinishedRequestsAreBounded(t *testing.T) {
	w := readyWorld(t)
	for range maxPerRequester {
		w.create("host.memory")
	}
	query := observe.Query{Target: "web", Operation: "host.load"}
	_, err := w.Create(w.agent, observe.Submission{Query: query, IdempotencyKey: "k"})
	require.ErrorIs(t, err, observe.ErrBusy)
	_, err = w.Create(w.owner, observe.Submission{Query: query, IdempotencyKey: "k"})
	require.NoError(t, err)
}

func TestTools(t *testing.T) {
	w := readyWorld(t)
	call := func(name, arguments string) string {
		for _, tool := range w.Tools(w.agent) {
			if tool.Name == name {
				result, err := tool.Call(t.Context(), json.RawMessage(arguments))
				if err != nil {
					return err.Error()
				}
				return string(result)
			}
		}
		return "no such tool"
	}
	assert.JSONEq(t, `{"targets":[{"name":"web","state":"enabled","connector":"dc1","online":true,"probed":true,"confirmed":true,"authority":1}]}`,
		call("observe_targets", "{}"))
	assert.Contains(t, call("observe_operations", "{}"), `"remediation":true,"allowed":false`)
	assert.Contains(t, call("observe_preview", `{"target":"web","operation":"host.processes","parameters":{"limit":3}}`), `"needs_approval":true`)
	assert.Contains(t, call("observe_preview", `{"target":"web","operation":"host.load","parameters":{"command":"id"}}`), "bad_arguments")
	var request observe.Request
	require.NoError(t, json.Unmarshal([]byte(call("observe_request", `{"target":"web","operation":"host.load","idempotency_key":"k"}`)), &request))
	assert.Contains(t, call("observe_poll", `{"id":"`+request.ID+`"}`), `"state":"queued"`)
	assert.Contains(t, call("observe_cancel", `{"id":"`+request.ID+`"}`), `"state":"cancelled"`)
}
