package transfer_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/internal/files/transfer"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

// A machine has the folder "top", and takes whatever is written to it. Its
// functions say what else it has.
type machine struct {
	filesys.Backend
	size func() int64 // that each file states
	read func(w io.Writer) error
	list func() []filesys.Info
}

func (m machine) Stat(_ context.Context, name string) (filesys.Info, error) {
	if name == "top" {
		return filesys.Info{Mode: fs.ModeDir, Size: 1}, nil
	}
	if m.size == nil {
		return filesys.Info{}, fs.ErrNotExist
	}
	return filesys.Info{Size: m.size()}, nil
}

func (m machine) List(context.Context, string) ([]filesys.Info, error) {
	if m.list == nil {
		return nil, nil
	}
	return m.list(), nil
}

func (machine) Mkdir(context.Context, string, fs.FileMode) error { return nil }

func (m machine) Read(_ context.Context, _ string, _ filesys.Range, w io.Writer) error {
	return m.read(w)
}

func (machine) Write(_ context.Context, _ string, _ filesys.Change, fill func(io.Writer) error) error {
	return fill(io.Discard)
}

// A packer sends the same entry so many times.
type packer struct {
	machine
	batcher
	entry filesys.Entry
	times int
}

// batcher lies one level deeper than machine, whose methods so come first.
type batcher struct{ unused }

type unused struct{ filesys.Batcher }

func (p packer) Excerpt(ctx context.Context, name string, _ hostfs.Window) (filesys.Info, hostfs.Excerpt, error) {
	info, err := p.Stat(ctx, name)
	return info, hostfs.Excerpt{}, err
}

func (p packer) Pack(_ context.Context, _ string, _ []string, visit func(filesys.Entry, io.Reader) error) (err error) {
	for i := 0; i < p.times && err == nil; i++ {
		err = visit(p.entry, nil)
	}
	return err
}

func run(t *testing.T, job transfer.Job) (result hostfs.Copied, err error) {
	t.Helper()
	err = filesys.Do(t.Context(), "", func(ctx context.Context, op *filesys.Operation) (err error) {
		result, err = job.Run(ctx, op)
		return err
	})
	return result, err
}

func get(t *testing.T, source filesys.Backend, name string) (hostfs.Copied, error) {
	t.Helper()
	return run(t, transfer.Job{Source: source, From: name, Dest: machine{}, To: "top", Download: true})
}

const mib = 1 << 20

func sends(mibs int, pause time.Duration) func(io.Writer) error {
	return func(w io.Writer) (err error) {
		for block, i := make([]byte, mib), 0; i < mibs && err == nil; i++ {
			time.Sleep(pause)
			_, err = w.Write(block)
		}
		return err
	}
}

func TestAFileMayGrowButNotForEver(t *testing.T) {
	for _, c := range []struct {
		stated, sent int
		fits         bool
	}{{0, 64, true}, {0, 65, false}, {-1, 65, false}, {1000, 2000, true}, {1000, 2001, false}, {1 << 42, 5000, true}} {
		result, err := get(t, machine{size: func() int64 { return int64(c.stated) * mib }, read: sends(c.sent, 0)}, "file")
		if !c.fits {
			require.ErrorIs(t, err, fault.TooLarge, c)
			continue
		}
		require.NoError(t, err, c)
		assert.Equal(t, hostfs.Copied{Files: 1, Bytes: int64(c.sent) * mib, Changed: []string{"file"}}, result)
	}
}

func TestAFileWithAnOutdatedSizeIsMeasuredOnceMore(t *testing.T) {
	secondName := filesys.Entry{Info: filesys.Info{Name: "twin"}}
	result, err := get(t, packer{machine{size: func() int64 { return 500 * mib }, read: sends(500, 0)}, batcher{}, secondName, 1}, "top")
	require.NoError(t, err)
	assert.Equal(t, hostfs.Copied{Files: 1, Bytes: 500 * mib, Changed: []string{"twin"}}, result)

	asked := int64(0)
	_, err = get(t, machine{size: func() int64 { asked++; return asked * mib }, read: sends(1e9, 0)}, "file")
	require.ErrorIs(t, err, fault.TooLarge)
	assert.EqualValues(t, 2, asked)
}

func TestATreeWithNoEndIsGivenUp(t *testing.T) {
	long := strings.Repeat("x", 64<<10)
	folders := func(name string, files int) machine {
		entries := append(slices.Repeat([]filesys.Info{{Name: "y"}}, files), filesys.Info{Name: name, Mode: fs.ModeDir})
		return machine{list: func() []filesys.Info { return slices.Clone(entries) }}
	}
	for name, source := range map[string]filesys.Backend{
		"targets":    packer{entry: filesys.Entry{Info: filesys.Info{Name: "x", Mode: fs.ModeSymlink}, Target: "/" + long}, times: 1e9},
		"depth":      folders("x", 0),
		"long paths": folders(long, 1000),
	} {
		_, err := get(t, source, "top")
		require.ErrorIs(t, err, fault.TooLarge, name)
		assert.Equal(t, name != "depth", errors.Is(err, filesys.ErrVastTree), name)
	}
}

func TestAnUploadHasNoLimitOnEntries(t *testing.T) {
	pipes := slices.Repeat([]filesys.Info{{Name: "x", Mode: fs.ModeNamedPipe}}, filesys.MaxEntries+1)
	source := machine{list: func() []filesys.Info { return pipes }}
	result, err := run(t, transfer.Job{Source: source, From: "top", Dest: machine{}, To: "top"})
	require.NoError(t, err)
	assert.Len(t, result.Skipped, len(pipes))
}

// A destination's writes end as its function says.
type destination struct {
	machine
	write func(ctx context.Context, name string) error
}

func (d destination) Write(ctx context.Context, name string, _ filesys.Change, _ func(io.Writer) error) error {
	return d.write(ctx, name)
}

func TestAFailedFolderCopyCutsNoFileOffAndNamesAllThatIsStaged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := machine{list: func() []filesys.Info { return []filesys.Info{{Name: "a"}, {Name: "b"}, {Name: "refused"}} }}
		dest := destination{write: func(ctx context.Context, name string) error {
			if name == "top/refused" {
				return fs.ErrPermission
			}
			time.Sleep(time.Second)
			assert.NoError(t, ctx.Err())
			return &filesys.StagedError{Staged: name + ".whole", Cause: filesys.ErrNoSpace}
		}}
		_, err := run(t, transfer.Job{Source: source, From: "top", Dest: dest, To: "top"})
		require.ErrorIs(t, err, fault.NoSpace)
		assert.Contains(t, err.Error(), "top/a.whole")
		assert.Contains(t, err.Error(), "top/b.whole")
	})
}

func TestASlowCopyIsNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		result, err := get(t, machine{size: func() int64 { return 0 }, read: sends(20, 5*time.Minute)}, "file")
		require.NoError(t, err)
		assert.EqualValues(t, 20*mib, result.Bytes)
		_, err = get(t, machine{size: func() int64 { return 0 }, read: sends(20, 7*time.Minute)}, "file")
		require.ErrorContains(t, err, "without progress")
	})
}
