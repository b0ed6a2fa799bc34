//go:build unix

package targethost_test

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/dev/testkit"
	"github.com/hostlink-sdk/hostlink/internal/ssh/remote"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

// fakeProgram returns a server's environment in which a script takes a program's place.
func fakeProgram(t *testing.T, program, script string) []string {
	t.Helper()
	bin := t.TempDir()
	path, err := exec.LookPath(program)
	if err != nil {
		t.Skipf("%s is not installed", program)
	}
	shellIn(t, bin)(fmt.Sprintf("printf %%s %s >%s; chmod +x %[2]s", remote.Quote("#!/bin/sh\nreal="+path+"\n"+script), program))
	return []string{"PATH=" + bin + ":" + os.Getenv("PATH")}
}

// The folder's owner acts at the last moment at which a name is used.
func TestALinkPutInAtTheLastMomentRedirectsNothing(t *testing.T) {
	t.Parallel()
	server := serve(t, hosttest.Options{Env: fakeProgram(t, "mv",
		`for last; do :; done; [ $# = 1 ] || { rm -f "$last"; ln -s "$HOME/other" "$last"; }; exec $real "$@"`)})
	p, here := place{connect(t, server.Config()).Files(), t, shellIn(t, server.Dir())}, t.TempDir()
	p.sh("mkdir other; echo old >file")
	p.write("file", "new", hostfs.WriteOptions{})
	p.write("fresh", "new", hostfs.WriteOptions{})
	_, _ = p.Put(t.Context(), here, "tree", hostfs.CopyOptions{}) // a folder cannot replace the link
	assert.Equal(t, "newnew", p.sh("ls -A other; cat file fresh"))
}

func TestADownloadThatOutgrowsItsSizeEnds(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	size := func(size int64) hosttest.Options {
		return hosttest.Options{SFTPOnly: true, FalseSize: func(int64) int64 { return size }}
	}
	for name, c := range map[string]struct {
		options hosttest.Options
		want    error
	}{
		"no end":                 {hosttest.Options{Env: fakeProgram(t, "cat", "exec $real /dev/zero")}, hostfs.ErrTooLarge},
		"more than it states":    {size(20 << 20), hostfs.ErrTooLarge},
		"more than a disk holds": {size(math.MaxInt64), hostfs.ErrNoSpace},
	} {
		t.Run(name, func(t *testing.T) {
			server, here := serve(t, c.options), t.TempDir()
			shellIn(t, here)("echo old >file")
			shellIn(t, server.Dir())("head -c 1000000 /dev/zero >file")
			if c.options.SFTPOnly {
				require.NoError(t, os.Truncate(server.Dir()+"/file", 1<<30))
			}
			var most int64
			_, err := connect(t, server.Config()).Files().Get(t.Context(), "file", here, hostfs.CopyOptions{Progress: func(done, _ int64) { most = done }})
			require.ErrorIs(t, err, c.want)
			assert.LessOrEqual(t, most, int64(84<<20))
			assert.Equal(t, "file\nold\n", shellIn(t, here)("ls -A; cat file"))
		})
	}
}

func TestATarStreamCannotNameItsWayOut(t *testing.T) {
	file := func(name string) *tar.Header { return &tar.Header{Name: name, Mode: 0o600} }
	link := &tar.Header{Typeflag: tar.TypeSymlink, Name: "link", Linkname: ".."}
	here := t.TempDir()
	for _, headers := range [][]*tar.Header{{file("../x")}, {file(here + "/x")}, {file("./a/../../x")}, {link, file("link/x")}} {
		var stream bytes.Buffer
		archive := tar.NewWriter(&stream)
		for _, header := range headers {
			require.NoError(t, archive.WriteHeader(header))
		}
		require.NoError(t, archive.Close())
		server := serve(t, hosttest.Options{Env: fakeProgram(t, "tar", "cat stream")})
		require.NoError(t, os.WriteFile(server.Dir()+"/stream", stream.Bytes(), 0o600))
		_, err := connect(t, server.Config()).Files().Get(t.Context(), ".", here+"/in", hostfs.CopyOptions{})
		require.ErrorIs(t, err, hostfs.ErrOutsideScratch)
		assert.Equal(t, ".\n./in\n", shellIn(t, here)("find ."))
	}
}

