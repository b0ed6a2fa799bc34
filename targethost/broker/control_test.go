package broker

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/service/relay"
	"github.com/hostlink-sdk/hostlink/internal/service/signed"
	"github.com/hostlink-sdk/hostlink/internal/service/store"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

func requireControl(t *testing.T, err error) {
	t.Helper()
	require.EqualError(t, err, explain(observe.ErrControl).Error())
}

func TestAFailingAuditStopsEverything(t *testing.T) {
	w := readyWorld(t)
	done := w.running()
	require.NoError(t, w.report(done))
	running, queued := w.running(), w.create("host.load")
	w.block("audit/shop", func(log *bolt.Bucket) []byte { return binary.BigEndian.AppendUint64(nil, log.Sequence()+1) })

	_, err := w.Create(w.agent, observe.Submission{Query: queued.Query, IdempotencyKey: "k"})
	requireControl(t, err)
	_, err = w.sendAs(w.connector, relay.Message{Verb: relay.Work})
	requireControl(t, err)
	assert.Equal(t, observe.Queued, w.poll(queued.ID).State)
	requireControl(t, w.report(running))
	assert.Nil(t, w.poll(running.Request).Result)

	read := observe.Action{Kind: observe.ShowTranscript, Subject: done.Request}
	requireControl(t, w.SendCode(t.Context(), w.owner, read))
	words := "read the transcript of " + done.Request + ": host.load on web"
	outcome, err := w.try(w.owner, read, w.codes.issue(w.owner, words).Code.Reveal())
	requireControl(t, err)
	assert.Zero(t, outcome)
}

func TestAFailingControlWithholdsTheResult(t *testing.T) {
	for name, fail := range map[string]func(*world, *relay.Report){
		"transcript": func(w *world, rep *relay.Report) {
			w.block("transcripts", func(*bolt.Bucket) []byte { return []byte("shop/" + rep.Request) })
		},
		"secrets to mask": func(w *world, _ *relay.Report) {
			w.config.Secrets = func(context.Context, string) ([]mask.Secret, error) {
				return nil, fault.NotFound.Errorf("/etc/private is missing")
			}
		},
		"names to mask": func(_ *world, rep *relay.Report) { rep.Names = [][2]int{{0, 99}} },
	} {
		t.Run(name, func(t *testing.T) {
			w := readyWorld(t)
			rep := w.running()
			fail(w, rep)
			requireControl(t, w.report(rep))
			w.requireEnd(rep.Request, observe.Failed, observe.ErrControl)
			assert.Equal(t, "request.queued request.running grant.issued grant.used request.failed", w.kinds(rep.Request))
		})
	}
}

func TestNoGrantWithoutASignature(t *testing.T) {
	w := readyWorld(t)
	require.NoError(t, w.update("shop", "test", func(l *ledger) error {
		l.project.Seed[len(l.project.Seed)-1]++
		return l.saveProject("spoiled")
	}))
	id := w.create("host.load").ID
	w.send(relay.Message{Verb: relay.Work})
	_, err := w.sendAs(w.connector, relay.Message{Verb: relay.Grant, Request: id})
	requireControl(t, err)
	require.ErrorIs(t, w.report(&relay.Report{Request: id, HostKey: hostKey}), observe.ErrNotFound, "a result without a grant")
	require.NoError(t, w.report(&relay.Report{Request: id, Failure: observe.ErrControl}))
	w.requireEnd(id, observe.Failed, observe.ErrControl)
	assert.Equal(t, "request.queued request.running request.failed", w.kinds(id))
}

func TestOnlyTheGrantsCarrierReportsAndOnlyOnce(t *testing.T) {
	w := readyWorld(t)
	rep := w.running()
	m := relay.Message{Verb: relay.Result, Report: rep}
	_, err := w.sendAs(signed.NewSeed(), m)
	require.ErrorIs(t, err, observe.ErrConnectorRefused)
	other := w.enrolled("dc2")
	_, err = w.sendAs(other, m)
	require.ErrorIs(t, err, observe.ErrNotFound)
	_, err = w.sendAs(other, relay.Message{Verb: relay.Grant, Request: rep.Request})
	require.ErrorIs(t, err, observe.ErrNotFound)
	_, err = w.sendAs(other, relay.Message{Verb: relay.Verify, Target: "web"})
	require.ErrorIs(t, err, observe.ErrNotFound)
	require.ErrorIs(t, w.report(&relay.Report{Request: rep.Request, GrantID: "other"}), observe.ErrNotFound)

	require.NoError(t, w.report(rep))
	require.ErrorIs(t, w.report(rep), observe.ErrNotFound)
	assert.Equal(t, &observe.Evidence{Label: untrusted, Output: "0.42\n"}, w.poll(rep.Request).Result)
}

func TestAConnectorsWordsReachNobody(t *testing.T) {
	w := readyWorld(t)
	rep := w.running()
	rep.Failure = "dial 10.0.0.9"
	require.NoError(t, w.report(rep))
	w.requireEnd(rep.Request, observe.Failed, observe.ErrControl)
	assert.NotContains(t, fmt.Sprint(w.events()), "10.0.0.9")
}

