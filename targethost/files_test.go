//go:build unix

package targethost_test

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

// programs returns a PATH that holds just these names, each a link to program,
// or to the usual program of that name.
func programs(t *testing.T, program string, names ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range names {
		wanted := program
		if wanted == "" {
			wanted = name
		}
		path, err := exec.LookPath(wanted)
		if err != nil {
			t.Skipf("%s is not installed", wanted)
		}
		require.NoError(t, os.Symlink(path, filepath.Join(dir, name)))
	}
	return "PATH=" + dir
}

func busyBoxPrograms() []string {
	return strings.Fields("sh cat chmod chown cp cut dd find head ln ls mkdir mv readlink rm rmdir setsid sha256sum sleep stat sync tail tar touch tr wc xargs")
}

func TestFiles(t *testing.T) {
	t.Parallel()
	t.Run("local", func(t *testing.T) {
		t.Parallel()
		filesSuite(t, func(t *testing.T) (hostfs.Files, func(string) string) {
			t.Helper()
			workdir := t.TempDir()
			return targethost.Local(workdir).Files(), shellIn(t, workdir)
		})
	})
	for name, options := range map[string]hosttest.Options{
		"no SFTP, one session": {NoSFTP: true, MaxSessions: 1, MaxConnections: 1},
		"BusyBox":              {NoSFTP: true},
		"SFTP only":            {SFTPOnly: true},
		"short reads":          {SFTPOnly: true, ShortReads: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name == "BusyBox" {
				options.Env = []string{programs(t, "busybox", busyBoxPrograms()...)}
			}
			filesSuite(t, func(t *testing.T) (hostfs.Files, func(string) string) {
				t.Helper()
				if options.SFTPOnly && strings.HasSuffix(t.Name(), "/folder") {
					t.Skip("this SFTP server rewrites the targets of new links; the lab's does not")
				}
				server := serve(t, options)
				config := server.Config()
				config.Workdir = "~/work dir"
				dir := filepath.Join(server.Dir(), "work dir")
				require.NoError(t, os.Mkdir(dir, 0o700))
				return connect(t, config).Files(), shellIn(t, dir)
			})
		})
	}
}

func eachBackend(t *testing.T, test func(*testing.T, *hosttest.Server, place)) {
	t.Helper()
	for name, options := range map[string]hosttest.Options{"shell": {NoSFTP: true}, "SFTP": {SFTPOnly: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := serve(t, options)
			test(t, server, place{connect(t, server.Config()).Files(), t, shellIn(t, server.Dir())})
		})
	}
}

func TestFilesReachHomeAndMakeTheWorkdir(t *testing.T) {
	server := serve(t, hosttest.Options{})
	config := server.Config()
	config.Workdir = "not/yet"
	p := place{connect(t, config).Files(), t, shellIn(t, server.Dir())}
	p.write("~/x", "home ", hostfs.WriteOptions{})
	p.write("x", "work", hostfs.WriteOptions{})
	assert.Equal(t, "home work", p.sh("cat x not/yet/x"))
	assert.Equal(t, "home ", p.read(server.Dir()+"/x"))
}

func TestFilesFallBackToSFTPWithoutStat(t *testing.T) {
	server := serve(t, hosttest.Options{Env: []string{programs(t, "", "sh")}})
	p := place{connect(t, server.Config()).Files(), t, shellIn(t, server.Dir())}
	p.write("x", "whole", hostfs.WriteOptions{})
	assert.Equal(t, "whole", p.read("x"))
	assert.Equal(t, 2, server.Counts().SFTP, "one to rule out a forced command, and one for the work")
}

func TestFoldersTravelWithoutTar(t *testing.T) {
	path := programs(t, "", strings.Fields("sh cat chmod chown dd find head ln ls mkdir mv readlink rm stat tail touch tr")...)
	server := serve(t, hosttest.Options{NoSFTP: true, Env: []string{path}})
	place{connect(t, server.Config()).Files(), t, shellIn(t, server.Dir())}.folder()
}

