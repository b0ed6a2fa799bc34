package store_test

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hostlink-sdk/hostlink/internal/fault"
	"github.com/hostlink-sdk/hostlink/internal/service/store"
)

type host struct {
	Name   string
	Sealed []byte
}

const (
	hosts  store.Bucket[host] = "hosts"
	events store.Log[int]     = "events"
)

func open(t *testing.T, path string) *store.DB {
	t.Helper()
	db, err := store.Open(t.Context(), path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return db
}

func newPath(t *testing.T) string {
	t.Helper()
	return filepath.Join(t.TempDir(), "state", "test.db")
}

func TestBucket(t *testing.T) {
	require.NoError(t, open(t, newPath(t)).Update(func(tx *store.Tx) error {
		require.NoError(t, hosts.Delete(tx, "before the first put"))
		for _, name := range []string{"b/2", "a/1", "b/1", "b/3", "c/1"} {
			require.NoError(t, hosts.Put(tx, name, host{Name: name}))
		}
		require.NoError(t, hosts.Delete(tx, "b/3"))
		_, found, err := hosts.Get(tx, "b/3")
		require.NoError(t, err)
		assert.False(t, found)
		list, err := hosts.List(tx, "b/")
		assert.Equal(t, []host{{Name: "b/1"}, {Name: "b/2"}}, list)
		return err
	}))
}

func TestLogKeepsOrderAndStreamsApart(t *testing.T) {
	require.NoError(t, open(t, newPath(t)).Update(func(tx *store.Tx) error {
		for n := range 300 {
			require.NoError(t, events.Append(tx, "one", n))
			require.NoError(t, events.Append(tx, "other", -n))
		}
		page, err := events.After(tx, "one", 254, 2)
		require.NoError(t, err)
		assert.Equal(t, []store.Entry[int]{{Sequence: 255, Record: 254}, {Sequence: 256, Record: 255}}, page)
		page, err = events.After(tx, "one", math.MaxUint64, 2)
		assert.Empty(t, page)
		return err
	}))
}

func TestFailedUpdateLeavesNothing(t *testing.T) {
	db, stop := open(t, newPath(t)), errors.New("stop")
	err := db.Update(func(tx *store.Tx) error {
		return errors.Join(hosts.Put(tx, "a", host{}), events.Append(tx, "s", 1), stop)
	})
	require.ErrorIs(t, err, stop)
	require.NoError(t, db.View(func(tx *store.Tx) error {
		list, err1 := hosts.List(tx, "")
		page, err2 := events.After(tx, "s", 0, 9)
		assert.Empty(t, list)
		assert.Empty(t, page)
		return errors.Join(err1, err2)
	}))
}

func TestSealIsBoundToScopeAndStore(t *testing.T) {
	db := open(t, newPath(t))
	sealed, err := db.Seal("hosts/a", []byte("hunter2"))
	require.NoError(t, err)
	assert.NotContains(t, string(sealed), "hunter2")
	plain, err := db.Unseal("hosts/a", sealed)
	require.NoError(t, err)
	assert.Equal(t, "hunter2", string(plain))

	_, err = db.Unseal("hosts/b", sealed)
	require.ErrorIs(t, err, store.ErrFailed)
	_, err = open(t, newPath(t)).Unseal("hosts/a", sealed)
	require.ErrorIs(t, err, store.ErrFailed)
}

func TestOpenGivesUpOnALockedFile(t *testing.T) {
	path := newPath(t)
	open(t, path)
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	_, err := store.Open(ctx, path)
	require.ErrorIs(t, err, store.ErrBusy)
}

func TestOpenRefusesABadKey(t *testing.T) {
	other := newPath(t)
	open(t, other)
	for message, spoil := range map[string]func(key string) error{
		"cannot read":          os.Remove,
		"not this store's key": func(key string) error { return os.Rename(other+".key", key) },
		"other users":          func(key string) error { return os.Chmod(key, 0o640) },
	} {
		t.Run(message, func(t *testing.T) {
			if runtime.GOOS == "windows" {
				t.Skip("needs Unix file modes")
			}
			path := newPath(t)
			require.NoError(t, open(t, path).Close())
			require.NoError(t, spoil(path+".key"))
			_, err := store.Open(t.Context(), path)
			require.ErrorIs(t, err, store.ErrFailed)
			assert.ErrorContains(t, err, message)
		})
	}
}

func TestOpenRefusesANewerVersion(t *testing.T) {
	path := newPath(t)
	db := open(t, path)
	require.NoError(t, db.Update(func(tx *store.Tx) error {
		return store.Bucket[map[string]int]("store").Put(tx, "header", map[string]int{"version": 2})
	}))
	require.NoError(t, db.Close())
	_, err := store.Open(t.Context(), path)
	require.ErrorIs(t, err, fault.NewerFormat)
	assert.ErrorContains(t, err, "version 2")
}

func TestRequireRefusesNewerRecords(t *testing.T) {
	db := open(t, newPath(t))
	require.NoError(t, db.Require("owner", 1))
	require.NoError(t, db.Require("owner", 2))
	require.NoError(t, db.Require("owner", 2))
	require.ErrorIs(t, db.Require("owner", 1), fault.NewerFormat)
}

func TestVersion1StillOpens(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata")))
	require.NoError(t, os.Chmod(filepath.Join(dir, "v1.db.key"), 0o600))
	db := open(t, filepath.Join(dir, "v1.db"))
	require.NoError(t, db.View(func(tx *store.Tx) error {
		record, _, err1 := hosts.Get(tx, "web")
		plain, err2 := db.Unseal("hosts/web", record.Sealed)
		page, err3 := events.After(tx, "web", 0, 9)
		assert.Equal(t, "an example", string(plain))
		assert.Equal(t, []store.Entry[int]{{Sequence: 1, Record: 42}}, page)
		return errors.Join(err1, err2, err3)
	}))
}
