//go:build unix

package grant_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/service/signed"
	"github.com/hostlink-sdk/hostlink/targethost/grant"
)

func TestEachBoundField(t *testing.T) {
	// A change that is not signed is always refused. signed is what the gate says to
	// one that is, where it has something of its own to hold the field against.
	cases := map[string]struct {
		change func(*grant.Grant)
		signed error
	}{
		"ID":                  {func(g *grant.Grant) { g.ID = "../" + g.ID }, grant.ErrRefused},
		"Route.Project":       {func(g *grant.Grant) { g.Route.Project = "bank" }, grant.ErrRefused},
		"Route.Connector":     {func(g *grant.Grant) { g.Route.Connector = "dc2" }, grant.ErrRefused},
		"Route.Target":        {func(g *grant.Grant) { g.Route.Target = "db" }, grant.ErrRefused},
		"Requester":           {func(g *grant.Grant) { g.Requester = "" }, grant.ErrRefused},
		"Catalog":             {func(g *grant.Grant) { g.Catalog++ }, grant.ErrRefused},
		"Policy":              {func(g *grant.Grant) { g.Policy-- }, grant.ErrPolicy},
		"Authority":           {func(g *grant.Grant) { g.Authority-- }, grant.ErrRefused},
		"Authority ahead":     {func(g *grant.Grant) { g.Authority++ }, grant.ErrAuthority},
		"Operation":           {func(g *grant.Grant) { g.Operation = "service.restart" }, grant.ErrRemediation},
		"Operation unknown":   {func(g *grant.Grant) { g.Operation = "sh" }, grant.ErrBadArguments},
		"Operation uncovered": {func(g *grant.Grant) { g.Operation, g.Parameters.Service = "host.memory", "" }, grant.ErrAuthority},
		"Parameters.Service":  {func(g *grant.Grant) { g.Parameters.Service = "--all" }, grant.ErrBadArguments},
		"Parameters.Sort":     {func(g *grant.Grant) { g.Parameters.Sort = "cpu" }, grant.ErrBadArguments},
		"Parameters.Limit":    {func(g *grant.Grant) { g.Parameters.Limit = 1 }, grant.ErrBadArguments},
		"Parameters.Protocol": {func(g *grant.Grant) { g.Parameters.Protocol = "tcp" }, grant.ErrBadArguments},
		"Limits.Seconds":      {func(g *grant.Grant) { g.Limits.Seconds = 11 }, grant.ErrAuthority},
		"Limits.Bytes":        {func(g *grant.Grant) { g.Limits.Bytes = 4097 }, grant.ErrAuthority},
		"Limits absent":       {func(g *grant.Grant) { g.Limits = grant.Limits{} }, grant.ErrBadArguments},
		"Issued":              {func(g *grant.Grant) { g.Issued = g.Issued.Add(-grant.Lifetime) }, grant.ErrExpired},
		"Issued ahead":        {func(g *grant.Grant) { g.Issued = g.Issued.Add(time.Hour) }, grant.ErrExpired},
	}
	for _, field := range fields(reflect.TypeFor[grant.Grant](), "") {
		assert.Contains(t, cases, field, "a field with no case")
	}
	s := newServer(t)
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			g := goodGrant()
			original := s.sign(g)
			c.change(&g)
			changed := s.sign(g)
			_, err := s.Run(t.Context(), changed[:strings.LastIndex(changed, ".")]+original[strings.LastIndex(original, "."):])
			require.ErrorIs(t, err, grant.ErrBadSignature)
			_, err = s.Run(t.Context(), changed)
			require.ErrorIs(t, err, c.signed)
		})
	}
	stranger, err := goodGrant().Sign(key(2))
	require.NoError(t, err)
	_, err = s.Run(t.Context(), stranger)
	require.ErrorIs(t, err, grant.ErrBadSignature)
	assert.Zero(t, s.runs())

	answer, err := s.run(goodGrant())
	require.NoError(t, err)
	assert.Regexp(t, `^show --no-pager --property=\S+ -- nginx\n$`, string(answer.Output))
}

