package files

import (
	"bytes"
	"context"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/files/filesys"
	"github.com/hostlink-sdk/hostlink/targethost/hostfs"
)

// A slowDisk takes a pause for each piece of content, and hangs after the last.
// All its other work hangs at once.
type slowDisk struct {
	filesys.Backend
	op           *filesys.Operation
	pieces, size int
	pause        time.Duration
}

func hang(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func (slowDisk) Stat(ctx context.Context, _ string) (filesys.Info, error) {
	return filesys.Info{}, hang(ctx)
}
func (slowDisk) List(ctx context.Context, _ string) ([]filesys.Info, error) { return nil, hang(ctx) }
func (slowDisk) Rename(ctx context.Context, _, _ string) error              { return hang(ctx) }
func (slowDisk) Remove(ctx context.Context, _ string, _ bool) error         { return hang(ctx) }

func (d slowDisk) Read(ctx context.Context, _ string, _ filesys.Range, w io.Writer) error {
	for range d.pieces {
		time.Sleep(d.pause)
		if _, err := w.Write(make([]byte, d.size)); err != nil {
			return err
		}
	}
	return hang(ctx)
}

func (d slowDisk) Write(ctx context.Context, _ string, _ filesys.Change, fill func(io.Writer) error) error {
	if err := fill(d.op.Meter(ctx, filesys.WriterFunc(func(p []byte) (int, error) {
		time.Sleep(d.pause)
		return len(p), nil
	}))); err != nil {
		return err
	}
	return &filesys.StagedError{Staged: "the copy", Cause: hang(ctx)}
}

func TestOnlyAStallEndsAnOperation(t *testing.T) {
	const almost, long = filesys.StallLimit - time.Second, time.Hour
	read := func(w io.Writer) func(context.Context, hostfs.Files) error {
		return func(ctx context.Context, s hostfs.Files) error { return s.Read(ctx, "f", w) }
	}
	write := func(r io.Reader) func(context.Context, hostfs.Files) error {
		return func(ctx context.Context, s hostfs.Files) error {
			_, err := s.Write(ctx, "f", r, hostfs.WriteOptions{Append: true})
			assert.ErrorContains(t, err, "the copy", "a staged file is still named")
			return err
		}
	}
	for name, c := range map[string]struct {
		disk  slowDisk
		do    func(context.Context, hostfs.Files) error
		takes time.Duration
	}{
		"stat":         {do: func(ctx context.Context, s hostfs.Files) error { _, err := s.Stat(ctx, "f"); return err }},
		"list":         {do: func(ctx context.Context, s hostfs.Files) error { _, err := s.List(ctx, "f"); return err }},
		"move":         {do: func(ctx context.Context, s hostfs.Files) error { return s.Move(ctx, "f", "g") }},
		"delete":       {do: func(ctx context.Context, s hostfs.Files) error { return s.DeleteAll(ctx, "f") }},
		"edit":         {do: func(ctx context.Context, s hostfs.Files) error { return s.Edit(ctx, "f", nil) }},
		"a slow read":  {slowDisk{pieces: 9, size: filesys.MinProgress, pause: almost}, read(io.Discard), 9 * almost},
		"a slow write": {slowDisk{pause: almost}, write(bytes.NewReader(make([]byte, 9*filesys.MinProgress))), 9 * almost},
		"a trickle":    {slowDisk{pieces: 1e6, size: 1, pause: filesys.StallLimit/9 + time.Second}, read(io.Discard), 9 * time.Second},
		"a caller who is slow to take": {slowDisk{pieces: 2, size: 1}, read(filesys.WriterFunc(func(p []byte) (int, error) {
			time.Sleep(long)
			return len(p), nil
		})), 2 * long},
		"a caller who is slow to give": {slowDisk{}, write(readerFunc(func([]byte) (int, error) {
			time.Sleep(long)
			return 0, io.EOF
		})), long},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				route := Only(func(op *filesys.Operation) filesys.Backend {
					c.disk.op = op
					return c.disk
				})
				err := c.do(t.Context(), New(route, nil))
				require.ErrorIs(t, err, fault.Failed)
				require.ErrorContains(t, err, "without progress")
				assert.Equal(t, c.takes+filesys.StallLimit, time.Since(began))
			})
		})
	}
}
