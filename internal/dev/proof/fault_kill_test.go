//go:build linux

package proof_test

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/hostlink-sdk/hostlink/internal/dev/testkit"
	"github.com/hostlink-sdk/hostlink/mask"
	"github.com/hostlink-sdk/hostlink/targethost"
)

// victim names the variable that makes the test binary a runner to be killed.
const victim = "HOSTLINK_TEST_VICTIM"

func TestMain(m *testing.M) {
	if address := os.Getenv(proxyTo); address != "" {
		beProxyCommand(address)
	}
	if os.Getenv(victim) == "" {
		os.Exit(m.Run())
	}
	var job victimJob
	err := json.Unmarshal([]byte(os.Args[1]), &job)
	if err == nil {
		link, _ := job.Errand.rig(targethost.Config{
			Address: targethost.Address{User: "tester", Host: "server.test", Port: 22}, IP: job.IP,
			SignIn: targethost.SignIn{Password: mask.NewSecret("", os.Getenv(victim))},
			Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, network, job.Relay)
			},
		}, job.Step, func(net.Conn) { _ = unix.Kill(os.Getpid(), unix.SIGKILL) })
		_, err = job.Errand.run(context.Background(), job.Dir, link)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type victimJob struct {
	Errand     errand
	Dir, Relay string
	IP         netip.Addr
	Step       int // of its link, at which it kills itself; zero is none
}

// startRunner runs the errand in another process. wait reports whether that was killed.
func (tr trial) startRunner(step int) (_ *os.Process, wait func() (killed bool)) {
	job, err := json.Marshal(victimJob{tr.errand, tr.dir, tr.relay(), tr.server.Addr().Addr(), step})
	require.NoError(tr.t, err)
	var complaint strings.Builder
	runner := exec.CommandContext(tr.t.Context(), os.Args[0], string(job))
	runner.Env = []string{victim + "=" + tr.server.SignIn().Password.Reveal(), "GORACE=atexit_sleep_ms=0"}
	runner.Stderr = &complaint
	require.NoError(tr.t, runner.Start())
	return runner.Process, func() bool {
		killed := runner.Wait() != nil
		assert.Empty(tr.t, complaint.String())
		return killed
	}
}

func TestTheRunnerIsKilledAtEveryStep(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	t.Run("of its link", func(t *testing.T) {
		t.Parallel()
		atEveryStep(t, errands(), *stride, func(t *testing.T, e errand, step int) bool {
			t.Helper()
			tr := newTrial(t, e, nil)
			_, wait := tr.startRunner(step)
			defer tr.judge(nil)
			return wait()
		})
	})
	// The kill follows a change as soon as it can, which is not always before the next.
	t.Run("of its files", func(t *testing.T) {
		t.Parallel()
		atEveryStep(t, errands(), *stride, func(t *testing.T, e errand, step int) bool {
			t.Helper()
			tr := newTrial(t, e, nil)
			changes := watch(t, tr.workplaces()...)
			runner, wait := tr.startRunner(0)
			reached := make(chan bool)
			go func() {
				seen := awaitChanges(changes, step)
				_ = runner.Kill() // it may have finished
				reached <- seen
			}()
			wait()
			require.NoError(t, changes.Close())
			defer tr.judge(nil)
			return <-reached
		})
	})
}

// workplaces returns the folders, on either side, whose changes are the errand's steps.
func (tr trial) workplaces() []string {
	if tr.change != nil {
		_, to := tr.ends()
		require.NoError(tr.t, os.Mkdir(to+"/sub", 0o700))
		return []string{to, to + "/sub"}
	}
	receipts := filepath.Join(tr.dir, "receipts")
	require.NoError(tr.t, os.Mkdir(receipts, 0o700)) // or it could not be watched
	return []string{tr.dir, receipts, tr.server.Dir()}
}

// relay returns a loopback address through which another process reaches the server.
func (tr trial) relay() string {
	address, end := relayTo(tr.t.Context(), func(ctx context.Context) (net.Conn, error) {
		return tr.server.DialContext(ctx, "tcp", tr.server.Addr().String())
	})
	tr.t.Cleanup(end)
	return address
}

func watch(t *testing.T, dirs ...string) *os.File {
	t.Helper()
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	require.NoError(t, err)
	for _, dir := range dirs {
		_, err := unix.InotifyAddWatch(fd, dir, unix.IN_CREATE|unix.IN_MODIFY|unix.IN_MOVED_TO|unix.IN_DELETE)
		require.NoError(t, err)
	}
	return os.NewFile(uintptr(fd), "inotify")
}

// awaitChanges reports whether that many came before changes was closed.
func awaitChanges(changes io.Reader, count int) bool {
	for buffer := make([]byte, 4096); count > 0; {
		size, err := changes.Read(buffer)
		if err != nil {
			return false
		}
		for events := buffer[:size]; len(events) > 0; count-- {
			nameSize := binary.NativeEndian.Uint32(events[unix.SizeofInotifyEvent-4:])
			events = events[unix.SizeofInotifyEvent+nameSize:]
		}
	}
	return true
}
