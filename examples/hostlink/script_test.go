//go:build unix

package main

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScripts runs each scenario on a stage of its own, where box.yaml holds
// the settings for box.test.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/script",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			s := newStage(t, env.WorkDir)
			env.Vars = append(env.Vars, s.env...)
			settings := "host: tester@box.test\npassword_env: BOX_PW\nfingerprint: " + s.servers["box"].Config().HostKeys.Pin
			return os.WriteFile(s.path("box.yaml"), []byte(settings), 0o600)
		},
	})
}

// exits is "exits STATUS PROGRAM...".
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}
