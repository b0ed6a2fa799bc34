package store_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/hostlink-sdk/hostlink/internal/service/store"
)

func TestAFirstStartOnAFullDiskDoesNotSpoilTheNext(t *testing.T) {
	const page = 4096
	for _, written := range []int64{0, 100, page, 2 * page, 3 * page, 4*page - 1, 4 * page} {
		path := filepath.Join(t.TempDir(), "db")
		begun, err := bolt.Open(path, 0o600, &bolt.Options{PageSize: page})
		require.NoError(t, err)
		require.NoError(t, begun.Close())
		require.NoError(t, os.Truncate(path, written))

		db, err := store.Open(t.Context(), path)
		require.NoError(t, err, "after %d bytes", written)
		require.NoError(t, db.Close())
	}
}

func TestAStoreThatWasCutShortIsNotTakenForANewOne(t *testing.T) {
	for _, left := range []int64{0, 100, 3 * 4096} {
		path := filepath.Join(t.TempDir(), "db")
		db, err := store.Open(t.Context(), path)
		require.NoError(t, err)
		require.NoError(t, db.Close())
		require.NoError(t, os.Truncate(path, left))

		_, err = store.Open(t.Context(), path)
		require.ErrorIs(t, err, store.ErrFailed, "with %d bytes", left)
	}
}
