//go:build lab && linux

package detach_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
	"github.com/hostlink-sdk/hostlink/targethost/tools/internal/detach"
)

// busyBoxServer returns a server that has no bash, and BusyBox for every program but perhaps sh.
func busyBoxServer(t *testing.T, sh string, without ...string) targethost.Config {
	t.Helper()
	bin := t.TempDir()
	require.NoError(t, exec.Command("/usr/bin/busybox", "--install", "-s", bin).Run())
	for _, name := range append(without, "sh") {
		require.NoError(t, os.Remove(filepath.Join(bin, name)))
	}
	require.NoError(t, os.Symlink(sh, filepath.Join(bin, "sh")))
	return hosttest.Serve(t, hosttest.Options{Shell: filepath.Join(bin, "sh"), Env: []string{"PATH=" + bin}}).Config()
}

func TestLabAJobIsFollowedAndStoppedOnEveryServer(t *testing.T) {
	for name, config := range map[string]targethost.Config{
		"OpenSSH":   lab.Config(t, lab.Host{}),
		"Dropbear":  lab.Config(t, lab.Host{Port: lab.Dropbear}),
		"fish":      lab.Config(t, lab.Host{Account: "fishy"}),
		"BusyBox":   busyBoxServer(t, "/usr/bin/busybox"),
		"dash":      busyBoxServer(t, "/usr/bin/dash"),
		"no setsid": busyBoxServer(t, "/usr/bin/bash", "setsid"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := start(t, config, "", targethost.Command{
				Line: `cat; sh -c 'kill -INT $$; echo INT is ignored'; echo "$A"; trap 'echo bye >&2; exit' TERM; sleep 600 & wait`,
				Env:  map[string]string{"A": "b"}, Stdin: strings.NewReader("in\n"),
			}, time.Minute)
			assert.Equal(t, []string{"in", "b"}, j.awaitLines(2))
			assert.Equal(t, detach.State{Phase: detach.Stopped}, j.follow(detach.Stop))
			assert.Equal(t, "bye\n", j.stderr.String())

			j = start(t, config, "", targethost.Command{Line: "seq 100000; exit 7"}, time.Minute)
			assert.Equal(t, detach.State{Phase: detach.Exited, Status: 7}, j.follow(detach.Wait))
			assert.Equal(t, 588895, j.stdout.Len())
		})
	}
}

func TestLabASudoJobIsRoots(t *testing.T) {
	for _, account := range []string{"admin", "ttysudo"} {
		config := lab.Config(t, lab.Host{Account: account})
		j := start(t, config, "root", targethost.Command{Line: "id -un; sleep 600"}, time.Minute)
		assert.Equal(t, []string{"root"}, j.awaitLines(1))
		name, _, _ := strings.Cut(j.id.String(), "@")
		assert.Equal(t, "root 700\n", lab.Root(t, "stat -c '%U %a' /root/.local/state/hostlink/jobs/"+name))

		withoutSudo, _ := detach.ParseID(name)
		err := detach.NewFollower(connect(t, config), withoutSudo, &sink{}, &sink{}).
			Follow(t.Context(), detach.Stop, func(detach.State) {})
		require.ErrorIs(t, err, fault.NotFound)
		assert.Equal(t, detach.State{Phase: detach.Stopped}, j.follow(detach.Stop))
	}
}

func TestLabAStopSaysWhatItCouldNotEnd(t *testing.T) {
	j := start(t, lab.Config(t, lab.Host{Account: "nopass"}), "",
		targethost.Command{Line: `sudo sh -c 'trap "" TERM; echo $$; exec sleep 600'`}, time.Minute)
	pid := j.awaitLines(1)[0]
	assert.Equal(t, detach.State{Phase: detach.Stopped, Survivors: true}, j.follow(detach.Stop))
	lab.Root(t, "kill -KILL "+pid)
}

func TestLabAJobOutlivesAFullDisk(t *testing.T) {
	const store = "/home/plain/.local/state/hostlink/jobs"
	lab.Root(t, "mkdir -p "+store+"; mount -t tmpfs -o size=64k,mode=700,uid=$(id -u plain) none "+store)
	t.Cleanup(func() { lab.Root(t, "umount -l "+store+"; rm -r /home/plain/.local") })
	j := start(t, lab.Config(t, lab.Host{Account: "plain"}), "", targethost.Command{Line: "seq 200000 && exit 5"}, time.Minute)
	assert.Equal(t, detach.State{Phase: detach.Exited, Status: 5, DiskFull: true}, j.follow(detach.Wait))
}
