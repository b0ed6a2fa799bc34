//go:build unix

package targethost_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/testkit"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/linkevent"
)

const oldText, newText = "old\n", "new content\n"

// A change is one way to alter the file d/file, which holds oldText.
type change struct {
	linked bool   // the file has a second name, so no rename can replace it
	script bool   // the file is executable, so it is renamed over
	want   string // its content afterwards
	do     func(ctx context.Context, r *trial) error
}

func changes() map[string]change {
	write := func(options hostfs.WriteOptions) func(context.Context, *trial) error {
		return func(ctx context.Context, r *trial) error {
			_, err := r.files.Write(ctx, "d/file", strings.NewReader(newText), options)
			return err
		}
	}
	put := func(ctx context.Context, r *trial) error {
		_, err := r.files.Put(ctx, r.source, "d", hostfs.CopyOptions{})
		return err
	}
	get := func(name string) func(context.Context, *trial) error {
		return func(ctx context.Context, r *trial) error {
			_, err := r.files.Get(ctx, r.source+name, r.dir, hostfs.CopyOptions{})
			return err
		}
	}
	return map[string]change{
		"rename":          {want: newText, do: write(hostfs.WriteOptions{}), script: true},
		"refill":          {want: newText, do: write(hostfs.WriteOptions{})},
		"in place":        {want: newText, do: write(hostfs.WriteOptions{}), linked: true},
		"append":          {want: oldText + newText, do: write(hostfs.WriteOptions{Append: true})},
		"folder":          {want: newText, do: put},
		"folder in place": {want: newText, do: put, linked: true},
		"download":        {want: newText, do: get("/file")},
		"folder download": {want: newText, do: get("")},
	}
}

// A trial makes one change again and again, each time with a fault at a later step.
type trial struct {
	change
	t           *testing.T
	files       hostfs.Files
	dir, source string
}

func newTrial(t *testing.T, c change, server *hosttest.Server, config targethost.Config) *trial {
	t.Helper()
	source := t.TempDir()
	require.NoError(t, os.WriteFile(source+"/file", []byte(newText), 0o600))
	return &trial{c, t, connect(t, config).Files(), server.Dir() + "/d", source}
}

// run makes the change under the fault that arm sets and disarm takes back, and
// reports whether that struck. disarm is told how the change ended.
func (r *trial) run(step int, arm func(), disarm func(error) bool) (struck bool) {
	t := r.t
	require.NoError(t, os.RemoveAll(r.dir))
	require.NoError(t, os.Mkdir(r.dir, 0o700))
	require.NoError(t, os.WriteFile(r.dir+"/file", []byte(oldText), 0o600))
	if r.script {
		require.NoError(t, os.Chmod(r.dir+"/file", 0o700))
	}
	if r.linked {
		require.NoError(t, os.Link(r.dir+"/file", r.dir+"/twin"))
	}
	arm()
	err := r.do(t.Context(), r)
	if struck = disarm(err); !struck {
		require.NoError(t, err)
	}
	_, next := r.files.Stat(t.Context(), "d/file")
	require.NoError(t, next, "step %d: the next call works", step)

	// A script that has lost its link may still be at work.
	named := filepath.Base(regexp.MustCompile(`\.hostlink-\w+(\.whole|\.original)?`).FindString(fmt.Sprint(err)))
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		left, _ := filepath.Glob(r.dir + "/.hostlink-*")
		content, _ := os.ReadFile(r.dir + "/file")
		switch {
		case len(left) > 0 && strings.HasSuffix(named, ".original"):
			require.Equal(t, []string{filepath.Join(r.dir, named)}, left, "only the named old file stays")
			assert.False(t, r.script, "a rename needs no second name")
			assert.Contains(t, []string{oldText, r.want}, string(content))
		case len(left) > 0:
			require.Equal(t, []string{filepath.Join(r.dir, named)}, left, "only a named copy stays")
			staged, _ := os.ReadFile(left[0])
			assert.Equal(t, newText, string(staged))
			assert.True(t, r.linked || r.want != newText, "a rename needs no staged copy")
			assert.True(t, strings.HasPrefix(r.want, string(content)) ||
				strings.HasPrefix(oldText+r.want[len(oldText):], string(content)) && len(content) >= len(oldText))
			assert.Equal(t, r.want == newText, strings.Contains(err.Error(), "copy that over it"))
		case err == nil:
			assert.Equal(t, r.want, string(content))
		default:
			assert.Contains(t, []string{oldText, r.want}, string(content))
		}
	}, 20*time.Second, 2*time.Millisecond, "step %d: %v", step, err)
	return struck
}

// steps stands in for the programs that the scripts start, and makes each start
// a step at which a fault can strike.
type steps struct{ bin, state string }