func fields(of reflect.Type, prefix string) (names []string) {
	for field := range of.Fields() {
		if field.Type.PkgPath() == of.PkgPath() {
			names = append(names, fields(field.Type, field.Name+".")...)
		} else {
			names = append(names, prefix+field.Name)
		}
	}
	return names
}

func TestFiftyAtOnceRunOnce(t *testing.T) {
	s := newServer(t)
	document := s.sign(goodGrant())
	var group sync.WaitGroup
	var honoured atomic.Int32
	for range 50 {
		group.Go(func() {
			if _, err := s.Run(t.Context(), document); err == nil {
				honoured.Add(1)
			} else {
				assert.ErrorIs(t, err, grant.ErrUsed)
			}
		})
	}
	group.Wait()
	assert.EqualValues(t, 1, honoured.Load())
	assert.Equal(t, 1, s.runs())
}

func TestALaterPolicyVoidsEarlierGrants(t *testing.T) {
	s, later := newServer(t), goodGrant()
	later.Policy = 10
	_, err := s.run(later)
	require.NoError(t, err)
	_, err = s.run(goodGrant())
	require.ErrorIs(t, err, grant.ErrPolicy)

	// A gateway that was restored from a backup is not shut out for ever.
	notes, err := filepath.Glob(filepath.Join(s.UsedDir, "*"))
	require.NoError(t, err)
	require.NoError(t, os.Chtimes(notes[0], time.Time{}, time.Now().Add(-2*time.Hour)))
	_, err = s.run(goodGrant())
	require.NoError(t, err)
}

func TestOldNotesAreCleared(t *testing.T) {
	s := newServer(t)
	notes := func() []string {
		_, err := s.run(goodGrant())
		require.NoError(t, err)
		paths, err := filepath.Glob(filepath.Join(s.UsedDir, "*"))
		require.NoError(t, err)
		return paths
	}
	old, longAgo := notes()[0], time.Now().Add(-2*time.Hour)
	assert.Len(t, notes(), 2)
	require.NoError(t, os.Chtimes(old, longAgo, longAgo))
	assert.NotContains(t, notes(), old)
}

func TestNothingRunsIfUseCannotBeNoted(t *testing.T) {
	s := newServer(t)
	require.NoError(t, os.Remove(s.UsedDir))
	_, err := s.run(goodGrant())
	require.ErrorIs(t, err, grant.ErrControl)
	assert.Zero(t, s.runs())
}

func TestLimits(t *testing.T) {
	s, g := newServer(t), goodGrant()
	s.program("systemctl", "while :; do echo 123456789; done")
	answer, err := s.run(g)
	require.NoError(t, err)
	assert.Equal(t, strings.Repeat("123456789\n", 102), string(answer.Output))
	assert.True(t, answer.Truncated)
	assert.False(t, answer.TimedOut)

	g = goodGrant()
	g.Limits.Seconds = 1
	s.program("systemctl", "printf 'whole\nhal'; exec /bin/sleep 600")
	answer, err = s.run(g)
	require.NoError(t, err)
	assert.Equal(t, "whole\n", string(answer.Output))
	assert.True(t, answer.TimedOut)

	g = goodGrant()
	g.Operation, g.Parameters = "host.processes", grant.Parameters{Limit: 2}
	_, err = s.run(g)
	require.ErrorIs(t, err, grant.ErrUnsupported)
	g.ID = goodGrant().ID
	s.program("ps", "printf 'PID\n1\n2\n3\n'; exit 3")
	answer, err = s.run(g)
	require.NoError(t, err)
	assert.Equal(t, "PID\n1\n2\n", string(answer.Output))
	assert.Equal(t, 3, answer.ExitStatus)
	assert.False(t, answer.Truncated)
}

