//go:build lab && linux

package proof_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
)

const (
	diskSize   = 512 << 10
	diskInodes = 64
)

// A disk is the folder at which a small tmpfs is mounted.
type disk string

// onSmallDisk returns a trial for which one side's disk is a tmpfs of its own.
func onSmallDisk(t *testing.T, e errand, side string) (tr trial, d disk) {
	t.Helper()
	lab.Env(t, "LAB") // mounting takes its root
	tr = newTrial(t, e, func(tr trial) {
		dir := map[string]string{"runner": tr.dir, "server": tr.server.Dir() + "/files"}[side]
		require.NoError(t, os.MkdirAll(dir, 0o700))
		require.NoError(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprintf("size=%d,nr_inodes=%d", diskSize, diskInodes)))
		t.Cleanup(func() { require.NoError(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
		d = disk(dir)
		require.NoError(t, os.Mkdir(d.ballast(), 0o700))
	})
	return tr, d
}

func (d disk) ballast() string { return filepath.Join(string(d), "ballast") }

// leave takes all of the disk but that many blocks and inodes.
func (d disk) leave(t *testing.T, blocks, inodes int) {
	t.Helper()
	var free syscall.Statfs_t
	if err := syscall.Statfs(string(d), &free); err != nil {
		t.Error(err) // not Fatal: this runs on the link's goroutine
	}
	// The run may be writing too, so that a little less is left to take.
	_ = os.WriteFile(d.ballast()+"/0", make([]byte, max(0, int(free.Bfree)-blocks)*os.Getpagesize()), 0o600)
	for n := 1; n < int(free.Ffree)-inodes; n++ {
		_ = os.WriteFile(fmt.Sprint(d.ballast(), "/", n), nil, 0o600)
	}
}

// free empties the ballast before it removes it. A process that another test has
// forked meanwhile has it open until its exec, and would keep its blocks taken.
func (d disk) free(t *testing.T) {
	t.Helper()
	_ = os.Truncate(d.ballast()+"/0", 0) // absent if no fault has struck
	require.NoError(t, os.RemoveAll(d.ballast()))
}

// onEachDisk calls test with the errands that write to the disk of each side.
func onEachDisk(t *testing.T, test func(t *testing.T, side string, errands []errand)) {
	t.Helper()
	together(t, map[string]string{"runner": "runner", "server": "server"}, func(t *testing.T, side string) {
		t.Helper()
		test(t, side, slices.DeleteFunc(errands(), func(e errand) bool { return side == "server" && (e.change == nil || e.change.local) }))
	})
}

func TestLabTheDiskFillsAtEveryStep(t *testing.T) {
	onEachDisk(t, func(t *testing.T, side string, errands []errand) {
		t.Helper()
		atEveryStep(t, errands, *stride, func(t *testing.T, e errand, step int) bool {
			t.Helper()
			tr, d := onSmallDisk(t, e, side)
			done, reached := tr.strike(step, func(net.Conn) { d.leave(t, 0, 0) })
			d.free(t)
			tr.judge(done)
			return reached
		})
	})
}

// Each amount makes another of the run's writes the first to fail.
func TestLabTheDiskIsTooSmallByEveryAmount(t *testing.T) {
	onEachDisk(t, func(t *testing.T, side string, errands []errand) {
		t.Helper()
		// An upload takes no more of the runner's disk than a command does.
		errands = slices.DeleteFunc(errands, func(e errand) bool { return side == "runner" && e.change != nil && !e.change.local })
		together(t, map[string]func(left int) (blocks, inodes int){
			"blocks": func(left int) (int, int) { return left, diskInodes },
			"inodes": func(left int) (int, int) { return diskSize, left },
		}, func(t *testing.T, room func(int) (int, int)) {
			t.Helper()
			atEveryStep(t, errands, 1, func(t *testing.T, e errand, step int) bool {
				t.Helper()
				tr, d := onSmallDisk(t, e, side)
				blocks, inodes := room(step - 1)
				d.leave(t, blocks, inodes)
				done, err := tr.run(t.Context(), tr.dir, tr.server.Config())
				if err != nil {
					assert.Regexp(t, "no.space", err.Error())
				}
				d.free(t)
				tr.judge(done)
				return err != nil
			})
		})
	})
}
