//go:build unix

package hosttest_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pkg/sftp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/targethost/hosttest"
)

func download(client *ssh.Client, name string) ([]byte, error) {
	files, err := sftp.NewClient(client)
	if err != nil {
		return nil, err
	}
	defer files.Close()
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(file)
}

func startWithFile(t *testing.T, opts hosttest.Options) *ssh.Client {
	t.Helper()
	srv := start(t, opts)
	require.NoError(t, os.WriteFile(filepath.Join(srv.Dir(), "f"), []byte("12345678"), 0o600))
	return connect(t, srv)
}

func TestSFTPOnlyServesFilesAndNoCommand(t *testing.T) {
	client := startWithFile(t, hosttest.Options{SFTPOnly: true})
	out, err := newSession(t, client).Output("rm f")
	assert.Equal(t, 1, requireExit(t, err).ExitStatus())
	assert.Contains(t, string(out), "sftp connections only")
	content, err := download(client, "f")
	require.NoError(t, err)
	assert.Equal(t, "12345678", string(content))
}

func TestNoSFTP(t *testing.T) {
	_, err := download(startWithFile(t, hosttest.Options{NoSFTP: true}), "f")
	require.ErrorContains(t, err, "subsystem request failed")
}

func TestShortReadsHalveEachAnswer(t *testing.T) {
	session := newSession(t, startWithFile(t, hosttest.Options{ShortReads: true}))
	stdin, err := session.StdinPipe()
	require.NoError(t, err)
	stdout, err := session.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, session.RequestSubsystem("sftp"))
	var received strings.Builder
	files, err := sftp.NewClientPipe(io.TeeReader(stdout, &received), stdin)
	require.NoError(t, err)
	file, err := files.Open("f")
	require.NoError(t, err)
	content, err := io.ReadAll(file)
	require.NoError(t, err)
	require.NoError(t, files.Close())

	assert.Equal(t, "12345678", string(content))
	assert.Contains(t, received.String(), "\x00\x00\x00\x041234")
	assert.Contains(t, received.String(), "\x00\x00\x00\x0256")
}

func TestFalseSizesAndNames(t *testing.T) {
	files, err := sftp.NewClient(startWithFile(t, hosttest.Options{
		FalseSize:  func(size int64) int64 { return size << 40 },
		FalseNames: []string{"a\x1b[2J\nb"},
	}))
	require.NoError(t, err)
	defer files.Close()

	info, err := files.Stat("f")
	require.NoError(t, err)
	assert.Equal(t, int64(8<<40), info.Size())
	home, err := files.Getwd()
	require.NoError(t, err)
	entries, err := files.ReadDir(home)
	require.NoError(t, err)
	require.Len(t, entries, 2)
	assert.Equal(t, []string{"f", "a\x1b[2J\nb"}, []string{entries[0].Name(), entries[1].Name()})
}