func TestAFolderTakesAFixedNumberOfCommands(t *testing.T) {
	server := serve(t, hosttest.Options{})
	files, here := connect(t, server.Config()).Files(), t.TempDir()
	shellIn(t, here)("mkdir tree; i=0; while [ $((i += 1)) -le 250 ]; do echo $i >tree/$i; done")
	for range 2 {
		_, err := files.Put(t.Context(), here+"/tree", "tree", hostfs.CopyOptions{})
		require.NoError(t, err)
	}
	_, err := files.Get(t.Context(), "tree", here+"/back", hostfs.CopyOptions{})
	require.NoError(t, err)
	assert.Equal(t, summary(t, here+"/tree"), summary(t, here+"/back"))
	assert.LessOrEqual(t, server.Counts().Commands, 8)
}

func TestALostLinkLeavesTheOldFile(t *testing.T) {
	eachBackend(t, func(t *testing.T, server *hosttest.Server, p place) {
		t.Helper()
		p.sh("echo old >file")
		cut := midway(func() error { server.DropConnections(); return io.EOF })
		_, err := p.Write(t.Context(), "file", io.MultiReader(bytes.NewReader(noise(3<<20)), cut, bytes.NewReader(noise(8<<20))), hostfs.WriteOptions{})
		require.ErrorIs(t, err, targethost.ErrLinkLost)
		require.ErrorContains(t, err, "the file is whole")
		assert.Equal(t, "old\n", p.read("file"))
		assert.Eventually(t, func() bool {
			left, _ := filepath.Glob(server.Dir() + "/.hostlink-*")
			return len(left) == 0
		}, 10*time.Second, 10*time.Millisecond)
	})
}

func TestARootConfinesTheLocalSide(t *testing.T) {
	server := serve(t, hosttest.Options{})
	files, here := connect(t, server.Config()).Files(), t.TempDir()
	sh := shellIn(t, here)
	sh(`mkdir -p root/tree; echo private >outside; ln -s ../outside root/link; ln -s .. root/up; ln -s "$PWD/new" root/dangling
		ln -s ../../outside root/tree/file`)
	shellIn(t, server.Dir())("mkdir tree; echo theirs >tree/file")
	root, err := os.OpenRoot(here + "/root")
	require.NoError(t, err)
	defer root.Close()
	options, before := hostfs.CopyOptions{Root: root}, summary(t, here)

	for _, local := range []string{"../outside", here + "/outside", "link", "up/outside", "up/new/x", "dangling", "tree/../../outside"} {
		_, err := files.Put(t.Context(), local, "stolen", options)
		require.ErrorIs(t, err, hostfs.ErrOutsideScratch, local)
		for _, remote := range []string{"tree", "tree/file"} {
			_, err = files.Get(t.Context(), remote, local, options)
			require.ErrorIs(t, err, hostfs.ErrOutsideScratch, local)
		}
	}
	_, err = files.Get(t.Context(), "tree", "tree", options)
	require.ErrorIs(t, err, hostfs.ErrOutsideScratch)
	assert.Equal(t, before, summary(t, here))
	assert.NoFileExists(t, server.Dir()+"/stolen")
}

func TestALinkMayLeaveItsFolderAndStayInTheRoot(t *testing.T) {
	server := serve(t, hosttest.Options{})
	files, here := connect(t, server.Config()).Files(), t.TempDir()
	sh := shellIn(t, here)
	sh("mkdir a b; echo ours >b/file; ln -s ../b/file a/link")
	shellIn(t, server.Dir())("echo theirs >file")
	root, err := os.OpenRoot(here)
	require.NoError(t, err)
	defer root.Close()

	_, err = files.Put(t.Context(), "a/link", "sent", hostfs.CopyOptions{Root: root})
	require.NoError(t, err)
	_, err = files.Get(t.Context(), "file", "a/link", hostfs.CopyOptions{Root: root})
	require.NoError(t, err)
	assert.Equal(t, "ours\n", shellIn(t, server.Dir())("cat sent"))
	assert.Equal(t, "theirs\n../b/file\n", sh("cat b/file; readlink a/link"))
}

