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
)

func TestEachActionNeedsAPersonAndTheirCode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := readyWorld(t)
		done := w.running()
		require.NoError(t, w.report(done))
		script, bob := w.owner, w.owner
		script.Person, bob.Name = false, "bob"
		actions := []Action{
			{Kind: Approve, Subject: w.create("host.memory").ID}, {Kind: Confirm, Subject: "web", HostKey: hostKey},
			{Kind: ShowFingerprint}, {Kind: ShowAuthority, Subject: "web"}, {Kind: ShowTranscript, Subject: done.Request},
		}
		for _, action := range actions {
			refused := func(caller Caller, code string, want error, why string) {
				outcome, err := w.try(caller, action, code)
				require.ErrorIs(t, err, want, "%s: %s", action.Kind, why)
				assert.Zero(t, outcome)
			}
			refused(w.owner, "", ErrBadCode, "no code")
			refused(w.owner, w.code(Action{Kind: Confirm, Subject: "web", HostKey: otherKey}), ErrBadCode, "another action's")
			code := w.code(action)
			refused(script, code, ErrForbidden, "not a person")
			refused(bob, code, ErrBadCode, "another person's")
			refused(w.owner, "WRONG", ErrBadCode, "a guess")
			refused(w.owner, code, ErrBadCode, "after a guess")
			code = w.code(action)
			time.Sleep(codeLifetime)
			refused(w.owner, code, ErrBadCode, "late")

			code = w.code(action)
			outcome, err := w.try(w.owner, action, " "+strings.ToLower(code)+"\r\n")
			require.NoError(t, err)
			assert.NotEmpty(t, outcome.Text)
			_, err = w.try(w.owner, action, code)
			require.Error(t, err, "a second use")
		}
	})
}

func TestNeverTheRequester(t *testing.T) {
	w := readyWorld(t)
	w.agent = w.owner
	done := w.running()
	require.NoError(t, w.report(done))
	for _, action := range []Action{{Kind: Approve, Subject: w.create("host.memory").ID}, {Kind: ShowTranscript, Subject: done.Request}} {
		require.ErrorIs(t, w.SendCode(t.Context(), w.owner, action), ErrForbidden)
		_, err := w.try(w.owner, action, "")
		require.ErrorIs(t, err, ErrForbidden)
	}
}

func TestTranscript(t *testing.T) {
	w := readyWorld(t)
	rep := w.running()
	rep.Output = []byte("db.internal \x1b[2J\n")
	rep.Names = findNames(rep.Output, []string{"db.internal"})
	require.NoError(t, w.report(rep))
	read := Action{Kind: ShowTranscript, Subject: rep.Request}
	assert.Equal(t, Outcome{Text: "db.internal \\x1b[2J\n", Transcript: rep.Output}, w.perform(read))
	file, err := os.ReadFile(filepath.Join(w.config.Dir, "observation.db"))
	require.NoError(t, err)
	assert.NotContains(t, string(file), "db.internal")
	assert.NotContains(t, string(file), base64.RawStdEncoding.EncodeToString(rep.Output[:9]))

	require.NoError(t, w.DeleteTranscript(w.owner, rep.Request))
	require.ErrorIs(t, w.SendCode(t.Context(), w.owner, read), ErrNotFound)
	assert.Equal(t, "request.queued request.running grant.issued grant.used request.succeeded code.transcript transcript.read transcript.deleted", w.kinds(rep.Request))
}

func TestNotifiers(t *testing.T) {
	w := readyWorld(t)
	request, err := w.Create(w.agent, "k", Query{Target: "web", Operation: "host.memory", Reason: "a\nb\x1b\u202e"})
	require.NoError(t, err)
	action := Action{Kind: Approve, Subject: request.ID}
	var terminal strings.Builder
	w.config.Notifier = TerminalNotifier{&terminal}
	require.NoError(t, w.SendCode(t.Context(), w.owner, action))
	assert.Regexp(t, `^Code \w{10} lets "alice" .* host.memory {} on web for "bot", whose reason is "a\\nb\\x1b\\u202e"\n$`, terminal.String())

	require.NoError(t, w.SendCode(t.Context(), w.owner, Action{Kind: Confirm, Subject: "web", HostKey: hostKey}))
	assert.Contains(t, terminal.String(), "web, through the connector dc1 and under authority 1, has the host key "+hostKey)

	w.config.Notifier = nil
	require.ErrorIs(t, w.SendCode(t.Context(), w.owner, action), ErrControl)

	if runtime.GOOS == "windows" {
		t.Skip("the rest needs sh")
	}
	program := filepath.Join(t.TempDir(), "notify")
	require.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\ncat >\"$0.$HOSTLINK_PERSON\"; exit 1\n"), 0o700))
	w.config.Notifier = CommandNotifier(program)
	require.ErrorIs(t, w.SendCode(t.Context(), w.owner, action), ErrControl)
	notice, err := os.ReadFile(program + ".alice")
	require.NoError(t, err)
	_, err = w.try(w.owner, action, strings.Fields(string(notice))[1])
	require.ErrorIs(t, err, ErrBadCode, "a code whose delivery failed")
}
