package tools_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

// An object is a call's arguments or its result.
type object = map[string]any

// A setup shapes a test's run. The zero value has one host, "server".
type setup struct {
	hosts  []string
	server hosttest.Options
	link   func(*targethost.Config)
	config func(*tools.Config)
}

// A testRun is a set of tools on real servers. server and password are the first host's.
type testRun struct {
	*tools.Set
	tb       testing.TB
	dir      string
	recorder *receipt.Recorder
	servers  map[string]*hosttest.Server
	server   *hosttest.Server
	password string
}

func newRun(tb testing.TB, s setup) *testRun {
	tb.Helper()
	if s.hosts == nil {
		s.hosts = []string{"server"}
	}
	r := &testRun{tb: tb, dir: tb.TempDir(), servers: map[string]*hosttest.Server{}}
	config := tools.Config{Dir: r.dir}
	var listed []receipt.Host
	for _, id := range s.hosts {
		server, err := hosttest.Start(s.server)
		require.NoError(tb, err)
		tb.Cleanup(func() { _ = server.Close() })
		reach := server.Config()
		if s.link != nil {
			s.link(&reach)
		}
		link, err := targethost.Connect(tb.Context(), reach)
		require.NoError(tb, err)
		tb.Cleanup(func() { _ = link.Close() })
		r.servers[id] = server
		config.Hosts, listed = append(config.Hosts, tools.Host{ID: id, Link: link}), append(listed, receipt.Host{ID: id})
	}
	r.server = r.servers[s.hosts[0]]
	r.password = r.server.SignIn().Password.Reveal()

	var err error
	r.recorder, err = receipt.Create(r.dir, listed, nil)
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = r.recorder.Close() })
	if config.Receipt = r.recorder; s.config != nil {
		s.config(&config)
	}
	r.Set, err = tools.NewSet(config)
	require.NoError(tb, err)
	tb.Cleanup(func() { assert.NoError(tb, r.Close()) })
	return r
}

// try makes a call that may fail.
func (r *testRun) try(name string, args object) (result object, err error) {
	raw, err := json.Marshal(args)
	if err == nil {
		raw, err = r.Call(r.tb.Context(), name, raw)
	}
	if err == nil {
		err = json.Unmarshal(raw, &result)
	}
	return result, err
}

// call makes a call that must succeed.
func (r *testRun) call(name string, args object) object {
	r.tb.Helper()
	result, err := r.try(name, args)
	require.NoError(r.tb, err)
	return result
}

// fails makes a call that must fail with code, and returns the message.
func (r *testRun) fails(code, name string, args object) string {
	r.tb.Helper()
	_, err := r.try(name, args)
	require.Error(r.tb, err)
	failure := tools.FailureOf(err)
	require.Equal(r.tb, code, failure.Code, failure.Message)
	return failure.Message
}

// log returns a host's call log.
func (r *testRun) log(host string) (calls []receipt.Call) {
	r.tb.Helper()
	for call, err := range receipt.Calls(r.dir, host) {
		require.NoError(r.tb, err)
		calls = append(calls, call)
	}
	return calls
}

// leavesNo checks that no file under the run's folder holds secret.
func (r *testRun) leavesNo(secret string) {
	r.tb.Helper()
	require.NoError(r.tb, filepath.WalkDir(r.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		assert.NotContains(r.tb, string(data), secret, path)
		return err
	}))
}