func TestAnSFTPServerCannotNameItsWayOut(t *testing.T) {
	for _, name := range []string{"../x", "a/..", "/"} {
		server := serve(t, hosttest.Options{SFTPOnly: true, FalseNames: []string{name}})
		shellIn(t, server.Dir())("mkdir tree; touch tree/file x")
		here := t.TempDir()
		_, err := connect(t, server.Config()).Files().Get(t.Context(), "tree", here+"/in", hostfs.CopyOptions{})
		require.ErrorIs(t, err, hostfs.ErrOutsideScratch, name)
		assert.Empty(t, shellIn(t, here)("ls"))
	}
}

func TestAStalledFileCallEndsAtItsLimitOrWithItsContext(t *testing.T) {
	t.Parallel()
	here, deadDisk := t.TempDir(), fakeProgram(t, "stat", "kill -KILL 0")
	shellIn(t, here)("mkdir tree; echo x >tree/file")
	for _, options := range []hosttest.Options{
		{SFTPOnly: true, StallAt: hosttest.SFTPStart}, {SFTPOnly: true, StallAt: hosttest.SFTPRead}, {StallAt: hosttest.Exit, Env: deadDisk},
	} {
		for name, call := range map[string]func(context.Context, hostfs.Files) error{
			"get": func(ctx context.Context, f hostfs.Files) error {
				return testkit.ErrorOf(f.Get(ctx, "file", here, hostfs.CopyOptions{}))
			},
			"put": func(ctx context.Context, f hostfs.Files) error {
				return testkit.ErrorOf(f.Put(ctx, here+"/tree", ".", hostfs.CopyOptions{}))
			},
			"append": func(ctx context.Context, f hostfs.Files) error {
				return testkit.ErrorOf(f.Write(ctx, "file", strings.NewReader("x"), hostfs.WriteOptions{Append: true}))
			},
		} {
			for patience, want := range map[time.Duration]string{time.Second: "^cancelled: ", 7 * time.Minute: "^failed: .* 6m0s without progress"} {
				synctest.Test(t, func(t *testing.T) {
					options.InMemory = true
					server := serve(t, options)
					shellIn(t, server.Dir())("echo x >file; chmod 644 file")
					ctx, cancel := context.WithTimeout(t.Context(), patience)
					defer cancel()
					files, began := connect(t, server.Config()).Files(), time.Now()
					if options.StallAt == hosttest.SFTPStart && patience > remote.StartLimit {
						want = "^unsupported: .*SFTP"
					}
					assert.Regexp(t, want, call(ctx, files), "%s at stage %d", name, options.StallAt)
					assert.Less(t, time.Since(began), patience+time.Minute)
				})
			}
		}
	}
}

func TestReadsAreWholeWhateverSizeIsReported(t *testing.T) {
	data := noise(200_000)
	for _, size := range []int64{0, 40_000, 1 << 40} {
		server := serve(t, hosttest.Options{SFTPOnly: true, FalseSize: func(int64) int64 { return size }})
		require.NoError(t, os.WriteFile(filepath.Join(server.Dir(), "data"), data, 0o600))
		here := t.TempDir()
		_, err := connect(t, server.Config()).Files().Get(t.Context(), "data", here, hostfs.CopyOptions{})
		require.NoError(t, err)
		shellIn(t, here)("cmp data '" + server.Dir() + "/data'")
	}
	want, err := os.ReadFile("/proc/version")
	if err != nil {
		t.Skip("there is no /proc")
	}
	eachBackend(t, func(t *testing.T, _ *hosttest.Server, p place) {
		t.Helper()
		assert.Equal(t, string(want), p.read("/proc/version"))
		part, err := p.ReadRange(t.Context(), "/proc/version", 3, 9)
		require.NoError(t, err)
		assert.Equal(t, want[3:12], part)
	})
}

func TestRootMakesNoFileThroughALinkPutInLate(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("it takes root")
	}
	// The last program before a file with two names is opened tells that it has two.
	server := serve(t, hosttest.Options{Env: fakeProgram(t, "stat",
		`$real "$@" || exit; case $2 in %h*) ln -sf "$HOME/planted" file ;; esac`)})
	p := place{connect(t, server.Config()).Files(), t, shellIn(t, server.Dir())}
	p.sh("mkdir site; echo old >site/file; ln site/file site/twin; chown -R 1234 site")
	_, err := p.Write(t.Context(), "site/file", strings.NewReader("new"), hostfs.WriteOptions{})
	require.Error(t, err)
	assert.Equal(t, "site\nold\n", p.sh("ls -A; cat site/twin; test -L site/file"))
}
