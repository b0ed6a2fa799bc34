package broker

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/testkit"
	"github.com/hostlink-sdk/hostlink/targethost/observe"
)

func TestEachActionNeedsAPersonAndTheirCode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := readyWorld(t)
		done := w.running()
		require.NoError(t, w.report(done))
		script, bob := w.owner, w.owner
		script.Person, bob.Name = false, "bob"
		actions := []observe.Action{
			{Kind: observe.Approve, Subject: w.create("host.memory").ID}, {Kind: observe.Confirm, Subject: "web", HostKey: hostKey},
			{Kind: observe.ShowFingerprint}, {Kind: observe.ShowAuthority, Subject: "web"}, {Kind: observe.ShowTranscript, Subject: done.Request},
			{Kind: observe.ChangePolicy, Policy: observe.Policy{Limits: firstPolicy().Limits}},
		}
		for _, action := range actions {
			refused := func(caller Caller, code string, want error, why string) {
				outcome, err := w.try(caller, action, code)
				require.ErrorIs(t, err, want, "%s: %s", action.Kind, why)
				assert.Zero(t, outcome)
			}
			refused(w.owner, "", observe.ErrBadCode, "no code")
			refused(w.owner, w.code(observe.Action{Kind: observe.Confirm, Subject: "web", HostKey: otherKey}), observe.ErrBadCode, "another action's")
			code := w.code(action)
			refused(script, code, observe.ErrForbidden, "not a person")
			refused(bob, code, observe.ErrBadCode, "another person's")
			refused(w.owner, "WRONG", observe.ErrBadCode, "a guess")
			refused(w.owner, code, observe.ErrBadCode, "after a guess")
			code = w.code(action)
			time.Sleep(codeLifetime)
			refused(w.owner, code, observe.ErrBadCode, "late")

			code = w.code(action)
			outcome, err := w.try(w.owner, action, " "+strings.ToLower(code)+"\r\n")
			require.NoError(t, err)
			assert.NotEmpty(t, outcome.Text)
			_, err = w.try(w.owner, action, code)
			require.Error(t, err, "a second use")
		}
	})
}

func TestATokenAloneCannotLetAnOperationPastApproval(t *testing.T) {
	w := readyWorld(t)
	set := func(unattended ...string) (observe.Policy, error) {
		policy := firstPolicy()
		policy.Revision, policy.Unattended = 0, unattended
		return policy, testkit.ErrorOf(w.SetPolicy(w.owner, policy))
	}
	wider, err := set("host.load", "host.memory")
	require.ErrorIs(t, err, observe.ErrCodeNeeded)
	assert.Equal(t, observe.AwaitingApproval, w.create("host.memory").State)

	shown := observe.Action{Kind: observe.ChangePolicy, Policy: wider}
	for name, swap := range map[string]func(*observe.Policy){
		"unattended": func(p *observe.Policy) { p.Unattended = p.Operations },
		"allowed":    func(p *observe.Policy) { p.Operations = p.Unattended },
		"seconds":    func(p *observe.Policy) { p.Limits.Seconds++ },
		"bytes":      func(p *observe.Policy) { p.Limits.Bytes++ },
		"days":       func(p *observe.Policy) { p.KeepDays = 1 },
	} {
		swapped := shown
		swap(&swapped.Policy)
		require.ErrorIs(t, testkit.ErrorOf(w.try(w.owner, swapped, w.code(shown))), observe.ErrBadCode, name)
	}
	w.perform(shown)
	assert.Equal(t, observe.Queued, w.create("host.memory").State)

	require.NoError(t, testkit.ErrorOf(set("host.memory")), "narrowing needs no code")
	require.ErrorIs(t, testkit.ErrorOf(set("host.load")), observe.ErrCodeNeeded, "and cannot be undone without one")
}

func TestNeverTheRequester(t *testing.T) {
	w := readyWorld(t)
	w.agent = w.owner
	done := w.running()
	require.NoError(t, w.report(done))
	for _, action := range []observe.Action{{Kind: observe.Approve, Subject: w.create("host.memory").ID}, {Kind: observe.ShowTranscript, Subject: done.Request}} {
		require.ErrorIs(t, w.SendCode(t.Context(), w.owner, action), observe.ErrForbidden)
		_, err := w.try(w.owner, action, "")
		require.ErrorIs(t, err, observe.ErrForbidden)
	}
}

func TestTranscript(t *testing.T) {
	w := readyWorld(t)
	rep := w.running()
	rep.Output = []byte("db.internal \x1b[2J\n")
	rep.Names = [][2]int{{0, len("db.internal")}}
	require.NoError(t, w.report(rep))
	read := observe.Action{Kind: observe.ShowTranscript, Subject: rep.Request}
	assert.Equal(t, observe.Outcome{Text: "db.internal \\x1b[2J\n", Transcript: rep.Output}, w.perform(read))
	file, err := os.ReadFile(filepath.Join(w.config.Dir, "observation.db"))
	require.NoError(t, err)
	assert.NotContains(t, string(file), "db.internal")
	assert.NotContains(t, string(file), base64.RawStdEncoding.EncodeToString(rep.Output[:9]))

	require.NoError(t, w.DeleteTranscript(w.owner, rep.Request))
	require.ErrorIs(t, w.SendCode(t.Context(), w.owner, read), observe.ErrNotFound)
	assert.Equal(t, "request.queued request.running grant.issued grant.used request.succeeded code.transcript transcript.read transcript.deleted", w.kinds(rep.Request))
}

func TestNotifiers(t *testing.T) {
	w := readyWorld(t)
	request, err := w.Create(w.agent, observe.Submission{Query: observe.Query{Target: "web", Operation: "host.memory", Reason: "a\nb\x1b\u202e"}, IdempotencyKey: "k"})
	require.NoError(t, err)
	action := observe.Action{Kind: observe.Approve, Subject: request.ID}
	var terminal strings.Builder
	w.config.Notifier = TerminalNotifier{&terminal}
	require.NoError(t, w.SendCode(t.Context(), w.owner, action))
	assert.Regexp(t, `^Code \w{10} lets "alice" .* host.memory {} on web for "bot", whose reason is "a\\nb\\x1b\\u202e"\n$`, terminal.String())

	require.NoError(t, w.SendCode(t.Context(), w.owner, observe.Action{Kind: observe.Confirm, Subject: "web", HostKey: hostKey}))
	assert.Contains(t, terminal.String(), "web, through the connector dc1 and under authority 1, has the host key "+hostKey)

	w.config.Notifier = nil
	require.ErrorIs(t, w.SendCode(t.Context(), w.owner, action), observe.ErrControl)

	if runtime.GOOS == "windows" {
		t.Skip("the rest needs sh")
	}
	program := filepath.Join(t.TempDir(), "notify")
	require.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\ncat >\"$0.$HOSTLINK_PERSON\"; exit 1\n"), 0o700))
	w.config.Notifier = CommandNotifier(program)
	require.ErrorIs(t, w.SendCode(t.Context(), w.owner, action), observe.ErrControl)
	notice, err := os.ReadFile(program + ".alice")
	require.NoError(t, err)
	_, err = w.try(w.owner, action, strings.Fields(string(notice))[1])
	require.ErrorIs(t, err, observe.ErrBadCode, "a code whose delivery failed")
}
