//go:build linux

package proof_test

import (
	"context"
	"crypto/ed25519"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/intake"
	"github.com/hostlink-sdk/hostlink/internal/dev/testkit"
	"github.com/hostlink-sdk/hostlink/knownhosts"
	"github.com/hostlink-sdk/hostlink/receipt"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/linkevent"
	"github.com/hostlink-sdk/hostlink/targethost/runner"
	"github.com/hostlink-sdk/hostlink/targethost/tools"
)

var stride = flag.Int("stride", 23, "a fault strikes all but plain commands at one step in so many")

// An errand is what a run is to do while a fault strikes it.
type errand struct {
	Name      string
	Calls     []order
	Handshake bool // its steps count from the first byte, and not from the sign-in's end
	Tunnel    bool // a ProxyCommand carries its link
	TwoHosts  bool // the run has the server again, as "second", with that folder as its workdir
	server    hosttest.Options
	change    *change // nil for commands
}

// An order is a call, in a form that another process can be given.
type order struct {
	Tool string
	Args args
}

// following fills in the job or the shell that the call before has started.
func (o order) following(before reply) args {
	filled := args{}
	for name, value := range o.Args {
		if value == "" {
			value = before.OutputID + before.Shell
		}
		filled[name] = value
	}
	return filled
}

func errands() []errand { return append(commandErrands(), fileErrands()...) }

func signingKey() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)) }

func ownList(dir string) knownhosts.Verifier {
	return knownhosts.Verifier{OwnFile: filepath.Join(dir, "known_hosts")}
}

// run is a whole run: it accepts an unknown host key, makes the calls, and signs
// its receipt. It returns the calls that succeeded, and all failures.
func (e errand) run(ctx context.Context, dir string, link targethost.Config) (done []order, _ error) {
	link.HostKeys = ownList(dir)
	link.HostKeys.Ask = func(context.Context, knownhosts.Offer) (bool, error) { return true, nil }
	if e.Tunnel {
		var end func()
		link, end = throughProxyCommand(ctx, link, dir)
		defer end()
	}
	config := oneHost(dir, link)
	if e.TwoHosts {
		link.Workdir = "second"
		config.Answers = append(config.Answers, intake.Answer{ID: "second", Link: link})
	}
	config.SigningKey = signingKey()
	run, err := runner.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	var r reply
	for _, o := range e.Calls {
		r = call(ctx, run, o.Tool, o.following(r))
		if errors.Is(r.err, tools.ErrCheckFailed) && o.Args["check"] == "false" {
			r.err = nil
		}
		if err = errors.Join(err, r.err); r.err == nil && r.wellOnAll() {
			done = append(done, o)
		}
	}
	return done, errors.Join(err, run.Close())
}

// A trial is one errand, in a folder whose own list already has another server.
type trial struct {
	errand
	t      *testing.T
	dir    string
	server *hosttest.Server

	serverKilled, hasReceipt bool
}

func (tr trial) log(host string) []receipt.Call {
	if !tr.hasReceipt {
		return nil
	}
	return logOf(tr.t, tr.dir, host)
}

// newTrial lays out a trial, after prepare has had its way with the empty folders.
func newTrial(t *testing.T, e errand, prepare func(trial)) trial {
	t.Helper()
	tr := trial{errand: e, t: t, dir: t.TempDir(), server: serve(t, e.server)}
	if prepare != nil {
		prepare(tr)
	}
	require.NoError(t, ownList(tr.dir).Accept(t.Context(), "other.test", 22, tr.server.HostKeys()[0]))
	if e.change != nil {
		tr.plantFiles()
	} else if e.TwoHosts {
		require.NoError(t, os.Mkdir(filepath.Join(tr.server.Dir(), "second"), 0o700))
	}
	return tr
}

