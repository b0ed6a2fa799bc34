package targethost_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/targethost"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

// eachWay calls test with this computer's files and those of each backend, which lie in dir.
func eachWay(t *testing.T, test func(p place, dir string)) {
	t.Helper()
	t.Run("local", func(t *testing.T) {
		dir := t.TempDir()
		test(place{targethost.Local(dir).Files(), t, shellIn(t, dir)}, dir)
	})
	eachBackend(t, func(t *testing.T, server *hosttest.Server, p place) {
		t.Helper()
		test(p, server.Dir())
	})
}

func replacing(old, with string) func([]byte) ([]byte, error) {
	return func(content []byte) ([]byte, error) { return bytes.Replace(content, []byte(old), []byte(with), 1), nil }
}

func TestFilesOfTextKeepTheirInodeAndOthersAreRenamedOver(t *testing.T) {
	t.Parallel()
	eachWay(t, func(p place, dir string) {
		for name, c := range map[string]struct {
			old  string
			mode os.FileMode
			kept bool
		}{
			"grows": {"o\n", 0o600, true}, "shrinks": {"a longer line\n", 0o644, true}, "empty": {"", 0o600, true},
			"program": {"old\n", 0o755, false}, "library": {"\x7fELF\x02\x00", 0o644, false},
			"script": {"#!/bin/sh\n", 0o644, false}, "job.sh": {"old\n", 0o644, false}, "data": {"a\x00b", 0o600, false},
		} {
			require.NoError(p.t, os.WriteFile(dir+"/"+name, []byte(c.old), c.mode))
			held, err := os.Open(dir + "/" + name)
			require.NoError(p.t, err)
			p.write(name, "new\n", hostfs.WriteOptions{})
			seen, err := io.ReadAll(held)
			require.NoError(p.t, err)
			require.NoError(p.t, held.Close())
			assert.Equal(p.t, map[bool]string{true: "new\n", false: c.old}[c.kept], string(seen), name)
			assert.Equal(p.t, "new\n", p.sh("cat "+name+"; find . -name '.hostlink-*'"), name)
		}
	})
}

func TestAConfigKeepsItsInodeInAnUploadOfManyNewFiles(t *testing.T) {
	t.Parallel()
	server, source := serve(t, hosttest.Options{NoSFTP: true}), t.TempDir()
	p := place{connect(t, server.Config()).Files(), t, shellIn(t, server.Dir())}
	shellIn(t, source)("echo new >config; touch $(seq 70)")
	before := p.sh("mkdir app; echo old >app/config; stat -c %i app/config")
	_, err := p.Put(t.Context(), source, "app", hostfs.CopyOptions{})
	require.NoError(t, err)
	assert.Equal(t, before+"new\n", p.sh("stat -c %i app/config; cat app/config"))
}

func TestFilesThatAServiceLogsToCanBeEmptiedAndKeepTheirAttributes(t *testing.T) {
	t.Parallel()
	eachWay(t, func(p place, dir string) {
		log, err := os.OpenFile(dir+"/log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		require.NoError(p.t, err)
		defer log.Close()
		if err := unix.Setxattr(dir+"/log", "user.note", []byte("kept"), 0); err != nil {
			p.t.Skipf("this file system has no user attributes: %v", err)
		}
		fmt.Fprintln(log, "before")
		p.write("log", "", hostfs.WriteOptions{})
		fmt.Fprintln(log, "after")
		assert.Equal(p.t, "after\n", p.read("log"))
		note := make([]byte, 4)
		_, err = unix.Getxattr(dir+"/log", "user.note", note)
		require.NoError(p.t, err)
		assert.Equal(p.t, "kept", string(note))
	})
}

func TestFilesThatBashRunsAreNotWrittenInPlace(t *testing.T) {
	t.Parallel()
	server := serve(t, hosttest.Options{NoSFTP: true})
	p := place{connect(t, server.Config()).Files(), t, shellIn(t, server.Dir())}
	p.write("job", "echo\nread -r line\n/bin/echo old\n", hostfs.WriteOptions{})
	bash := exec.CommandContext(t.Context(), "bash", server.Dir()+"/job")
	input, err := bash.StdinPipe()
	require.NoError(t, err)
	output, err := bash.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, bash.Start())
	_, err = output.Read(make([]byte, 1))
	require.NoError(t, err)
	before := p.sh("stat -c %i job")
	p.write("job", "echo\nread -r line\n/bin/echo new\n", hostfs.WriteOptions{})
	assert.NotEqual(t, before, p.sh("stat -c %i job"))
	require.NoError(t, input.Close())
	rest, err := io.ReadAll(output)
	require.NoError(t, err)
	assert.Equal(t, "old\n", string(rest))
	require.NoError(t, bash.Wait())
}

