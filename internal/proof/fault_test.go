//go:build linux

package proof_test

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
)

func signingKey() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)) }

func ownList(dir string) knownhosts.Verifier {
	return knownhosts.Verifier{OwnFile: filepath.Join(dir, "known_hosts")}
}

// errand is the whole run that each fault strikes: it accepts an unknown host
// key, runs commands that each leave their name in the file "ran", and signs its
// receipt. It returns the names of those that succeeded, and all failures.
func errand(ctx context.Context, dir string, link targethost.Config, names ...string) (done []string, _ error) {
	link.HostKeys = ownList(dir)
	link.HostKeys.Ask = func(context.Context, knownhosts.Offer) (bool, error) { return true, nil }
	config := oneHost(dir, link)
	config.SigningKey = signingKey()
	run, err := runner.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		// The intent makes each line of the log need a new block of the disk.
		r := call(ctx, run, "host_run", args{"command": noting(name), "intent": padding(5000)})
		if err = errors.Join(err, r.err); r.err == nil {
			done = append(done, name)
		}
	}
	return done, errors.Join(err, run.Close())
}

func noting(name string) string { return "echo " + name + " >>ran" }

// A trial is one errand, in a folder whose own list already has another server.
type trial struct {
	t      *testing.T
	dir    string
	server *hosttest.Server
}

func newTrial(t *testing.T, dir string) trial {
	t.Helper()
	server := serve(t, hosttest.Options{})
	require.NoError(t, ownList(dir).Accept(t.Context(), "other.test", 22, server.HostKeys()[0]))
	return trial{t, dir, server}
}

// judge checks what must hold whatever has happened to an errand.
func (tr trial) judge(done []string) {
	t := tr.t
	t.Helper()
	accepted, err := ownList(tr.dir).Accepted()
	require.NoError(t, err)
	require.Contains(t, []int{1, 2}, len(accepted), "the list is the old one or the new")
	if tr.server.Counts().SignIns > 0 {
		assert.Len(t, accepted, 2, "no sign-in goes out before the key is kept")
	}

	data, _ := os.ReadFile(filepath.Join(tr.server.Dir(), "ran")) // absent if nothing ran
	ran := strings.Fields(string(data))
	assert.Equal(t, slices.Compact(slices.Sorted(slices.Values(ran))), slices.Sorted(slices.Values(ran)), "nothing runs twice")
	assert.Subset(t, ran, done)

	logged := map[string]int{}
	if err := receipt.Recover(tr.dir, signingKey()); !errors.Is(err, receipt.ErrNotFound) {
		require.NoError(t, err)
		_, err = receipt.Verify(tr.dir, signingKey().Public().(ed25519.PublicKey))
		require.NoError(t, err)
		for _, line := range logOf(t, tr.dir, "web") {
			logged[line.Command]++
		}
	}
	for _, name := range ran {
		assert.Equal(t, 1, logged[noting(name)], "the lines for %s, which ran", name)
	}

	_, err = errand(t.Context(), tr.dir, tr.server.Config())
	require.NoError(t, err, "the next start")
	accepted, err = ownList(tr.dir).Accepted()
	require.NoError(t, err)
	assert.Len(t, accepted, 2)
}

// atEveryStep runs try for steps 1, 2 and so on, until one is never reached.
func atEveryStep(t *testing.T, atLeast int, try func(t *testing.T, step int) (reached bool)) {
	t.Helper()
	step := 0
	for reached := true; reached; {
		step, reached = step+1, false
		t.Run(fmt.Sprint("step ", step), func(t *testing.T) { reached = try(t, step) })
	}
	assert.Greater(t, step, atLeast)
	t.Logf("%d steps", step-1)
}

// A tripwire is a connection that says when it has read or written.
type tripwire struct {
	net.Conn
	moved func()
}

func (w tripwire) Read(p []byte) (int, error) {
	defer w.moved()
	return w.Conn.Read(p)
}

func (w tripwire) Write(p []byte) (int, error) {
	defer w.moved()
	return w.Conn.Write(p)
}

// strike runs an errand, with a fault after that many reads and writes of its link.
func (tr trial) strike(step int, fault func(net.Conn)) (done []string, reached bool) {
	var steps atomic.Int64
	link := tr.server.Config()
	link.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := tr.server.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return tripwire{conn, func() {
			if steps.Add(1) == int64(step) {
				fault(conn)
			}
		}}, nil
	}
	done, err := errand(tr.t.Context(), tr.dir, link, "one", "two")
	if reached = steps.Load() >= int64(step); !reached {
		require.NoError(tr.t, err)
	}
	if err != nil {
		assert.Regexp(tr.t, `^[a-z_]+: (?s:.+)\. [A-Z].*\.$`, err.Error())
	}
	return done, reached
}

func TestTheLinkIsCutAtEveryStep(t *testing.T) {
	t.Parallel()
	atEveryStep(t, 20, func(t *testing.T, step int) bool {
		t.Helper()
		tr := newTrial(t, t.TempDir())
		done, reached := tr.strike(step, func(conn net.Conn) { _ = conn.Close() })
		tr.judge(done)
		return reached
	})
}

// The server loses its connections and its processes, and is back at once.
func TestTheServerIsKilledAtEveryStep(t *testing.T) {
	t.Parallel()
	atEveryStep(t, 20, func(t *testing.T, step int) bool {
		t.Helper()
		tr := newTrial(t, t.TempDir())
		done, reached := tr.strike(step, func(net.Conn) {
			tr.server.DropConnections()
			for _, process := range processesOf(tr.server) {
				if pid, err := strconv.Atoi(filepath.Base(process)); err == nil {
					_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended
				}
			}
		})
		tr.judge(done)
		return reached
	})
}