// judge checks what must hold whatever has happened to an errand.
func (tr trial) judge(done []order) {
	t := tr.t
	t.Helper()
	accepted, err := ownList(tr.dir).Accepted()
	require.NoError(t, err)
	require.Contains(t, []int{1, 2}, len(accepted), "the list is the old one or the new")
	if tr.server.Counts().SignIns > 0 {
		assert.Len(t, accepted, 2, "no sign-in goes out before the key is kept")
	}

	if err := receipt.Recover(tr.dir, signingKey()); !errors.Is(err, receipt.ErrNotFound) {
		require.NoError(t, err)
		_, err = receipt.Verify(tr.dir, signingKey().Public().(ed25519.PublicKey))
		require.NoError(t, err)
		tr.hasReceipt = true
	}
	next := errand{}
	if tr.change == nil {
		tr.judgeCommands(done)
	} else {
		tr.judgeFiles(len(done) == len(tr.Calls), tr.log("web"))
		if next = tr.errand; tr.change.deletes {
			tr.plantFiles()
		}
	}

	_, err = next.run(t.Context(), tr.dir, tr.server.Config())
	require.NoError(t, err, "the next run")
	accepted, err = ownList(tr.dir).Accepted()
	require.NoError(t, err)
	assert.Len(t, accepted, 2)
}

// atEveryStep runs try on each errand for steps 1, 2 and so on, until one is never
// reached. The first errand takes them all, and each other one its own steps of the stride.
func atEveryStep(t *testing.T, errands []errand, stride int, try func(t *testing.T, e errand, step int) (reached bool)) {
	t.Helper()
	var struck atomic.Int64
	t.Cleanup(func() {
		t.Logf("%d faults", struck.Load())
		assert.Greater(t, struck.Load(), int64(len(errands)/stride))
	})
	for i, e := range errands {
		first, by := 1, 1
		if i > 0 || e.change != nil {
			first, by = 1+i%stride, stride
		}
		t.Run(e.Name, func(t *testing.T) {
			t.Parallel()
			for step, reached := first, true; reached; step += by {
				reached = false
				if t.Run(fmt.Sprint("step ", step), func(t *testing.T) { reached = try(t, e, step) }); reached {
					struck.Add(1)
				}
			}
		})
	}
}

// rig returns link with a fault after that many reads and writes.
func (e errand) rig(link targethost.Config, step int, fault func(net.Conn)) (_ targethost.Config, reached func() bool) {
	var steps atomic.Int64
	var counting atomic.Bool
	var once sync.Once
	counting.Store(e.Handshake)
	link.Observe = func(linkevent.Event) { counting.Store(true) }
	dial := link.Dial
	link.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return testkit.Tripwire{Conn: conn, Trip: func() {
			if counting.Load() && steps.Add(1) == int64(step) {
				once.Do(func() { fault(conn) })
			}
		}}, nil
	}
	return link, func() bool {
		once.Do(func() {}) // the link's last read may outlast the run, and its fault must not
		return steps.Load() >= int64(step)
	}
}

// strike runs the errand with a fault at a step of its link.
func (tr trial) strike(step int, fault func(net.Conn)) (done []order, reached bool) {
	link, struck := tr.rig(tr.server.Config(), step, fault)
	done, err := tr.run(tr.t.Context(), tr.dir, link)
	if reached = struck(); !reached {
		require.NoError(tr.t, err)
		require.Len(tr.t, done, len(tr.Calls))
		if tr.change == nil {
			require.FileExists(tr.t, filepath.Join(tr.server.Dir(), "ran"))
		}
	}
	if err != nil {
		assert.Regexp(tr.t, `^[a-z_]+: (?s:.+)\. [A-Z].*\.$`, err.Error())
	}
	return done, reached
}

func TestTheLinkIsCutAtEveryStep(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	atEveryStep(t, errands(), *stride, func(t *testing.T, e errand, step int) bool {
		t.Helper()
		tr := newTrial(t, e, nil)
		done, reached := tr.strike(step, func(conn net.Conn) { _ = conn.Close() })
		tr.judge(done)
		return reached
	})
}

// The server loses its connections and its processes, and is back at once.
func TestTheServerIsKilledAtEveryStep(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	atEveryStep(t, errands(), *stride, func(t *testing.T, e errand, step int) bool {
		t.Helper()
		tr := newTrial(t, e, nil)
		done, reached := tr.strike(step, func(net.Conn) {
			tr.server.DropConnections()
			for _, process := range processesOf(tr.server) {
				if pid, err := strconv.Atoi(filepath.Base(process)); err == nil {
					_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended
				}
			}
		})
		tr.serverKilled = true
		tr.judge(done)
		return reached
	})
}