func TestFilesEditedByTwoRunsLoseNoReportedEdit(t *testing.T) {
	t.Parallel()
	server := serve(t, hosttest.Options{NoSFTP: true})
	sh := shellIn(t, server.Dir())
	remote := func() hostfs.Files { return connect(t, server.Config()).Files() }
	local := func() hostfs.Files { return targethost.Local(server.Dir()).Files() }
	sftpOnly := serve(t, hosttest.Options{SFTPOnly: true})
	sftp := func() hostfs.Files {
		config := sftpOnly.Config()
		config.Workdir = server.Dir()
		return connect(t, config).Files()
	}
	for _, runs := range [][]hostfs.Files{{remote(), remote()}, {local(), local()}, {sftp(), sftp()}} {
		for _, prepare := range []string{"true", "chmod +x file", "ln file twin"} {
			sh("rm -f file twin; echo old0 old1 >file; " + prepare)
			var read, ended sync.WaitGroup
			read.Add(len(runs))
			failures := make([]error, len(runs))
			for i, files := range runs {
				ended.Go(func() {
					failures[i] = files.Edit(t.Context(), "file", func(old []byte) ([]byte, error) {
						read.Done()
						read.Wait()
						return replacing(fmt.Sprint("old", i), "new")(old)
					})
				})
			}
			ended.Wait()
			loser := map[string]int{"new old1\n": 1, "old0 new\n": 0}[sh("cat file")]
			require.ErrorIs(t, failures[loser], hostfs.ErrChanged, prepare)
			require.NoError(t, failures[1-loser], prepare)
			require.Empty(t, sh("find . -name '.hostlink-*'"), prepare)
		}
	}
}

func TestFilesThatAnUndoDoesNotExpectAreNotDestroyed(t *testing.T) {
	t.Parallel()
	eachWay(t, func(p place, _ string) {
		p.sh("echo mine >made; echo theirs >changed; ln -s made link; ln -s absent dangling")
		mine := filesys.Expecting(p.t.Context(), hostfs.Sum([]byte("mine\n")))
		for _, name := range []string{"changed", "link", "dangling"} {
			require.ErrorIs(p.t, p.Move(filesys.Expecting(p.t.Context(), hostfs.NoFile), "made", name), hostfs.ErrChanged)
		}
		require.ErrorIs(p.t, p.Delete(mine, "changed"), hostfs.ErrChanged)
		require.ErrorIs(p.t, p.Delete(mine, "link"), hostfs.ErrChanged)
		require.NoError(p.t, p.Delete(mine, "made"))
		assert.Equal(p.t, "changed\ndangling\nlink\ntheirs\n", p.sh("ls; cat changed"))
	})
}

// A line is appended while the old file is synced, which is where the script spends its time.
func TestFilesLoseNoLineThatIsAppendedDuringAnEdit(t *testing.T) {
	t.Parallel()
	for name, appends := range map[string]string{"by name": ">>log", "held open": ">>/proc/self/fd/5"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The first sync comes before the check for changes.
			script := `if [ -e synced ]; then echo added ` + appends + `; fi; true >synced`
			server := serve(t, hosttest.Options{NoSFTP: true, Env: fakeProgram(t, "sync", script)})
			p := place{connect(t, server.Config()).Files(), t, shellIn(t, server.Dir())}
			p.sh("echo old >log")
			require.NoError(t, p.Edit(t.Context(), "log", replacing("old", "edited")))
			assert.Equal(t, "edited\nadded\n", p.read("log"))
		})
	}
}

func TestFilesAreEditedWhileAnotherTakesASlowAppend(t *testing.T) {
	t.Parallel()
	eachWay(t, func(p place, _ string) {
		p.sh("echo old >config")
		slow, feed := io.Pipe()
		var appending sync.WaitGroup
		appending.Go(func() {
			_, err := p.Write(p.t.Context(), "log", slow, hostfs.WriteOptions{Append: true})
			assert.NoError(p.t, err)
		})
		fmt.Fprintln(feed, "begun")
		assert.NoError(p.t, p.Edit(p.t.Context(), "config", replacing("old", "new")))
		assert.NoError(p.t, feed.Close())
		appending.Wait()
		assert.Equal(p.t, "new\nbegun\n", p.sh("cat config log"))
	})
}