func TestWritesToOneFileAtOnceDoNotMix(t *testing.T) {
	t.Parallel()
	eachBackend(t, func(t *testing.T, _ *hosttest.Server, p place) {
		t.Helper()
		p.sh("echo old >file; chmod 660 file")
		var all sync.WaitGroup
		for _, letter := range "abcdef" {
			all.Go(func() {
				_, err := p.Write(t.Context(), "file", strings.NewReader(strings.Repeat(string(letter), 200_000)), hostfs.WriteOptions{})
				assert.NoError(t, err)
			})
		}
		all.Wait()
		got := p.read("file")
		assert.Equal(t, 200_000, strings.Count(got, got[:1]))
		assert.Equal(t, "file\n-rw-rw----\n", p.sh("ls -A;"+modes+"file"))
	})
}

func TestAFileCallStartsAForcedCommandOnce(t *testing.T) {
	t.Parallel()
	for _, options := range []hosttest.Options{{}, {NoSFTP: true}} {
		for _, words := range []string{"", "only backups here"} {
			options.ForcedCommand = "echo >>runs; printf '" + words + "'"
			server := serve(t, options)
			files := connect(t, server.Config()).Files()
			for calls := 1; calls <= 3; calls++ {
				_, err := files.Write(t.Context(), "file", strings.NewReader("x"), hostfs.WriteOptions{})
				require.Error(t, err)
				runs := len(shellIn(t, server.Dir())("cat runs; : >runs"))
				if assert.LessOrEqual(t, runs, 1); calls == 1 {
					assert.Equal(t, 1, runs)
					require.ErrorContains(t, err, words)
				}
			}
		}
	}
}

func TestAnAccountThatIsSaidToHaveNoShellGetsNoCommand(t *testing.T) {
	t.Parallel()
	for _, kind := range []targethost.ShellKind{targethost.ShellRaw, targethost.ShellSFTP} {
		server := serve(t, hosttest.Options{})
		config := server.Config()
		config.Shell = kind
		p := place{connect(t, config).Files(), t, shellIn(t, server.Dir())}
		p.write("x", "whole", hostfs.WriteOptions{})
		assert.Equal(t, "whole", p.read("x"))
		require.ErrorIs(t, p.Sudo().Delete(t.Context(), "x"), targethost.ErrUnsupported)
		assert.Zero(t, server.Counts().Commands)
	}
}

func TestSFTPStartsAfterAGreeting(t *testing.T) {
	t.Parallel()
	const program = "/usr/lib/openssh/sftp-server"
	if _, err := os.Stat(program); err != nil {
		t.Skip("OpenSSH's sftp-server is not installed")
	}
	server := serve(t, hosttest.Options{ForcedCommand: "echo Welcome; echo >&2 to the server; exec " + program})
	config := server.Config()
	config.Shell = targethost.ShellSFTP
	p := place{connect(t, config).Files(), t, shellIn(t, server.Dir())}
	p.write("x", "whole", hostfs.WriteOptions{})
	assert.Equal(t, "whole", p.read("x"))
}

func TestOnDropbearAFileCallTriesTheShellFirst(t *testing.T) {
	t.Parallel()
	server := serve(t, hosttest.Options{Version: "dropbear_2022.83"})
	place{connect(t, server.Config()).Files(), t, nil}.write("x", "whole", hostfs.WriteOptions{})
	assert.Zero(t, server.Counts().SFTP)

	server = serve(t, hosttest.Options{Version: "dropbear_2022.83", SFTPOnly: true})
	p := place{connect(t, server.Config()).Files(), t, nil}
	_, err := p.Stat(t.Context(), ".")
	require.ErrorIs(t, err, targethost.ErrUnsupported)
	assert.Zero(t, server.Counts().SFTP)
	p.write("x", "whole", hostfs.WriteOptions{})
}