func newSteps(t *testing.T) steps {
	t.Helper()
	s := steps{t.TempDir(), t.TempDir() + "/state"}
	for name := range strings.FieldsSeq("cat chmod chown dd head ln ls mkdir mv stat sync tail tar touch tr") {
		program, err := exec.LookPath(name)
		if err != nil {
			t.Skipf("%s is not installed", name)
		}
		require.NoError(t, os.WriteFile(filepath.Join(s.bin, name), fmt.Appendf(nil, `#!/bin/sh
			state='%s' program='%s' n=0
			[ -e "$state/fault" ] || exec "$program" "$@"
			set -C
			until { true >"$state/$n"; } 2>/dev/null || [ $n = 99 ]; do n=$((n + 1)); done
			set +C
			[ ! -e "$state/at$n" ] || . "$state/fault"
			exec "$program" "$@"`, s.state, program), 0o700))
	}
	return s
}

func TestAFaultAtAnyStepOfAScriptLeavesOldOrNew(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	for fault, script := range map[string]string{
		"all killed":               `kill -KILL 0`,
		"killed after its work":    `"$program" "$@"; kill -KILL $$`,
		"disk full":                `echo "$program: No space left on device" >&2; exit 1`,
		"link cut or runner ended": `true >"$state/waits"; while [ -e "$state/waits" ]; do sleep 0.01; done`,
	} {
		for name, c := range changes() {
			s := newSteps(t) // not in parallel: a program that is open for writing cannot start
			t.Run(fault+"/"+name, func(t *testing.T) {
				t.Parallel()
				server := serve(t, hosttest.Options{NoSFTP: true, Env: []string{"PATH=" + s.bin + ":" + os.Getenv("PATH")}})
				r := newTrial(t, c, server, server.Config())
				step := 0
				for s.try(r, server, step, script) {
					step++
				}
				assert.Greater(t, step, 1)
			})
		}
	}
}

func (s steps) try(r *trial, server *hosttest.Server, step int, script string) bool {
	armed, disarm := context.WithCancel(r.t.Context())
	watched := make(chan struct{})
	return r.run(step, func() {
		require.NoError(r.t, os.RemoveAll(s.state))
		require.NoError(r.t, os.Mkdir(s.state, 0o700))
		require.NoError(r.t, os.WriteFile(fmt.Sprint(s.state, "/at", step), nil, 0o600))
		require.NoError(r.t, os.WriteFile(s.state+"/fault", []byte(script), 0o600))
		go func() {
			defer close(watched)
			for tick := time.Tick(2 * time.Millisecond); armed.Err() == nil; <-tick {
				if _, err := os.Stat(s.state + "/waits"); err == nil {
					server.DropConnections()
					assert.NoError(r.t, os.Remove(s.state+"/waits"))
				}
			}
		}()
	}, func(error) bool {
		disarm()
		<-watched
		require.NoError(r.t, os.Remove(s.state+"/fault"))
		_, err := os.Stat(fmt.Sprint(s.state, "/", step))
		return err == nil
	})
}

// A fusedConn passes on so many writes, and loses the answer to the last.
type fusedConn struct {
	net.Conn
	left *atomic.Int32
}

func (c fusedConn) Write(p []byte) (int, error) {
	if c.left.Add(-1) != 0 {
		return c.Conn.Write(p)
	}
	_, _ = c.Conn.Write(p)
	_ = c.Close()
	return 0, io.ErrClosedPipe
}

func TestALinkCutAtAnyPacketLeavesOldOrNew(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	for backend, options := range map[string]hosttest.Options{"shell": {NoSFTP: true}, "SFTP": {SFTPOnly: true}} {
		for name, c := range changes() {
			if options.SFTPOnly && strings.HasPrefix(name, "folder") {
				continue // it goes file by file
			}
			t.Run(backend+"/"+name, func(t *testing.T) {
				t.Parallel()
				server, left := serve(t, options), new(atomic.Int32)
				config := server.Config()
				config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
					conn, err := server.DialContext(ctx, network, address)
					return fusedConn{conn, left}, err
				}
				var lost atomic.Bool
				config.Observe = func(event linkevent.Event) {
					if event.Kind == linkevent.Lost {
						lost.Store(true)
					}
				}
				r := newTrial(t, c, server, config)
				r.run(0, func() {}, func(error) bool { return false })
				step := 1
				arm := func() {
					lost.Store(false)
					left.Store(int32(step))
				}
				disarm := func(err error) bool {
					struck := left.Swap(0) <= 0
					if struck && err == nil { // a cut just behind the change must not land on the next call
						require.Eventually(t, lost.Load, 20*time.Second, time.Millisecond, "step %d: the link notices the cut", step)
					}
					return struck
				}
				for r.run(step, arm, disarm) {
					step++
				}
				assert.Greater(t, step, 2)
			})
		}
	}
}
