package directfs

import (
	"context"
	"io"
	"io/fs"
	"maps"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/pkg/sftp"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
)

func FuzzEntries(f *testing.F) {
	f.Add("name", "-rw-r--r-- 1", []byte{0, 0, 0, 9, 1})
	f.Fuzz(func(t *testing.T, name, line string, junk []byte) {
		type entry struct {
			Name, Line string
			Flags      uint32
			Size       uint64
			Mode       uint32
		}
		body := slices.Concat([]byte{0, 0, 0, 2}, ssh.Marshal(entry{name + "1", line, 5, 1, 2}), ssh.Marshal(entry{name, line, 5, 3, 4}))
		require.Equal(t, map[string]string{name + "1": line, name: line}, maps.Collect(entries(body)))
		for name, line := range entries(junk) {
			require.Less(t, len(name)+len(line), len(junk))
		}
	})
}

// An endlessFolder is an SFTP server whose every folder lists entry for ever.
type endlessFolder struct{ entry fs.FileInfo }

func (f endlessFolder) Filelist(*sftp.Request) (sftp.ListerAt, error) { return f, nil }

func (f endlessFolder) ListAt(into []fs.FileInfo, _ int64) (int, error) {
	for i := range into {
		into[i] = f.entry
	}
	return len(into), nil
}

func TestAListingWithNoEndIsCutOffAndTheSessionGoesOn(t *testing.T) {
	ours, theirs := net.Pipe()
	server := sftp.NewRequestServer(theirs, sftp.Handlers{FileList: endlessFolder{filesys.FileInfo(filesys.Info{Name: "x"})}})
	served := make(chan error)
	go func() { served <- server.Serve() }()
	s := &session{wire: newWire(ours)}
	var err error
	s.Client, err = sftp.NewClientPipe(s.wire, s.wire)
	require.NoError(t, err)

	entries, err := s.list(t.Context(), "/")
	require.ErrorIs(t, err, filesys.ErrTooMany)
	require.InDelta(t, filesys.MaxEntries, len(entries), 200)
	_, err = s.Stat("/x")
	require.NoError(t, err)
	require.Empty(t, s.wire.listings)
	require.NoError(t, s.Close())
	require.ErrorIs(t, <-served, io.EOF)
}

// A bottomlessTree is a system in which every folder holds another.
type bottomlessTree struct{ system }

func (bottomlessTree) list(context.Context, string) ([]fs.FileInfo, error) {
	return []fs.FileInfo{filesys.FileInfo(filesys.Info{Name: strings.Repeat("d", 200), Mode: fs.ModeDir})}, nil
}

func TestDeletingATreeWithNoBottomEnds(t *testing.T) {
	top := filesys.FileInfo(filesys.Info{Mode: fs.ModeDir})
	require.ErrorIs(t, filesys.Do(t.Context(), "", func(ctx context.Context, op *filesys.Operation) error {
		return (&removal{op: op, sys: bottomlessTree{}, all: true, untrusted: true}).remove(ctx, "top", top)
	}), filesys.ErrVastTree)
}
