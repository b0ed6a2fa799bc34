//go:build linux

package proof_test

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

var (
	calls      = flag.Int("calls", 600, "how many calls the leak test and the load test each make")
	reconnects = flag.Int("reconnects", 20, "how many times the load test loses its link")
	seed       = flag.Uint64("seed", 1, "what the leak test draws its calls from")
)

const patience = 2 * time.Minute // ends a wait that hangs, and asserts no speed

var serve = hosttest.Serve

func oneHost(dir string, link targethost.Config) runner.Config {
	return runner.Config{Dir: dir, Answers: intake.Answers{{ID: "web", Link: link}}}
}

func start(t *testing.T, config runner.Config) *runner.Run {
	t.Helper()
	run, err := runner.Start(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, run.Close()) })
	return run
}

// args are a call's arguments.
type args map[string]any

// A reply has the fields of all the tools' results, or else a failure.
type reply struct {
	Stdout, Content, Output, Shell string
	Binary                         []byte `json:"content_base64"`
	OutputID                       string `json:"output_id"`
	NextOffset                     *int   `json:"next_offset"`
	Change                         json.RawMessage
	Running, Truncated             bool
	TimedOut                       bool `json:"timed_out"`
	ExitStatus                     *int `json:"exit_status"`
	Entries                        []struct{ Name string }
	Results                        []reply

	raw     json.RawMessage
	err     error
	failure tools.Failure
}

func (r reply) exitedWell() bool { return r.ExitStatus != nil && *r.ExitStatus == 0 }

// wellOnAll is false if a command has failed on one of many hosts.
func (r reply) wellOnAll() bool {
	return !slices.ContainsFunc(r.Results, func(one reply) bool { return !one.exitedWell() })
}

func call(ctx context.Context, run *runner.Run, tool string, arguments args) (r reply) {
	raw, err := json.Marshal(arguments)
	if err == nil {
		r.raw, err = run.Tools().Call(ctx, tool, raw)
	}
	if err == nil {
		err = json.Unmarshal(r.raw, &r)
	}
	if err != nil {
		r.err, r.failure = err, tools.FailureOf(err)
	}
	return r
}

func succeed(t *testing.T, run *runner.Run, tool string, arguments args) reply {
	t.Helper()
	r := call(t.Context(), run, tool, arguments)
	require.NoError(t, r.err, tool)
	return r
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}

// linksInto returns those of the links matching pattern that lead into dir.
func linksInto(pattern, dir string) []string {
	links, _ := filepath.Glob(pattern) // the pattern is sound
	var found []string
	for _, link := range links {
		if target, err := os.Readlink(link); err == nil && strings.HasPrefix(target, dir) {
			found = append(found, link)
		}
	}
	return found
}

// processesOf returns the folders in /proc of all that works in a server's home,
// orphans included.
func processesOf(server *hosttest.Server) []string {
	processes := linksInto("/proc/[0-9]*/cwd", server.Dir())
	for i, cwd := range processes {
		processes[i] = filepath.Dir(cwd)
	}
	return processes
}
