package filesys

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
)

// A slowDisk takes a pause for each piece of content, and hangs after the last.
// All its other work hangs at once.
type slowDisk struct {
	Backend
	pieces, size int
	pause        time.Duration
}

func hang(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func (slowDisk) Stat(ctx context.Context, _ string) (Info, error)   { return Info{}, hang(ctx) }
func (slowDisk) List(ctx context.Context, _ string) ([]Info, error) { return nil, hang(ctx) }
func (slowDisk) Rename(ctx context.Context, _, _ string) error      { return hang(ctx) }
func (slowDisk) Remove(ctx context.Context, _ string, _ bool) error { return hang(ctx) }

func (d slowDisk) Read(ctx context.Context, _ string, _ Range, w io.Writer) error {
	for range d.pieces {
		time.Sleep(d.pause)
		if _, err := w.Write(make([]byte, d.size)); err != nil {
			return err
		}
	}
	return hang(ctx)
}

func (d slowDisk) Write(ctx context.Context, _ string, _ Change, fill func(io.Writer) error) error {
	if err := fill(Moving(ctx, WriterFunc(func(p []byte) (int, error) {
		time.Sleep(d.pause)
		return len(p), nil
	}))); err != nil {
		return err
	}
	return &StagedError{Staged: "the copy", Cause: hang(ctx)}
}

func TestOnlyAStallEndsAnOperation(t *testing.T) {
	const almost, long = stallLimit - time.Second, time.Hour
	read := func(w io.Writer) func(context.Context, *Store) error {
		return func(ctx context.Context, s *Store) error { return s.Read(ctx, "f", Range{}, w) }
	}
	write := func(r io.Reader) func(context.Context, *Store) error {
		return func(ctx context.Context, s *Store) error {
			_, err := s.Write(ctx, "f", r, Change{Append: true})
			assert.ErrorContains(t, err, "the copy", "a staged file is still named")
			return err
		}
	}
	for name, c := range map[string]struct {
		disk  slowDisk
		do    func(context.Context, *Store) error
		takes time.Duration
	}{
		"stat":         {do: func(ctx context.Context, s *Store) error { _, err := s.Stat(ctx, "f"); return err }},
		"list":         {do: func(ctx context.Context, s *Store) error { _, err := s.List(ctx, "f"); return err }},
		"move":         {do: func(ctx context.Context, s *Store) error { return s.Move(ctx, "f", "g") }},
		"delete":       {do: func(ctx context.Context, s *Store) error { return s.Delete(ctx, "f", true) }},
		"edit":         {do: func(ctx context.Context, s *Store) error { return s.Edit(ctx, "f", nil) }},
		"a slow read":  {slowDisk{pieces: 9, size: stride, pause: almost}, read(io.Discard), 9 * almost},
		"a slow write": {slowDisk{pause: almost}, write(bytes.NewReader(make([]byte, 9*stride))), 9 * almost},
		"a trickle":    {slowDisk{pieces: 1e6, size: 1, pause: stallLimit/9 + time.Second}, read(io.Discard), 9 * time.Second},
		"a caller who is slow to take": {slowDisk{pieces: 2, size: 1}, read(WriterFunc(func(p []byte) (int, error) {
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
				err := c.do(t.Context(), NewStore(c.disk))
				require.ErrorIs(t, err, fault.Failed)
				require.ErrorContains(t, err, "without progress")
				assert.Equal(t, c.takes+stallLimit, time.Since(began))
			})
		})
	}
}