func TestEveryChangeVoidsWhatIsOutstanding(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*world) error
		want   error
	}{
		"policy":              {func(w *world) error { w.editPolicy(func(p *observe.Policy) { p.Limits.Seconds++ }); return nil }, grant.ErrPolicy},
		"project":             {func(w *world) error { return errors.Join(w.Disable("shop"), w.Enable("shop")) }, observe.ErrOff},
		"target":              {func(w *world) error { return w.RevokeTarget(w.owner, "web") }, grantRevoked},
		"connector":           {func(w *world) error { return w.RevokeConnector(w.owner, "dc1") }, grantRevoked},
		"identity":            {(*world).rotate, grantRevoked},
		"host key in a probe": {func(w *world) error { w.probe(otherKey); return nil }, fault.HostKeyChanged},
		"host key in a result": {func(w *world) error {
			rep := w.running()
			rep.HostKey = otherKey
			return w.report(rep)
		}, fault.HostKeyChanged},
	} {
		t.Run(name, func(t *testing.T) {
			w := readyWorld(t)
			running, queued, waiting := w.running(), w.create("host.load"), w.create("host.memory")
			require.NoError(t, c.change(w))
			_, err := w.sendAs(w.connector, relay.Message{Verb: relay.Grant, Request: running.Request})
			require.Error(t, err)
			_ = w.report(running) // which a revoked connector cannot even send
			for _, id := range []string{running.Request, queued.ID, waiting.ID} {
				w.requireEnd(id, observe.Failed, c.want)
			}
		})
	}
}

func TestEvidence(t *testing.T) {
	w := newWorld(t)
	w.config.Secrets = func(context.Context, string) ([]mask.Secret, error) {
		return []mask.Secret{mask.NewSecret("dsn", "hunter2@db1:10.0.0.7/shop")}, nil
	}
	for output, want := range map[string]string{
		"/home/db1/x":                                   "/home/[masked:name]/x",
		"hunter2@db1:10.0.0.7/shop":                     "[masked:dsn]",
		"10.0.0.7:22 0.0.0.0:80 127.0.0.1:53":           "[masked:address]:22 0.0.0.0:80 127.0.0.1:53",
		"[fd00::7]:22 [::]:22 [::1]:1 [fe80::1]%e0:5":   "[[masked:address]]:22 [::]:22 [::1]:1 [[masked:address]]%e0:5",
		"[::ffff:10.0.0.7]:22 12:03:44 0.42 1-02:03:04": "[[masked:address]]:22 12:03:44 0.42 1-02:03:04",
		"a\x1b[2J\xff\u202e\nb":                         `a\x1b[2J\xff\u202e` + "\nb",
	} {
		rep := &relay.Report{Output: []byte(output)}
		if at := strings.Index(output, "db1"); at >= 0 {
			rep.Names = [][2]int{{at, at + 3}}
		}
		evidence, err := w.evidence(t.Context(), "shop", rep, 256)
		require.NoError(t, err)
		assert.Equal(t, &observe.Evidence{Label: untrusted, Output: want}, evidence)
	}
	evidence, err := w.evidence(t.Context(), "shop", &relay.Report{Output: []byte(strings.Repeat("10.0.0.7\n", 20))}, 256)
	require.NoError(t, err)
	assert.Equal(t, &observe.Evidence{Label: untrusted, Output: strings.Repeat("[masked:address]\n", 15), Truncated: true}, evidence)
}

func TestVersion1StillOpens(t *testing.T) {
	w := newWorld(t)
	require.NoError(t, w.Close())
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/v1")))
	require.NoError(t, os.Chmod(dir+"/observation.db.key", 0o600))
	w.open(Config{Dir: dir, Notifier: w})
	var err error
	w.connector, err = base64.StdEncoding.DecodeString("4V7QoF0btQuHyLAEdtEHxC6d1QrnKstJ0JOBzTAW4hE=") // dc1's in that store
	require.NoError(t, err)

	events := w.events()
	id := events[len(events)-1].Request
	assert.Equal(t, "0.42\n", w.poll(id).Result.Output)
	assert.Equal(t, "0.42\n", w.perform(observe.Action{Kind: observe.ShowTranscript, Subject: id}).Text)
	require.NoError(t, w.report(w.running()))

	require.NoError(t, w.db.Update(func(tx *store.Tx) error { return store.Bucket[int]("broker").Put(tx, "version", storeVersion+1) }))
	require.NoError(t, w.Close())
	_, err = Open(t.Context(), w.config)
	require.ErrorIs(t, err, fault.NewerFormat)
	assert.ErrorContains(t, err, "the broker's store has version 3")
}

func widened(t *testing.T) *world {
	t.Helper()
	w := readyWorld(t)
	w.editPolicy(func(p *observe.Policy) { p.Operations = []string{"host.load"} })
	w.perform(observe.Action{Kind: observe.ShowAuthority, Subject: "web"})
	w.editPolicy(func(p *observe.Policy) { p.Operations, p.Limits.Seconds = []string{"host.load", "host.memory"}, 30 })
	return w
}

func TestAPolicyWiderThanTheAuthorityLeavesWhatThatCovers(t *testing.T) {
	check := func(w *world) {
		preview, err := w.Preview(w.agent, observe.Query{Target: "web", Operation: "host.load"})
		require.NoError(t, err)
		assert.Equal(t, firstPolicy().Limits, preview.Limits)
		_, err = w.Preview(w.agent, observe.Query{Target: "web", Operation: "host.memory"})
		require.ErrorIs(t, err, grant.ErrAuthority)
	}
	w := widened(t)
	check(w)

	require.NoError(t, w.Close())
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/v2"))) // which holds the same
	require.NoError(t, os.Chmod(dir+"/observation.db.key", 0o600))
	w.open(Config{Dir: dir, Notifier: w})
	check(w)

	w.perform(observe.Action{Kind: observe.ShowAuthority, Subject: "web"})
	w.create("host.memory")
}

func TestProjectsAreListed(t *testing.T) {
	w := newWorld(t)
	require.NoError(t, errors.Join(w.Enable("shpo"), w.Disable("shpo")))
	listed, err := w.Projects()
	require.NoError(t, err)
	assert.Equal(t, []observe.Project{{Name: "shop", Enabled: true}, {Name: "shpo"}}, listed)
}