func TestParameters(t *testing.T) {
	for name, bad := range map[string][]grant.Parameters{
		"service.status": {{}, {Service: "a b"}, {Service: "a;b"}, {Service: "ngin*"}, {Service: "a\n"}, {Service: "/etc"}, {Service: strings.Repeat("a", 129)}},
		"host.processes": {{Limit: -1}, {Limit: 201}, {Sort: "args"}},
		"host.load":      {{Service: "nginx"}},
	} {
		operation, err := grant.Lookup(name)
		require.NoError(t, err)
		for _, parameters := range bad {
			require.ErrorIs(t, operation.Check(parameters), grant.ErrBadArguments, "%s %+v", name, parameters)
		}
	}
}

func TestParseParameters(t *testing.T) {
	parsed, err := grant.ParseParameters([]byte(`{"sort":"cpu","limit":3}`))
	require.NoError(t, err)
	assert.Equal(t, grant.Parameters{Sort: "cpu", Limit: 3}, parsed)
	for _, bad := range []string{"", "nginx", `{"command":"id"}`, `{"limit":"3"}`, "{} {}"} {
		_, err := grant.ParseParameters([]byte(bad))
		require.ErrorIs(t, err, grant.ErrBadArguments, bad)
	}
}

func TestTheRealPrograms(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the catalog's programs are Linux's")
	}
	for name, want := range map[string]string{
		"host.disk_usage": "1024-blocks", "host.memory": "Mem:", "host.load": `^\d+\.\d+ `, "host.uptime": "^up ",
		"host.processes": `PID +PPID +%CPU`, "host.listening_ports": "Local Address",
	} {
		t.Run(name, func(t *testing.T) {
			s, a, g := newServer(t), authority(), goodGrant()
			s.Path, a.Operations, g.Operation, g.Parameters = nil, []string{name}, name, grant.Parameters{}
			require.NoError(t, s.apply(a, 1))
			answer, err := s.run(g)
			if errors.Is(err, grant.ErrUnsupported) {
				t.Skip(err)
			}
			require.NoError(t, err)
			assert.Regexp(t, want, string(answer.Output))
		})
	}
}

func TestServe(t *testing.T) {
	s := newServer(t)
	serve := func(command, input string) (grant.Answer, error) {
		var out bytes.Buffer
		refusal := s.Serve(t.Context(), command, strings.NewReader(input), &out)
		answer, err := grant.ParseAnswer(out.Bytes())
		assert.Equal(t, fmt.Sprint(refusal), fmt.Sprint(err))
		return answer, err
	}
	g := goodGrant()
	for _, command := range []string{"", "id", "internal-sftp", grant.Command + "; id"} {
		_, err := serve(command, s.sign(g))
		require.ErrorIs(t, err, grant.ErrRefused)
	}
	_, err := serve(grant.Command, strings.Repeat("x", 1<<20))
	require.ErrorIs(t, err, grant.ErrRefused)
	answer, err := serve(grant.Command, s.sign(g)+"\n")
	require.NoError(t, err)
	assert.Equal(t, g.ID, answer.Grant)

	for _, output := range []string{"", "sh: not found", "{}", `{"hostlink_gate":1}`} {
		_, err = grant.ParseAnswer([]byte(output))
		require.ErrorIs(t, err, grant.ErrControl)
	}
	_, err = grant.ParseAnswer([]byte(`{"hostlink_gate":2}`))
	require.ErrorIs(t, err, grant.ErrNewerFormat)
}

// FuzzGrant sends the gate any text, and any content under a good signature.
func FuzzGrant(f *testing.F) {
	s, expired := newServer(f), goodGrant()
	expired.Issued = time.Unix(0, 0)
	content, err := json.Marshal(expired)
	require.NoError(f, err)
	f.Add(s.sign(expired))
	f.Add(string(content))
	f.Add(`{"hostlink_gate":1,"code":"x"}`)
	f.Fuzz(func(t *testing.T, text string) {
		_, err := s.Run(t.Context(), text)
		require.Error(t, err)
		if document, err := signed.Kind[json.RawMessage]("grant").Sign(key(1), json.RawMessage(text)); err == nil {
			_, err = s.Run(t.Context(), document)
			require.Error(t, err)
		}
		if _, err := grant.ParseAnswer([]byte(text)); err == nil {
			require.True(t, json.Valid([]byte(text)))
		}
	})
}
