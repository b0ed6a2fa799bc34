//go:build lab

package targethost_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/lab"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

func TestLabRootFollowsAnotherUsersLinkOnlyIntoTheirFolders(t *testing.T) {
	p, here := openLabPlace(t, lab.Host{}, true), t.TempDir()
	p.root(`mkdir roots site site/v1; echo old >roots/file; ln -s ../roots/file site/file; ln -s ../roots site/dir
		ln -s ../roots/new site/dangling; ln -s v1 site/current; chown -hR plain site
		ln -s site/dir by-root; ln -s roots/file by-account; chown -h admin by-account`)
	shellIn(t, here)("mkdir -p a b/dir c/dir/deep d/dir; echo new >a/file; echo new >b/dir/new; ln -s x d/dir/link")
	for _, name := range []string{"site/file", "site/dangling", "site/dir/file", "site/dir/made/new", "by-root/file"} {
		_, err := p.Write(t.Context(), name, strings.NewReader("new\n"), hostfs.WriteOptions{})
		require.ErrorIs(t, err, targethost.ErrPermissionDenied, name)
		require.ErrorContains(t, err, "another user's symbolic link")
	}
	for _, put := range [][2]string{{"a", "site"}, {"b", "site"}, {"c", "site"}, {"d", "site"}, {"a", "site/dir"}, {"a", "site/dir/new"}} {
		_, err := p.Put(t.Context(), here+"/"+put[0], put[1], hostfs.CopyOptions{})
		require.ErrorIs(t, err, targethost.ErrPermissionDenied, put)
	}
	_, err := p.Put(t.Context(), t.TempDir(), "site/dir", hostfs.CopyOptions{Delete: true})
	require.ErrorIs(t, err, targethost.ErrPermissionDenied)
	assert.Equal(t, "file\nold\n", p.root("ls -A roots; cat roots/file"))

	p.write("site/current/mine", "1", hostfs.WriteOptions{})
	p.write("by-account", "2", hostfs.WriteOptions{})
	_, err = p.Put(t.Context(), here+"/a", "site/current", hostfs.CopyOptions{})
	require.NoError(t, err)
	assert.Equal(t, "12new\n", p.root("cat site/v1/mine roots/file site/v1/file; find . -name '.hostlink-*'"))
}

func TestLabALinkPutInDuringAWriteDoesNotRedirectRoot(t *testing.T) {
	p := openLabPlace(t, lab.Host{}, true)
	for meanwhile, want := range map[string]error{
		"mv site/d site/e; ln -s ../roots site/d": nil,
		"ln -sf ../../roots/file site/d/file":     hostfs.ErrChanged,
	} {
		p.root("rm -rf roots site; mkdir -p roots site/d; echo old | tee roots/file >site/d/file; chown -R plain site")
		source := io.MultiReader(bytes.NewReader(noise(3<<20)), midway(func() error { p.root(meanwhile); return io.EOF }))
		_, err := p.Write(t.Context(), "site/d/file", source, hostfs.WriteOptions{Append: true})
		require.ErrorIs(t, err, want, meanwhile)
		assert.Equal(t, "old\n", p.root("head -c 9 roots/file; find . -name '.hostlink-*'"))
	}
}

func TestLabADownloadOntoAFullDiskLeavesTheOldFile(t *testing.T) {
	eachLabBackend(t, func(p labPlace) {
		here := p.t.TempDir()
		sh := shellIn(p.t, here)
		sh(`mount -t tmpfs -o size=1m none "$PWD"`)
		defer sh(`umount -l "$PWD"`)
		sh("echo old >file")
		p.sh("head -c 3000000 /dev/zero >file")
		for _, remote := range []string{"file", "."} {
			_, err := p.Get(p.t.Context(), remote, here, hostfs.CopyOptions{})
			require.ErrorIs(p.t, err, hostfs.ErrNoSpace)
			require.ErrorContains(p.t, err, "is whole")
			assert.Equal(p.t, "file\nold\n", sh("ls -A; cat file"))
		}
	})
}

// victimJob names the variable that makes the test binary the runner to be killed.
const victimJob = "HOSTLINK_TEST_COPY"

func TestLabAKilledRunnerLeavesOldFiles(t *testing.T) {
	if job := strings.Fields(os.Getenv(victimJob)); len(job) > 0 {
		files := connect(t, lab.Config(t, lab.Host{Account: job[0]})).Files()
		transfer := files.Put
		if job[1] == "get" {
			transfer = files.Get
		}
		_, err := transfer(t.Context(), job[2], job[3], hostfs.CopyOptions{Progress: func(done, _ int64) {
			if done > 3<<20 {
				fmt.Println("midway")
				_, _ = io.Copy(io.Discard, os.Stdin)
			}
		}})
		require.NoError(t, err)
		return
	}
	for _, account := range []string{"admin", "sftponly"} {
		p, here := openLabPlace(t, lab.Host{Account: account}, false), t.TempDir()
		sh, there := shellIn(t, here), strings.TrimSpace(p.sh("pwd"))
		const prepare = "mkdir from to; head -c 4000000 /dev/zero >from/file; echo old >to/file"
		sh(prepare)
		p.sh(prepare)
		for _, job := range [][]string{
			{"put", here + "/from/file", there + "/to"}, {"put", here + "/from", there + "/to"}, {"get", there + "/from", here + "/to"},
		} {
			victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=1m")
			victim.Env = append(os.Environ(), victimJob+"="+account+" "+strings.Join(job, " "))
			_, err := victim.StdinPipe()
			require.NoError(t, err)
			out, err := victim.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, victim.Start())
			line, _ := bufio.NewReader(out).ReadString('\n')
			require.Equal(t, "midway\n", line)
			require.NoError(t, victim.Process.Kill())
			require.Error(t, victim.Wait())
		}
		if account == "admin" { // over SFTP, and here, no one outlives the runner to clear up
			assert.Eventually(t, func() bool { return p.sh("ls -A to") == "file\n" }, 10*time.Second, 50*time.Millisecond)
		}
		assert.Equal(t, "old\nold\n", p.sh("cat to/file")+sh("cat to/file"))
		_, err := p.Put(t.Context(), here+"/from", "to", hostfs.CopyOptions{})
		require.NoError(t, err)
		_, err = p.Get(t.Context(), "to", here+"/to", hostfs.CopyOptions{})
		require.NoError(t, err)
		sh("cmp from/file to/file")
	}
}
